#include "base/load_segment.h"

#include <elf.h>
#include <inttypes.h>

#include "base/containers.h"
#include "base/text.h"

char *code_layout_format(const struct load_segment *layout)
{
	char *text = xstrdup("");

	array_for_each(segment, layout) {
		text_append(&text, "%s%" PRIx64 ":%" PRIx64 ":%" PRIx64, *text ? "," : "",
			    segment->offset, segment->range.start,
			    segment->range.end - segment->range.start);
	}
	return text;
}

/* Reads a number and the separator after it, if that is one of @separators or the text's end. */
static bool parse_field(const char **text, const char *separators, uint64_t *value)
{
	char *end;

	*value = strtoull(*text, &end, 16);
	if (end == *text || !strchr(separators, *end))
		return false;
	*text = *end ? end + 1 : end;
	return true;
}

struct load_segment *code_layout_parse(const char *text)
{
	AUTO_ARRFREE struct load_segment *layout = NULL;
	uint64_t offset, start, size;

	while (*text) {
		if (arrlen(layout) == MOST_CODE_SEGMENTS || !parse_field(&text, ":", &offset) ||
		    !parse_field(&text, ":", &start) || !parse_field(&text, ",", &size))
			return NULL;
		arrput(layout, ((struct load_segment){ { start, start + size }, offset, PF_X }));
	}
	return TAKE(layout);
}

const struct load_segment *code_layout_segment(const struct load_segment *layout, uint64_t offset)
{
	array_for_each(segment, layout) {
		if (offset - segment->offset < segment->range.end - segment->range.start)
			return segment;
	}
	return NULL;
}

bool code_layout_address(const struct load_segment *layout, uint64_t offset, uint64_t *address)
{
	const struct load_segment *segment = code_layout_segment(layout, offset);

	if (segment)
		*address = segment->range.start + (offset - segment->offset);
	return segment;
}
