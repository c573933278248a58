#include "unwind/code_rules.h"

#include "base/containers.h"
#include "unwind/code_trial.h"

/* A byte costs four of memory. */
#define MAX_GAP_BYTES (16 << 20)
#define RECENT_SWITCHES 4
#define BLOB_BYTES (512 << 10)
#define INT3 0xcc

static uint64_t total_size(const struct address_range *ranges)
{
	uint64_t size = 0;

	array_for_each(range, ranges)
		size += range->end - range->start;
	return size;
}

/* By how the forms of nop begin, which is far quicker than decoding. Go pads further, with int3. */
static bool is_padding(const struct load_image *image, struct address_range gap)
{
	struct cursor bytes = load_image_at(image, gap.start);
	uint64_t size = gap.end - gap.start, traps = 0;
	uint16_t start = cursor_peek(bytes, 0, 2);
	uint8_t first = start;

	if (size < FUNCTION_ALIGNMENT)
		return first == 0x66 || first == 0x90 || first == INT3 || start == 0x1f0f;
	while (traps < size && cursor_read(&bytes, 1) == INT3)
		traps++;
	return traps == size;
}

static struct address_range *affordable_gaps(const struct unwind_builder *builder)
{
	AUTO_ARRFREE struct address_range *gaps = unwind_builder_gaps(builder);
	bool is_mostly_described = total_size(gaps) < total_size(builder->code) / 4;
	struct address_range *kept = NULL;
	uint64_t left = MAX_GAP_BYTES;

	array_for_each(gap, gaps) {
		/*
		 * Such as V8's built-in code, which has frame pointers and would hold up the rest.
		 */
		bool is_blob = is_mostly_described && gap->end - gap->start > BLOB_BYTES;

		if (!left || is_blob || is_padding(&builder->image, *gap))
			continue;
		gap->end = gap->start + MIN(gap->end - gap->start, left);
		left -= gap->end - gap->start;
		arrput(kept, *gap);
	}
	return kept;
}

/* The rarely run part of a function has a symbol, but is jumped to and not called. */
static bool is_fragment(const char *name)
{
	return !name || strstr(name, ".cold") || strstr(name, ".__part.");
}

static void mark_symbols(struct code_trials *trials, Elf *elf, const char *section_name)
{
	GElf_Shdr header;
	Elf_Data *data = elf_getdata(load_image_section(elf, section_name, &header), NULL);
	GElf_Sym symbol;

	for (int i = 0; gelf_getsym(data, i, &symbol); i++) {
		int type = GELF_ST_TYPE(symbol.st_info);

		if ((type != STT_FUNC && type != STT_GNU_IFUNC) || symbol.st_shndx == SHN_UNDEF ||
		    !address_ranges_find(trials->gaps, symbol.st_value) ||
		    is_fragment(elf_strptr(elf, header.sh_link, symbol.st_name)))
			continue;
		code_trials_mark_function(trials, symbol.st_value);
	}
}

static bool decode(struct code_trials *trials, uint64_t address, struct instruction *instruction)
{
	return --trials->budget >= 0 &&
	       instruction_decode(&trials->builder->image, address, instruction);
}

struct call_site {
	uint64_t target;
	/* The next instruction that is not padding. */
	uint64_t successor;
};

static void find_calls(struct code_trials *trials, struct address_range gap,
		       struct call_site **calls)
{
	struct instruction instruction;

	for (uint64_t address = gap.start; address < gap.end && trials->budget > 0;
	     address = instruction.range.end) {
		if (!decode(trials, address, &instruction))
			instruction.range.end = address + 1;
		else if (instruction.kind == INSTRUCTION_CALL && instruction.target)
			arrput(*calls,
			       ((struct call_site){ instruction.target, instruction.range.end }));
		else if (instruction.kind == INSTRUCTION_PADDING && *calls &&
			 arrlast(*calls).successor == address)
			arrlast(*calls).successor = instruction.range.end;
	}
}

/* What is called is a function. If another starts right behind the call, it never returns. */
static void mark_callees(struct code_trials *trials)
{
	AUTO_ARRFREE struct call_site *calls = NULL;

	array_for_each(gap, trials->gaps)
		find_calls(trials, *gap, &calls);
	array_for_each(call, calls)
		code_trials_mark_function(trials, call->target);
	array_for_each(call, calls)
		if (call->successor != call->target &&
		    code_trials_is_function(trials, call->successor))
			interner_add(&trials->dead_ends, &call->target, sizeof(call->target));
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
			model.is_outermost = true;
			code_trials_try(trials, header.e_entry, &model, HYPOTHESIS_DECLARED);
			return;
		}
	}
}

static void try_marked_functions(struct code_trials *trials, struct address_range gap)
{
	const struct frame_model entry = frame_model_at_entry();

	for (uint64_t address = gap.start; address < gap.end; address++)
		if (code_trials_is_function(trials, address) &&
		    !code_trials_visit_at(trials, address))
			code_trials_try(trials, address, &entry, HYPOTHESIS_DECLARED);
}

/* Code that no path has reached is a function of its own, or lies behind a computed jump. */
static void try_unreached(struct code_trials *trials, uint64_t address, const uint32_t *switches)
{
	struct frame_model model = frame_model_at_entry();
	size_t count = arrlenu(switches);

	if (code_trials_try(trials, address, &model, HYPOTHESIS_FUNCTION))
		return;
	for (size_t back = 1; back <= MIN(count, RECENT_SWITCHES); back++) {
		model = trials->switches[switches[count - back]];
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

static void sweep_gap(struct code_trials *trials, struct address_range gap)
{
	AUTO_ARRFREE uint32_t *switches = NULL;
	bool may_start = true;

	for (uint64_t address = gap.start; address < gap.end && trials->budget > 0;) {
		const struct code_visit *visit = code_trials_visit_at(trials, address);
		struct instruction instruction;

		if (visit) {
			if (visit->switch_number)
				arrput(switches, visit->switch_number - 1);
			address = visit->range.end;
			may_start = true;
		} else if (!decode(trials, address, &instruction)) {
			address++;
			may_start = true;
		} else if (may_start && instruction.kind != INSTRUCTION_PADDING &&
			   instruction.kind != INSTRUCTION_TRAP) {
			try_unreached(trials, address, switches);
			may_start = false;
		} else {
			address = instruction.range.end;
			may_start |= ends_block(instruction.kind);
		}
	}
}

void code_rules_add(struct unwind_builder *builder, Elf *elf)
{
	struct code_trials trials;

	code_trials_init(&trials, builder, affordable_gaps(builder));
	mark_symbols(&trials, elf, ".symtab");
	mark_symbols(&trials, elf, ".dynsym");
	mark_callees(&trials);
	try_entry_point(&trials, elf);
	array_for_each(gap, trials.gaps)
		try_marked_functions(&trials, *gap);
	array_for_each(gap, trials.gaps)
		sweep_gap(&trials, *gap);
	array_for_each(visit, trials.visits)
		unwind_builder_add(builder, visit->range, visit->rule);
	code_trials_deinit(&trials);
	unwind_builder_commit(builder);
}
