#include "binary/partial_section.h"

#include <sys/mman.h>

#include "base/containers.h"
#include "binary/inflater.h"

#define SKIP_BYTES (64U << 10)

struct partial_section {
	const struct elf_file *file;
	uint8_t *bytes;
	size_t size;
	struct cursor packed;
	/* NULL before the first read, and after one that failed. */
	struct inflater *stream;
	/* The stream stands at @position. From @kept_from to there the bytes are in their place. */
	uint64_t kept_from, position;
	/* A stream can only go on, so this stb_ds array has a copy after each copy distance. */
	struct inflater **restarts;
};

struct partial_section *partial_section_create(const struct elf_file *file, const char *name,
					       size_t size_limit)
{
	GElf_Shdr header;
	GElf_Chdr compression;
	Elf_Scn *found = load_image_section(file->elf, name, &header);

	if (!found || !(header.sh_flags & SHF_COMPRESSED) || !gelf_getchdr(found, &compression) ||
	    compression.ch_type != ELFCOMPRESS_ZLIB || compression.ch_size > size_limit)
		return NULL;

	struct cursor packed = cursor_at(elf_file_section(file, name),
					 gelf_fsize(file->elf, ELF_T_CHDR, 1, EV_CURRENT));
	void *bytes = mmap(NULL, compression.ch_size, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (bytes == MAP_FAILED)
		return NULL;
	madvise(bytes, compression.ch_size, MADV_NOHUGEPAGE);

	struct partial_section *section = xcalloc(1, sizeof(*section));

	*section = (struct partial_section){ file, bytes, compression.ch_size, packed };
	return section;
}

void partial_section_destroy(struct partial_section *section)
{
	if (!section)
		return;
	array_for_each(restart, section->restarts)
		inflater_destroy(*restart);
	arrfree(section->restarts);
	inflater_destroy(section->stream);
	munmap(section->bytes, section->size);
	free(section);
}

struct cursor partial_section_bytes(const struct partial_section *section)
{
	return (struct cursor){ section->bytes, section->size };
}

/* Takes the stream to @end. What it passes goes to its place, or else to @skipped. */
static bool advance(struct partial_section *section, uint64_t end, uint8_t *skipped)
{
	while (section->position < end) {
		uint64_t next_restart = (arrlenu(section->restarts) + 1) * inflater_copy_distance;
		uint32_t size = MIN(MIN(end, next_restart) - section->position, SKIP_BYTES);

		if (!inflater_read(section->stream, skipped ?: section->bytes + section->position,
				   size)) {
			inflater_destroy(TAKE(section->stream));
			return false;
		}
		section->position += size;
		if (section->position == next_restart) {
			arrput(section->restarts, inflater_copy(section->stream));
			elf_file_release_pages(section->file);
		}
	}
	return true;
}

static bool seek(struct partial_section *section, uint64_t offset)
{
	uint64_t passed = MIN(offset / inflater_copy_distance, arrlenu(section->restarts));
	AUTO_FREE uint8_t *skipped = xmalloc(SKIP_BYTES);

	if (!section->stream || section->position > offset ||
	    section->position < passed * inflater_copy_distance) {
		inflater_destroy(section->stream);
		section->stream = passed ? inflater_copy(section->restarts[passed - 1]) :
					   inflater_create(section->packed);
		section->position = passed * inflater_copy_distance;
	}
	section->kept_from = offset;
	return advance(section, offset, skipped);
}

struct cursor partial_section_read(struct partial_section *section, uint64_t offset, uint64_t size)
{
	if (offset >= section->size)
		return CURSOR_FAILED;
	size = MIN(size, section->size - offset);

	bool goes_on =
		section->stream && offset >= section->kept_from && offset <= section->position;

	if (!(goes_on || seek(section, offset)) || !advance(section, offset + size, NULL))
		return CURSOR_FAILED;
	return (struct cursor){ section->bytes + offset, size };
}
