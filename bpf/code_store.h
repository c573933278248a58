/*
 * Tells user space of interpreted code while its process still has it. Code is known by a hash of
 * its name, file and lines, so an address that is used again cannot lend a name to other code.
 */
#pragma once

#include "bpf/process.h"
#include "bpf/shared_cache.h"
#include "bpf/user_memory.h"

static __always_inline void code_begin(struct scratch *scratch, __u32 first_line, __u8 lines_format)
{
	struct runtime_scratch *runtime = &scratch->runtime;

	runtime->code_size = 0;
	runtime->code_is_partial = false;
	runtime->record.code = (struct code_text){ .first_line = first_line,
						   .runtime = scratch->cursor.runtime,
						   .lines_format = lines_format };
}

/*
 * Adds a text from the process's memory, of at most the constant @limit. Returns its size, or 0 if
 * it has no room or its page is not present: one that is swapped out, or part of a file and not
 * yet touched.
 */
static __always_inline __u64 code_append(struct scratch *scratch, __u64 address, __u64 size,
					 __u64 limit)
{
	if (!size)
		return 0;

	struct runtime_scratch *runtime = &scratch->runtime;
	const void *from = locate_user(scratch, address, size);
	__u64 used = runtime->code_size;

	OPAQUE(size);
	OPAQUE(used);
	if (size > limit || used > CODE_TEXT_BYTES || used + size > CODE_TEXT_BYTES)
		return 0;
	if (!read_located(scratch, &runtime->record.texts[used], size, from)) {
		runtime->code_is_partial = true;
		return 0;
	}
	runtime->code_size = used + size;
	return size;
}

static long hash_block_callback(__u32 index, struct loop *loop)
{
	struct code_record *record = &loop->scratch->runtime.record;
	__u64 offset = (__u64)index * CODE_HASH_BLOCK;

	OPAQUE(offset);
	if (offset > CODE_TEXT_BYTES)
		return 1;

	const __u64 *words = (const __u64 *)(record->texts + offset);

	/* Two chains, which the CPU works on at once. */
	record->code.hash = hash_mix(hash_mix(hash_mix(record->code.hash, words[0]), words[1]),
				     hash_mix(hash_mix(0, words[2]), words[3]));
	return 0;
}

/* Sets the record's hash. */
VERIFIED_ONCE int code_end(struct scratch *scratch)
{
	if (!scratch)
		return false;

	struct code_record *record = &scratch->runtime.record;
	const __u64 *header = (const __u64 *)&record->code;
	__u64 size = scratch->runtime.code_size;
	struct loop loop = { scratch };

	if (size > CODE_TEXT_BYTES)
		return false;
	for (__u32 i = 0; i < CODE_HASH_BLOCK / sizeof(__u64); i++)
		((volatile __u64 *)(record->texts + size))[i] = 0;
	record->code.hash = hash_mix(hash_mix(0, header[1]), header[2]);
	bpf_loop((size + CODE_HASH_BLOCK - 1) / CODE_HASH_BLOCK, hash_block_callback, &loop, 0);
	return true;
}

/* A cache of what has been announced has this in its keys, or else the thread's drain_key. */
static __always_inline __u64 code_epoch(void)
{
	return control.code_bytes / CODE_EPOCH_BYTES;
}

/* Sends the record, unless any process has had the same code in this epoch. */
VERIFIED_ONCE int code_announce(struct scratch *scratch)
{
	if (!scratch || misses_memory(scratch))
		return false;

	struct code_record *record = &scratch->runtime.record;
	__u64 key = hash_mix(record->code.hash, code_epoch());

	if (shared_cache_find(key))
		return true;
	if (!ring_has_spare_room())
		return false;

	/* The next drain is soon enough. */
	__u64 wakeup = ring_wakeup(true);
	__u64 size = offsetof(struct code_record, texts) + scratch->runtime.code_size;

	record->header = (struct record_header){ .type = RECORD_CODE };
	OPAQUE(size);
	if (size > sizeof(*record) || bpf_ringbuf_output(&ring, record, size, wakeup))
		return false;
	__sync_fetch_and_add(&control.code_bytes, size);
	shared_cache_store(key, record->code.hash);
	return true;
}

/* The frame at a @position of the code that was announced with @hash. */
static __always_inline __u64 code_frame(const struct scratch *scratch, __u64 hash, __u64 position)
{
	__u64 tag = FRAME_RUNTIME + scratch->cursor.runtime;

	if (position > CODE_POSITION_MASK)
		position = CODE_POSITION_MASK;
	return tag << FRAME_TAG_SHIFT | code_id(hash) << CODE_POSITION_BITS | position;
}

/* Sets a link of the next chain. Other code may be announced between one link and the next. */
static __always_inline void code_set_link(struct scratch *scratch, __u64 index, __u64 hash,
					  __u32 position)
{
	OPAQUE(index);
	if (index < MAX_CHAIN_LINKS)
		scratch->runtime.stack.chain[index] = (struct code_link){ hash, position };
}

/*
 * One frame for the first @count links, or 0 if it could not be announced. It overwrites the
 * record, and nests two calls.
 */
static __always_inline __u64 code_chain_frame(struct scratch *scratch, __u64 count)
{
	struct runtime_scratch *runtime = &scratch->runtime;
	__u64 size = count * sizeof(*runtime->stack.chain);

	if (count == 1 && runtime->stack.chain->position < CODE_POSITION_MASK)
		return code_frame(scratch, runtime->stack.chain->hash,
				  runtime->stack.chain->position);
	code_begin(scratch, 0, 0);
	OPAQUE(size);
	if (size > sizeof(runtime->stack.chain))
		return 0;
	bpf_probe_read_kernel(runtime->record.texts, size, runtime->stack.chain);
	runtime->code_size = runtime->record.code.lines_size = size;
	runtime->record.code.is_chain = true;
	if (!code_end(scratch) || !code_announce(scratch))
		return 0;
	return code_frame(scratch, runtime->record.code.hash, CODE_POSITION_START);
}
