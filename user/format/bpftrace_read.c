/*
 * The maps that bpftrace prints. An entry is "@name[KEY, KEY]: VALUE", where a key that is a stack
 * has a line for each frame, from the leaf.
 */
#include <errno.h>

#include "base/containers.h"
#include "format/limits.h"
#include "format/perf_line.h"
#include "format/reader.h"

#define EXPECTED "a map's entry as bpftrace prints it, with a stack among its keys"
#define UNNAMED_MAP "@"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

struct entry {
	string_id map;
	stack_id stack;
	uint64_t value;
};

struct bpftrace_reader {
	struct input *input;
	struct profile *profile;
	struct line_tally tally;
	/* Of the entry being read; 0 between entries. */
	string_id map;
	/* Its finished stacks and the one being read, leaf first, and its other keys. */
	frame_id *frames, *stack, *keys;
	/* Entries of one line: their stacks are empty, or their map has none. */
	struct entry *stackless;
};

static void bpftrace_reader_deinit(struct bpftrace_reader *reader)
{
	arrfree(reader->frames);
	arrfree(reader->stack);
	arrfree(reader->keys);
	arrfree(reader->stackless);
}

/* The "@name" that @text starts with, if @follower comes next; else empty. */
static struct span map_name(struct span text, char follower)
{
	if (!span_starts_with(text, "@"))
		return (struct span){};

	const char *end = text.start + 1 + strspn(text.start + 1, NAME_CHARACTERS);

	return *end == follower ? (struct span){ text.start, end } : (struct span){};
}

static bool is_entry_start(struct span line)
{
	struct span text = span_trim(line);

	return map_name(text, '[').start &&
	       (span_ends_with(text, "[") || span_ends_with(text, ",") || span_find(text, "]: "));
}

bool bpftrace_recognize(const struct input *input)
{
	return reader_count_head_lines(input, is_entry_start);
}

static bool is_kernel_entry(const struct profile *profile, frame_id root)
{
	static const char *const starts[] = { "entry_SYS",  "entry_INT80",   "do_syscall_64",
					      "asm_",	    "ret_from_fork", "el0t_",
					      "el0_",	    "el1h_",	     "0xffff",
					      "error_entry" };
	struct span name = span_of(profile_string(profile, profile_frame(profile, root)->name));

	for (size_t i = 0; i < ARRAY_SIZE(starts); i++) {
		if (span_starts_with(name, starts[i]))
			return true;
	}
	return false;
}

/* Scripts have kstack and ustack in either order, and the text does not say which is which. */
static void finish_stack(struct bpftrace_reader *reader)
{
	size_t depth = arrlenu(reader->stack), earlier = arrlenu(reader->frames);

	if (!depth)
		return;

	size_t at = is_kernel_entry(reader->profile, arrlast(reader->stack)) ? 0 : earlier;

	arrsetlen(reader->frames, earlier + depth);
	memmove(reader->frames + at + depth, reader->frames + at,
		(earlier - at) * sizeof(frame_id));
	memcpy(reader->frames + at, reader->stack, depth * sizeof(frame_id));
	arrclear(reader->stack);
}

/* "leaf+12", perhaps followed by "@file:line". */
static struct span without_offset(struct span text)
{
	for (const char *c = text.start + 1; c < text.end; c++) {
		const char *end = *c == '+' ? c + 1 + strspn(c + 1, "0123456789") : c;

		if (end > c + 1 && (end == text.end || *end == '@'))
			return (struct span){ text.start, c };
	}
	return text;
}

static int add_frame(struct bpftrace_reader *reader, struct span text)
{
	struct perf_place place;

	/* ustack(perf) */
	if (reader_is_address(span_first_word(text)) && perf_parse_frame(text, &place) &&
	    span_size(place.symbol))
		text = place.symbol;
	return reader_push_frame(reader->input, &reader->stack,
				 reader_frame_named(reader->profile, without_offset(text)));
}

static int add_entry(struct bpftrace_reader *reader, const struct entry *entry)
{
	struct profile *profile = reader->profile;
	const char *map = profile_string(profile, entry->map);
	size_t column = profile_add_type(profile, map, UNIT_COUNT);
	struct label event = { profile_add_string(profile, LABEL_EVENT), entry->map };
	label_set_id labels = profile_add_label_set(profile, &event, !!strcmp(map, UNNAMED_MAP));

	if (column >= MAX_SAMPLE_TYPES)
		return input_line_failure(reader->input, CAUSE_TOO_MANY_TYPES, MAX_SAMPLE_TYPES);
	return reader_add_weight(reader->input, profile, (struct sample){ entry->stack, labels },
				 column, entry->value);
}

