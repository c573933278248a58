#include "format/reader.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>

#include "base/containers.h"
#include "base/text.h"
#include "format/limits.h"

/* A title, or a tool's chatter, may outnumber the lines of a small profile by this much. */
#define TOLERATED_LINES 10
/* A program's own output may stand above the data. Beyond this much of it, stop reading. */
#define HOPELESS_LINES 10000
/* In hexadecimal digits: programs are loaded at 0x400000 and above. */
#define SHORTEST_ADDRESS 6

void reader_name_by_address(struct profile *profile, struct frame *frame)
{
	const char *path = frame_mapping_path(profile, frame);
	AUTO_FREE char *name =
		*path ? xasprintf("%.*s+0x%" PRIx64, NAME_MAX, basename(path), frame->address) :
			xstrdup(FRAME_NAME_UNKNOWN);

	frame->name = profile_add_string(profile, name);
}

frame_id reader_frame_named(struct profile *profile, struct span name)
{
	struct frame frame = { .name = reader_add_span(profile, span_trim(name)) ?:
					       profile_add_string(profile, FRAME_NAME_UNKNOWN) };

	return profile_add_frame(profile, &frame);
}

int reader_push_frame(const struct input *input, frame_id **frames, frame_id frame)
{
	if (arrlen(*frames) == MAX_STACK_DEPTH)
		return input_line_failure(input, CAUSE_TOO_DEEP, MAX_STACK_DEPTH);
	arrput(*frames, frame);
	return 0;
}

stack_id reader_add_leaf_first(struct profile *profile, const frame_id *frames, size_t depth)
{
	AUTO_FREE frame_id *reversed = xcalloc(depth + 1, sizeof(*reversed));

	for (size_t i = 0; i < depth; i++)
		reversed[i] = frames[depth - 1 - i];
	return profile_add_stack(profile, reversed, depth);
}

int reader_add_weight(const struct input *input, struct profile *profile, struct sample sample,
		      size_t column, uint64_t weight)
{
	int64_t *sum = &profile_add_sample(profile, sample.stack, sample.labels)[column];

	if (__builtin_add_overflow(*sum, weight, sum))
		return input_line_failure(input, CAUSE_WEIGHT_OVERFLOW);
	return 0;
}

bool reader_is_address(struct span word)
{
	return span_size(word) >= SHORTEST_ADDRESS && span_hexadecimal(word, &(uint64_t){ 0 });
}

bool reader_head_has(const struct input *input, const char *text)
{
	return memmem(input->next, MIN(input->available, HEAD_SIZE), text, strlen(text));
}

size_t reader_count_head_lines(const struct input *input, bool (*test)(struct span line))
{
	AUTO_FREE char *head = xstrndup(input->next, HEAD_SIZE);
	size_t count = 0;
	char *rest = head;

	if (span_starts_with(span_of(head), BYTE_ORDER_MARK))
		rest += strlen(BYTE_ORDER_MARK);
	for (char *line; (line = strsep(&rest, "\r\n"));)
		count += *line != '#' && test(span_of(line));
	return count;
}

int reader_refuse_text(const struct input *input, uint64_t line, const char *format)
{
	return log_failure(EINVAL,
			   "%s: line %" PRIu64 ": not a profile: expected %s\n"
			   "  " WHAT_WE_READ,
			   input->name, line, format);
}

int line_tally_skip_earlier(struct line_tally *tally, const struct input *input, uint64_t line,
			    const char *format)
{
	if (!tally->skipped++)
		tally->first_skipped = line;
	if (tally->skipped > tally->understood + HOPELESS_LINES)
		return reader_refuse_text(input, tally->first_skipped, format);
	return 0;
}

int line_tally_skip(struct line_tally *tally, const struct input *input, const char *format)
{
	if (input->line_unfinished && tally->understood)
		return input_line_failure(input, CAUSE_CUT_OFF);
	return line_tally_skip_earlier(tally, input, input->line_number, format);
}

int line_tally_finish(const struct line_tally *tally, const struct input *input, const char *format)
{
	if (!tally->skipped && !tally->understood)
		return log_failure(EINVAL, "%s: no samples, only comments and blank lines",
				   input->name);
	if (!tally->understood || tally->skipped > tally->understood + TOLERATED_LINES)
		return reader_refuse_text(input, tally->first_skipped, format);
	if (tally->skipped)
		log_warning("%s: skipped %" PRIu64 " %s line %" PRIu64 ": expected %s", input->name,
			    tally->skipped,
			    tally->skipped == 1 ? "line," : "lines, the first being",
			    tally->first_skipped, format);
	return 0;
}
