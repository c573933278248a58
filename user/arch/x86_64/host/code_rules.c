/* Rules for code that nothing describes, from its instructions. */
#include "arch/x86_64/host/code_trial.h"
#include "arch/x86_64/host/rules.h"
#include "base/containers.h"

/* A byte costs four of memory. */
#define MAX_GAP_BYTES (16 << 20)
#define RECENT_SWITCHES 4
#define BLOB_BYTES (512 << 10)
#define FUNCTION_ALIGNMENT 16
#define INT3 0xcc

/* By how the forms of nop begin, which is far quicker than decoding. Go pads further, with int3. */
static bool is_padding(const struct code_file *file, struct address_range gap)
{
	struct cursor bytes = file->bytes_at(file, gap.start);
	uint64_t size = gap.end - gap.start, traps = 0;
	uint16_t start = cursor_peek(bytes, 0, 2);
	uint8_t first = start;

	if (size < FUNCTION_ALIGNMENT)
		return first == 0x66 || first == 0x90 || first == INT3 || start == 0x1f0f;
	while (traps < size && cursor_read(&bytes, 1) == INT3)
		traps++;
	return traps == size;
}

static struct address_range *affordable_gaps(const struct code_file *file,
					     const struct undescribed_code *code)
{
	bool is_mostly_described = address_ranges_size(code->gaps) < code->code_size / 4;
	struct address_range *kept = NULL;
	uint64_t left = MAX_GAP_BYTES;

	array_for_each(gap, code->gaps) {
		/*
		 * Such as V8's built-in code, which has frame pointers and would hold up the rest.
		 */
		bool is_blob = is_mostly_described && gap->end - gap->start > BLOB_BYTES;

		if (!left || is_blob || is_padding(file, *gap))
			continue;

		uint64_t size = MIN(gap->end - gap->start, left);

		left -= size;
		arrput(kept, ((struct address_range){ gap->start, gap->start + size }));
	}
	return kept;
}

static bool decode(struct code_trials *trials, uint64_t address, struct instruction *instruction)
{
	return --trials->budget >= 0 && instruction_decode(trials->file, address, instruction);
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
static void try_entry_point(struct code_trials *trials, uint64_t entry)
{
	struct frame_model model = frame_model_at_entry();
	struct instruction instruction;

	if (!code_trials_mark_function(trials, entry))
		return;
	for (uint64_t address = entry; decode(trials, address, &instruction);
	     address = instruction.range.end) {
		if (instruction.kind == INSTRUCTION_RETURN ||
		    instruction.kind == INSTRUCTION_BRANCH)
			return;
		if (instruction.kind == INSTRUCTION_CALL) {
			model.is_outermost = true;
			code_trials_try(trials, entry, &model, HYPOTHESIS_DECLARED);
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

void x86_add_code_rules(struct code_file *file, const struct undescribed_code *code)
{
	struct code_trials trials;

	code_trials_init(&trials, file, affordable_gaps(file, code));
	array_for_each(function, code->functions)
		code_trials_mark_function(&trials, *function);
	mark_callees(&trials);
	try_entry_point(&trials, code->entry_point);
	array_for_each(gap, trials.gaps)
		try_marked_functions(&trials, *gap);
	array_for_each(gap, trials.gaps)
		sweep_gap(&trials, *gap);
	array_for_each(visit, trials.visits)
		file->add_rule(file, visit->range, visit->rule);
	code_trials_deinit(&trials);
}
