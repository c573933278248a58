#include "format/reader.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>

/* A title, or a tool's chatter, may outnumber the lines of a small profile by this much. */
#define TOLERATED_LINES 10
/* A program's own output may stand above the data. Beyond this much of it, stop reading. */
#define HOPELESS_LINES 10000

void reader_name_by_address(struct profile *profile, struct frame *frame)
{
	const char *path = profile_string(profile, profile_mapping(profile, frame->mapping)->path);
	AUTO_FREE char *name =
		*path ? xasprintf("%.*s+0x%" PRIx64, NAME_MAX, basename(path), frame->address) :
			xstrdup(FRAME_NAME_UNKNOWN);

	frame->name = profile_add_string(profile, name);
}

size_t reader_count_head_lines(const struct input *input, bool (*test)(struct span line))
{
	AUTO_FREE char *head = xstrndup(input->next, HEAD_SIZE);
	size_t count = 0;

	for (char *rest = head, *line; (line = strsep(&rest, "\r\n"));)
		count += *line != '#' && test(span_of(line));
	return count;
}

static int foreign_text(const struct line_tally *tally, const struct input *input,
			const char *format)
{
	return log_failure(EINVAL,
			   "%s: line %" PRIu64 ": not a profile: expected %s\n"
			   "  " WHAT_WE_READ,
			   input->name, tally->first_skipped, format);
}

int line_tally_skip_earlier(struct line_tally *tally, const struct input *input, uint64_t line,
			    const char *format)
{
	if (!tally->skipped++)
		tally->first_skipped = line;
	if (tally->skipped > tally->understood + HOPELESS_LINES)
		return foreign_text(tally, input, format);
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
		return foreign_text(tally, input, format);
	if (tally->skipped)
		log_warning("%s: skipped %" PRIu64 " %s line %" PRIu64 ": expected %s", input->name,
			    tally->skipped,
			    tally->skipped == 1 ? "line," : "lines, the first being",
			    tally->first_skipped, format);
	return 0;
}
