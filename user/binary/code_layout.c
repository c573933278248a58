#include "binary/code_layout.h"

#include <inttypes.h>

#include "base/containers.h"

/* Linkers make one or two. */
#define MOST_SEGMENTS 64

static bool lacks_its_code(Elf *elf)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (gelf_getshdr(section, &header) && (header.sh_flags & SHF_EXECINSTR))
			return header.sh_type == SHT_NOBITS;
	}
	return false;
}

struct load_segment *code_layout_read(Elf *elf)
{
	struct load_segment *layout = NULL;
	struct load_image image;

	if (lacks_its_code(elf))
		return NULL;
	load_image_init(&image, elf);
	array_for_each(segment, image.segments) {
		if ((segment->flags & PF_X) && arrlen(layout) < MOST_SEGMENTS)
			arrput(layout, *segment);
	}
	load_image_deinit(&image);
	return layout;
}

char *code_layout_format(const struct load_segment *layout)
{
	char *text = xstrdup("");

	array_for_each(segment, layout) {
		AUTO_FREE char *before = text;

		text = xasprintf("%s%s%" PRIx64 ":%" PRIx64 ":%" PRIx64, before, *before ? "," : "",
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
		if (arrlen(layout) == MOST_SEGMENTS || !parse_field(&text, ":", &offset) ||
		    !parse_field(&text, ":", &start) || !parse_field(&text, ",", &size))
			return NULL;
		arrput(layout, ((struct load_segment){ { start, start + size }, offset, PF_X }));
	}
	return TAKE(layout);
}

bool code_layout_address(const struct load_segment *layout, uint64_t offset, uint64_t *address)
{
	array_for_each(segment, layout) {
		if (offset - segment->offset < segment->range.end - segment->range.start) {
			*address = segment->range.start + (offset - segment->offset);
			return true;
		}
	}
	return false;
}
