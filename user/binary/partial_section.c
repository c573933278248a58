#include "binary/partial_section.h"

#include <sys/mman.h>
#include <zlib.h>

#include "base/containers.h"

/* A stream can only go on, so a copy of it is kept this often. Each takes 40 KB. */
#define RESTART_DISTANCE (256U << 10)
#define SKIP_BYTES (64U << 10)

struct partial_section {
	const struct elf_file *file;
	uint8_t *bytes;
	size_t size;
	z_stream stream;
	/* From here to where the stream stands, the bytes are in their place. */
	uint64_t kept_from;
	/* An stb_ds array. zlib forbids moving a stream. */
	z_stream **restarts;
};

static void keep_restart(struct partial_section *section)
{
	z_stream *copy = xcalloc(1, sizeof(*copy));

	if (inflateCopy(copy, &section->stream) != Z_OK)
		out_of_memory();
	arrput(section->restarts, copy);
}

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

	*section =
		(struct partial_section){ file,
					  bytes,
					  compression.ch_size,
					  { (uint8_t *)packed.next, MIN(packed.left, UINT_MAX) } };
	if (inflateInit(&section->stream) != Z_OK)
		out_of_memory();
	/* The checksum is at the end, which is seldom reached. */
	inflateValidate(&section->stream, false);
	keep_restart(section);
	return section;
}

void partial_section_destroy(struct partial_section *section)
{
	if (!section)
		return;
	array_for_each(restart, section->restarts) {
		inflateEnd(*restart);
		free(*restart);
	}
	arrfree(section->restarts);
	inflateEnd(&section->stream);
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
	z_stream *stream = &section->stream;

	while (stream->total_out < end) {
		uint64_t next_restart = arrlenu(section->restarts) * RESTART_DISTANCE;

		stream->next_out = skipped ?: section->bytes + stream->total_out;
		stream->avail_out = MIN(MIN(end, next_restart) - stream->total_out, SKIP_BYTES);
		inflate(stream, Z_NO_FLUSH);
		if (stream->avail_out)
			return false;
		if (stream->total_out == next_restart) {
			keep_restart(section);
			elf_file_release_pages(section->file);
		}
	}
	return true;
}

static bool seek(struct partial_section *section, uint64_t offset)
{
	z_stream *restart =
		section->restarts[MIN(offset / RESTART_DISTANCE, arrlenu(section->restarts) - 1)];
	AUTO_FREE uint8_t *skipped = xmalloc(SKIP_BYTES);

	if (section->stream.total_out > offset || section->stream.total_out < restart->total_out) {
		inflateEnd(&section->stream);
		if (inflateCopy(&section->stream, restart) != Z_OK)
			out_of_memory();
	}
	section->kept_from = offset;
	return advance(section, offset, skipped);
}

struct cursor partial_section_read(struct partial_section *section, uint64_t offset, uint64_t size)
{
	if (offset >= section->size)
		return CURSOR_FAILED;
	size = MIN(size, section->size - offset);

	bool goes_on = offset >= section->kept_from && offset <= section->stream.total_out;

	if (!(goes_on || seek(section, offset)) || !advance(section, offset + size, NULL))
		return CURSOR_FAILED;
	return (struct cursor){ section->bytes + offset, size };
}