static int finish_entry(struct bpftrace_reader *reader, struct span value)
{
	struct entry entry = { TAKE_LEAVING(reader->map, 0) };
	bool has_stack = arrlen(reader->frames);
	bool is_number = span_decimal(value, &entry.value);

	while (arrlen(reader->keys))
		arrput(reader->frames, arrpop(reader->keys));
	if (arrlen(reader->frames) > MAX_STACK_DEPTH)
		return input_line_failure(reader->input, CAUSE_TOO_DEEP, MAX_STACK_DEPTH);
	entry.stack =
		reader_add_leaf_first(reader->profile, reader->frames, arrlenu(reader->frames));
	arrclear(reader->frames);
	if (has_stack && !is_number)
		return input_line_failure(reader->input,
					  "the stack's value is not one number from 0 up\n"
					  "  Maps of count() and sum() are read.");
	if (has_stack)
		return add_entry(reader, &entry);
	if (is_number)
		arrput(reader->stackless, entry);
	return 0;
}

/* What stands before, between or after an entry's stacks. */
static int read_keys(struct bpftrace_reader *reader, struct span text)
{
	const char *bracket = span_find_last(text, ']');
	bool is_last = bracket && bracket[1] == ':' && !span_ends_with(text, ",");
	struct span keys = { text.start, is_last ? bracket : text.end };

	finish_stack(reader);
	for (const char *end; keys.start < keys.end; keys.start = end + 1) {
		end = span_find(keys, ",") ?: keys.end;

		struct span key = span_trim((struct span){ keys.start, end });
		int error = !span_size(key) ?
				    0 :
				    reader_push_frame(reader->input, &reader->keys,
						      reader_frame_named(reader->profile, key));

		if (error)
			return error;
	}
	return is_last ? finish_entry(reader, span_trim((struct span){ bracket + 2, text.end })) :
			 0;
}

/* The greeting, and the maps that have no keys or are histograms. */
static bool is_other_output(struct span text)
{
	return *text.start == '#' || span_starts_with(text, "Attach") || span_is(text, "^C") ||
	       map_name(text, ':').start || span_ends_with(text, "|");
}

static int read_line(struct bpftrace_reader *reader, struct span text)
{
	struct span name = map_name(text, '[');

	if (!span_size(text) || (!reader->map && !name.start && is_other_output(text)))
		return 0;
	if (!reader->map && !name.start)
		return line_tally_skip(&reader->tally, reader->input, EXPECTED);
	reader->tally.understood++;
	if (name.start && reader->map)
		return input_line_failure(reader->input, "the stack above has no value");
	if (name.start) {
		reader->map = reader_add_span(reader->profile, name);
		return read_keys(reader, (struct span){ name.end + 1, text.end });
	}
	return strchr(",]", *text.start) ? read_keys(reader, text) : add_frame(reader, text);
}

static int finish(struct bpftrace_reader *reader)
{
	struct profile *profile = reader->profile;

	if (reader->map)
		return input_line_failure(reader->input, CAUSE_STACK_CUT_OFF);
	if (!profile->types)
		return log_failure(EINVAL,
				   "%s: bpftrace's maps, but none has a stack\n"
				   "  Count by ustack or kstack: @[ustack] = count()",
				   reader->input->name);
	array_for_each(entry, reader->stackless) {
		bool is_read = profile_find_type(profile, profile_string(profile, entry->map)) >= 0;
		int error = is_read ? add_entry(reader, entry) : 0;

		if (error)
			return error;
	}
	if (profile_type_count(profile) == 1 && profile_find_type(profile, UNNAMED_MAP) == 0)
		profile->types[0].name = profile_add_string(profile, SAMPLE_TYPE_SAMPLES);
	return line_tally_finish(&reader->tally, reader->input, EXPECTED);
}

int bpftrace_read(struct input *input, struct profile *profile)
{
	CLEANUP(bpftrace_reader_deinit) struct bpftrace_reader reader = { input, profile };
	char *line;
	int status;

	while ((status = input_read_line(input, &line)) > 0) {
		status = read_line(&reader, span_trim(span_of(line)));
		if (status)
			return status;
	}
	return status ?: finish(&reader);
}
