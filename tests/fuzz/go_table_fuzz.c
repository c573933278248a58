/* The names and lines in a Go program's table, and the places for probes that follow from it. */
#include "arch/arch.h"
#include "base/memory.h"
#include "symbol/go_probes.h"
#include "tests/fuzz/originals.h"

void *original_load(const char *path)
{
	struct original_file file = original_add_file(path);

	return xmemdup(&file, sizeof(file));
}

static uint64_t read_function(const struct go_table *table, const struct go_function *function,
			      const struct load_image *image, const struct arch *arch)
{
	struct go_frame frames[8];
	size_t count = go_table_frames(table, function->range.start / 2 + function->range.end / 2,
				       frames, ARRAY_SIZE(frames));
	uint64_t digest = go_probe_address(table, function, image, arch) +
			  go_is_wrapper(table, function) +
			  go_is_instance_of_generic(function->name, "main.same");

	while (count--) {
		const struct go_frame *frame = &frames[count];

		if (!*frame->name || !frame->file)
			abort();
		digest = digest_text(digest_text(digest + frame->line, frame->name), frame->file);
	}
	return digest;
}

uint64_t original_parse(void *context)
{
	const struct original_file *file = context;
	Elf *elf = elf_memory(file->bytes, file->size);
	struct go_table *table = elf ? go_table_create(elf) : NULL;
	struct load_image image = {};
	struct go_function function;
	uint64_t digest = 0;

	if (table)
		load_image_init(&image, elf);
	for (size_t i = 0; table && i < go_table_count(table); i++) {
		if (go_table_function(table, i, &function))
			digest += read_function(table, &function, &image, arch_of_elf(elf));
	}
	load_image_deinit(&image);
	go_table_destroy(table);
	elf_end(elf);
	return digest;
}
