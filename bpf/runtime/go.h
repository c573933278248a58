/*
 * Reads the pprof labels of the goroutine that a thread runs. Go's frames are native ones. Labels
 * are read at each sample, since the collector gives their addresses to others.
 */
#pragma once

#include "bpf/runtime/go_layout.h"
#include "bpf/runtime/steps.h"
#include "bpf/thread_local.h"

#define GO_STRING_BYTES 16
/* A map of up to 8 entries is one bucket: a byte for each, their keys, and their values. */
#define GO_BUCKET_ENTRIES 8

struct go_cursor {
	/* The addresses of the next label's two strings, and how far on the one after has them. */
	__u64 name;
	__u64 value;
	__u64 stride;
	__u32 count;
	__u32 left;
	/* Of the record so far. */
	__u64 size;
	__u64 words[3];
};

/* Replaces the cursor's first word with the pointer at @offset from it. */
static __always_inline bool go_follow(struct scratch *scratch, __u64 offset)
{
	__u64 *word = RUNTIME_CURSOR(go, scratch)->words;

	return *word && read_user_word(scratch, *word + offset, word) && *word;
}

VERIFIED_ONCE int go_begin(struct scratch *scratch)
{
	if (!scratch)
		return false;

	const struct go_layout *layout = RUNTIME_LAYOUT(go, scratch);
	struct go_cursor *cursor = RUNTIME_CURSOR(go, scratch);
	__u64 *words = cursor->words;

	*words = layout->g.model == TLS_NONE ?
			 unwind_goroutine(&scratch->cursor.state) :
			 read_thread_local(scratch, RUNTIME_STATE(go, scratch), &layout->g, words);
	if (!go_follow(scratch, layout->g_thread) ||
	    !go_follow(scratch, layout->thread_goroutine) ||
	    !go_follow(scratch, layout->g_labels) ||
	    (layout->labels_are_map && !go_follow(scratch, 0)) ||
	    !read_user(scratch, words, sizeof(cursor->words), *words))
		return false;
	if (layout->labels_are_map) {
		/* Its head is a count, a word of flags and sizes, and the buckets. */
		cursor->count = words[0];
		cursor->left = words[1] & 0xff00 ? 0 : cursor->count;
		cursor->name = words[2] + GO_BUCKET_ENTRIES;
		cursor->value = cursor->name + GO_BUCKET_ENTRIES * GO_STRING_BYTES;
		cursor->stride = GO_STRING_BYTES;
	} else {
		cursor->count = words[1];
		cursor->left =
			cursor->count < MAX_SAMPLE_LABELS ? cursor->count : MAX_SAMPLE_LABELS;
		cursor->name = words[0];
		cursor->value = cursor->name + GO_STRING_BYTES;
		cursor->stride = 2 * GO_STRING_BYTES;
	}
	cursor->size = 0;
	return cursor->count != 0;
}

/* Appends the string at @address to the record, after its size. Returns whether it is whole. */
VERIFIED_ONCE int go_append_string(struct scratch *scratch, __u64 address)
{
	if (!scratch)
		return false;

	struct runtime_scratch *runtime = &scratch->runtime;
	__u64 *words = RUNTIME_CURSOR(go, scratch)->words;

	if (!read_user(scratch, words, GO_STRING_BYTES, address) || words[1] > MAX_LABEL_BYTES)
		return false;
	runtime->record.texts[runtime->code_size++ % MAX_CODE_LINES_BYTES] = words[1];
	return code_append(scratch, words[0], words[1], MAX_LABEL_BYTES) == words[1];
}

VERIFIED_ONCE int go_next(struct scratch *scratch)
{
	if (!scratch)
		return false;

	struct go_cursor *cursor = RUNTIME_CURSOR(go, scratch);
	struct runtime_scratch *runtime = &scratch->runtime;

	code_begin(scratch, cursor->count, 0);
	runtime->code_size = cursor->size;
	if (!cursor->left) {
		runtime->record.code.lines_size = cursor->size;
		code_end(scratch);
		code_announce(scratch);
		scratch->key.labels = code_frame(scratch, runtime->record.code.hash, 0);
		return false;
	}
	if (go_append_string(scratch, cursor->name) && go_append_string(scratch, cursor->value))
		cursor->size = runtime->code_size;
	cursor->name += cursor->stride;
	cursor->value += cursor->stride;
	cursor->left--;
	return true;
}

static const struct runtime_steps go_steps = { .begin = go_begin, .next = go_next };
