#include "binary/debug_file.h"

#include <elfutils/libdwelf.h>
#include <libdeflate.h>
#include <lzma.h>

#define FIRST_EMBEDDED_SIZE (64UL << 10)
#define LARGEST_EMBEDDED_SIZE (512UL << 20)

struct wanted {
	const char *build_id;
	bool has_checksum;
	GElf_Word checksum;
	enum debug_worth enough;
	enum debug_worth best_worth;
	struct debug_file best;
};

static enum debug_worth worth_of(const struct elf_file *file)
{
	if (!file)
		return DEBUG_WORTH_NOTHING;
	if (elf_file_has_dwarf(file))
		return DEBUG_WORTH_DWARF;
	return elf_file_has_symtab(file) ? DEBUG_WORTH_SYMTAB : DEBUG_WORTH_EXPORTS;
}

static bool is_wanted(const struct wanted *wanted, const struct elf_file *file)
{
	if (*wanted->build_id && *file->build_id)
		return !strcmp(wanted->build_id, file->build_id);

	size_t size;
	const char *bytes = wanted->has_checksum ? elf_rawfile(file->elf, &size) : NULL;

	return bytes && libdeflate_crc32(0, bytes, size) == wanted->checksum;
}

static bool consider(void *context, int fd, const char *path)
{
	struct wanted *wanted = context;
	AUTO_ELF_FILE struct elf_file *file = elf_file_open(fd);
	enum debug_worth worth = worth_of(file);

	if (!file || worth <= wanted->best_worth || !is_wanted(wanted, file))
		return false;
	elf_file_close(wanted->best.file);
	free(wanted->best.path);
	wanted->best = (struct debug_file){ TAKE(file), xstrdup(path) };
	wanted->best_worth = worth;
	return worth >= wanted->enough;
}

struct debug_file debug_file_find(const struct debug_search *search, const struct elf_file *program,
				  const char *path, const char *build_id, enum debug_worth enough)
{
	struct wanted wanted = { build_id, .enough = enough, .best_worth = worth_of(program) };
	const char *link = program ? dwelf_elf_gnu_debuglink(program->elf, &wanted.checksum) : NULL;

	wanted.has_checksum = link;
	if (wanted.best_worth < enough)
		debug_search_run(search,
				 &(struct debug_query){ path, link, build_id, consider, &wanted });
	return wanted.best;
}

struct elf_file *debug_file_find_shared(const struct debug_search *search, const char *path,
					const char *link, const char *build_id)
{
	/* It may hold nothing but strings. */
	struct wanted wanted = { build_id, .enough = DEBUG_WORTH_EXPORTS };

	debug_search_run(search, &(struct debug_query){ path, link, build_id, consider, &wanted });
	free(wanted.best.path);
	return wanted.best.file;
}

struct elf_file *debug_file_embedded(const struct elf_file *program)
{
	struct cursor packed = elf_file_section(program, ".gnu_debugdata");
	lzma_stream stream = { .next_in = packed.next, .avail_in = packed.left };
	AUTO_FREE uint8_t *image = NULL;

	if (packed.failed)
		return NULL;

	lzma_ret state = lzma_stream_decoder(&stream, LARGEST_EMBEDDED_SIZE, 0);

	for (size_t size = FIRST_EMBEDDED_SIZE; state == LZMA_OK && size <= LARGEST_EMBEDDED_SIZE;
	     size *= 2) {
		image = xrealloc(image, size);
		stream.next_out = image + stream.total_out;
		stream.avail_out = size - stream.total_out;
		state = lzma_code(&stream, LZMA_FINISH);
	}

	size_t size = stream.total_out;

	lzma_end(&stream);
	return state == LZMA_STREAM_END ? elf_file_from_memory(xrealloc(TAKE(image), size), size) :
					  NULL;
}
