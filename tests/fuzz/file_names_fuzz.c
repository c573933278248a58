/*
 * Names a program's code and data as the worker does, with DWARF. A package of split DWARF beside
 * the original is fuzzed with it. The program may be one within another file.
 */
#include <sys/mman.h>

#include "base/containers.h"
#include "binary/elf_members.h"
#include "symbol/file_names.h"
#include "tests/fuzz/originals.h"

#define PROGRAM_PATH "/program"
#define PLACES 48

struct program {
	struct original_file file, package;
	uint64_t offsets[PLACES];
};

static const struct program *current;

static int open_package(UNUSED enum debug_place place, const char *path)
{
	if (!current->package.size || strcmp(path, PROGRAM_PATH ".dwp") != 0)
		return -1;

	int fd = memfd_create("package", 0);

	original_write(current->package, fd);
	return fd;
}

/* Spread over the code of its last member. */
static void choose_offsets(struct program *program)
{
	AUTO_CLOSE int fd = memfd_create("program", 0);
	GElf_Shdr text;

	original_write(program->file, fd);

	AUTO_ARRFREE struct address_range *members = elf_members_find(fd);
	AUTO_ELF_FILE struct elf_file *file = elf_file_open_member(fd, arrlast(members));

	load_image_section(file->elf, ".text", &text);
	for (size_t i = 0; i < PLACES; i++)
		program->offsets[i] =
			arrlast(members).start + text.sh_offset + text.sh_size * i / PLACES;
}

void *original_load(const char *path)
{
	AUTO_FREE char *package = xasprintf("%s.dwp", path);
	struct program *program = xcalloc(1, sizeof(*program));

	program->file = original_add_file(path);
	if (!access(package, F_OK))
		program->package = original_add_file(package);
	choose_offsets(program);
	return program;
}

static uint64_t digest_frames(uint64_t digest, const struct source_frame *frames)
{
	if (!arrlen(frames) || !frames->name)
		abort();
	array_for_each(frame, frames) {
		digest = digest_text(digest + frame->line + frame->start_line, frame->name);
		digest = digest_text(digest_text(digest, frame->file), frame->signature);
	}
	return digest;
}

/* Only DWARF, and in a split unit only the package, tells of inlined calls. */
uint64_t original_parse(void *context)
{
	const struct debug_search search = { open_package };
	AUTO_CLOSE int fd = memfd_create("program", 0);
	const struct elf_source source = { fd, PROGRAM_PATH };
	AUTO_ARRFREE struct source_frame *frames = NULL;
	struct file_names *names;
	uint64_t digest = 0;
	bool has_inlined_call = false;

	current = context;
	original_write(current->file, fd);
	if (file_names_create(&source, &search, ELF_DETAIL_LINES, &names))
		return 0;
	for (size_t i = 0; i < PLACES; i++) {
		file_names_find(names, &source, current->offsets[i], &frames);
		digest = digest_frames(digest, frames);
		has_inlined_call |= arrlen(frames) > 1;
		if (i % 4)
			continue;
		file_names_find_as_linked(names, current->offsets[i], &frames);
		digest = digest_frames(digest, frames);
		file_names_find_data(names, current->offsets[PLACES - 1] + i * i * 2, &frames);
		digest = digest_frames(digest, frames);
	}
	file_names_destroy(names);
	return has_inlined_call ? digest : 0;
}
