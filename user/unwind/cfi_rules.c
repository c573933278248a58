#include "unwind/cfi_rules.h"

#include "base/containers.h"
#include "unwind/cfi_program.h"

/* With more functions than this, reading the code of each would take too long. */
#define MAX_DOUBTED_FUNCTIONS 20000

/* A large library has 100,000. */
struct listed_function {
	uint64_t start;
	uint32_t size;
	/* In the section. */
	uint32_t offset;
};

static int compare_functions(const void *left, const void *right)
{
	const struct listed_function *a = left, *b = right;

	if (a->start != b->start)
		return a->start < b->start ? -1 : 1;
	return (a->size < b->size) - (a->size > b->size);
}

/* An stb_ds array, by rising address, which is the order that is cheapest for the builder. */
static struct listed_function *list_functions(struct frame_section *section)
{
	struct listed_function *functions = NULL;
	struct function_entry entry;

	for (uint64_t offset = 0;
	     frame_section_next(section, &offset, &entry) && entry.offset <= UINT32_MAX;) {
		uint32_t size = MIN(entry.range.end - entry.range.start, UINT32_MAX);

		arrput(functions,
		       ((struct listed_function){ entry.range.start, size, entry.offset }));
	}
	if (functions)
		qsort(functions, arrlenu(functions), sizeof(*functions), compare_functions);
	return functions;
}

static void add_function(struct unwind_builder *builder, struct cfi_program *program,
			 uint64_t offset, bool may_doubt)
{
	struct function_entry entry;

	if (!frame_section_next(program->section, &offset, &entry))
		return;
	cfi_program_start(program, &entry);
	program->row.may_doubt = may_doubt;
	while (cfi_program_next_row(program) &&
	       host_arch.add_cfi_rules(&builder->file, &program->row))
		;
}

/* Leaves out the functions that have a rule, and those that begin within another. */
static void add_section(struct unwind_builder *builder, struct frame_section section)
{
	AUTO_ARRFREE struct listed_function *functions = list_functions(&section);
	bool may_doubt = section.is_eh_frame && arrlen(functions) <= MAX_DOUBTED_FUNCTIONS;
	struct cfi_program program;
	uint64_t covered = 0;

	cfi_program_init(&program, &section);
	array_for_each(function, functions) {
		if (function->start < covered)
			continue;
		covered = function->start + function->size;
		if (unwind_builder_find(builder, function->start).kind == UNWIND_NO_RULE)
			add_function(builder, &program, function->offset, may_doubt);
	}
	unwind_builder_commit(builder);
}

void cfi_rules_add_eh_frame(struct unwind_builder *builder, Elf *elf)
{
	add_section(builder, eh_frame_section(elf));
}

void cfi_rules_add_debug_frame(struct unwind_builder *builder, Elf *elf)
{
	GElf_Shdr header;
	Elf_Scn *section = load_image_section(elf, ".debug_frame", &header);

	if (section && (header.sh_flags & SHF_COMPRESSED))
		elf_compress(section, 0, 0);
	add_section(builder, debug_frame_section(elf));
}
