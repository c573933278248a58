#include "unwind/code_rules.h"

#include "base/containers.h"
#include "unwind/code_trial.h"

/* A byte costs four of memory. */
#define MAX_GAP_BYTES (16 << 20)
#define RECENT_SWITCHES 4

static struct code_range *affordable_gaps(const struct unwind_builder *builder)
{
	struct code_range *gaps = unwind_builder_gaps(builder);
	uint64_t left = MAX_GAP_BYTES;

	array_for_each(gap, gaps) {
		gap->end = gap->start + MIN(gap->end - gap->start, left);
		left -= gap->end - gap->start;
	}
	return gaps;
}

/* The rarely run part of a function has a symbol, but is jumped to and not called. */
static bool is_fragment(const char *name)
{
	return !name || strstr(name, ".cold") || strstr(name, ".__part.");
}

static void mark_symbols(struct code_trials *trials, Elf *elf, const char *section_name,
			 uint64_t **functions)
{
	GElf_Shdr header;
	Elf_Data *data = elf_getdata(load_image_section(elf, section_name, &header), NULL);
	GElf_Sym symbol;

	for (int i = 0; gelf_getsym(data, i, &symbol); i++) {
		int type = GELF_ST_TYPE(symbol.st_info);

		if ((type != STT_FUNC && type != STT_GNU_IFUNC) || symbol.st_shndx == SHN_UNDEF ||
		    !code_ranges_find(trials->gaps, symbol.st_value) ||
		    is_fragment(elf_strptr(elf, header.sh_link, symbol.st_name)))
			continue;
		code_trials_mark_function(trials, symbol.st_value);
		arrput(*functions, symbol.st_value);
	}
}

static bool decode(struct code_trials *trials, uint64_t address, struct instruction *instruction)
{
	return --trials->budget >= 0 &&
	       instruction_decode(&trials->builder->image, address, instruction);
}

/* Old linkers give a library an entry point too, which is an ordinary function and returns. */
static void try_entry_point(struct code_trials *trials, Elf *elf)
{
	struct frame_model model = frame_model_at_entry();
	struct instruction instruction;
	GElf_Ehdr header;

	if (!gelf_getehdr(elf, &header) || !code_trials_mark_function(trials, header.e_entry))
		return;
	for (uint64_t address = header.e_entry; decode(trials, address, &instruction);
	     address = instruction.range.end) {
		if (instruction.kind == INSTRUCTION_RETURN ||
		    instruction.kind == INSTRUCTION_BRANCH)
			return;
		if (instruction.kind == INSTRUCTION_CALL) {
			code_trials_mark_function(trials, instruction.target);
			model.is_outermost = true;
			code_trials_try(trials, header.e_entry, &model, HYPOTHESIS_DECLARED);
			return;
		}
	}
}

/* Code that no path has reached is a function of its own, or lies behind a computed jump. */
static void try_unreached(struct code_trials *trials, uint64_t address)
{
	struct frame_model model = frame_model_at_entry();
	size_t count = arrlenu(trials->switches);

	if (code_trials_try(trials, address, &model, HYPOTHESIS_FUNCTION))
		return;
	for (size_t back = 1; back <= MIN(count, RECENT_SWITCHES); back++) {
		model = trials->switches[count - back];
		if (code_trials_try(trials, address, &model, HYPOTHESIS_SWITCH_CASE))
			return;
	}
}

static bool ends_block(enum instruction_kind kind)
{
	return kind == INSTRUCTION_RETURN || kind == INSTRUCTION_JUMP ||
	       kind == INSTRUCTION_JUMP_BY_SLOT || kind == INSTRUCTION_JUMP_COMPUTED ||
	       kind == INSTRUCTION_TRAP;
}

static void sweep_gap(struct code_trials *trials, struct code_range gap, const uint64_t **declared)
{
	const struct frame_model entry = frame_model_at_entry();
	bool may_start = true;

	for (uint64_t address = gap.start; address < gap.end && trials->budget > 0;) {
		const struct code_visit *visit;
		struct instruction instruction;

		for (; **declared <= address; ++*declared)
			if (!code_trials_visit_at(trials, **declared))
				code_trials_try(trials, **declared, &entry, HYPOTHESIS_DECLARED);
		visit = code_trials_visit_at(trials, address);
		if (visit) {
			address = visit->range.end;
			may_start = true;
		} else if (!decode(trials, address, &instruction)) {
			address++;
			may_start = true;
		} else if (may_start && instruction.kind != INSTRUCTION_PADDING &&
			   instruction.kind != INSTRUCTION_TRAP) {
			try_unreached(trials, address);
			may_start = false;
		} else {
			address = instruction.range.end;
			may_start |= ends_block(instruction.kind);
		}
		if (address > **declared) {
			address = **declared;
			may_start = true;
		}
	}
}

static int compare_addresses(const void *left, const void *right)
{
	const uint64_t *a = left, *b = right;

	return (*a > *b) - (*a < *b);
}

void code_rules_add(struct unwind_builder *builder, Elf *elf)
{
	AUTO_ARRFREE uint64_t *functions = NULL;
	struct code_trials trials;
	const uint64_t *declared;

	code_trials_init(&trials, builder, affordable_gaps(builder));
	mark_symbols(&trials, elf, ".symtab", &functions);
	mark_symbols(&trials, elf, ".dynsym", &functions);
	arrput(functions, UINT64_MAX);
	qsort(functions, arrlenu(functions), sizeof(*functions), compare_addresses);
	declared = functions;
	try_entry_point(&trials, elf);
	array_for_each(gap, trials.gaps)
		sweep_gap(&trials, *gap, &declared);
	array_for_each(visit, trials.visits)
		unwind_builder_add(builder, visit->range, visit->rule);
	code_trials_deinit(&trials);
	unwind_builder_commit(builder);
}
