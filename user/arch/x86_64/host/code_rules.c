/* Rules for code that nothing describes, from its instructions. */
#include "arch/x86_64/host/code_trial.h"
#include "arch/x86_64/host/rules.h"
#include "base/containers.h"

#define MAX_GAP_BYTES (32 << 20)
#define RECENT_SWITCHES 4
#define BLOB_BYTES (512 << 10)
/* In code that keeps frame pointers, a function sets one up at least this often. */
#define PROLOGUE_SPACING (16 << 10)
#define INT3 0xcc
#define NO_CALL_RULE ((struct unwind_rule){ .kind = UNWIND_NO_CALL })

/* Go pads a great deal with int3, which is quicker to count than to decode. */
static bool is_padding(const struct code_file *file, struct address_range gap)
{
	struct cursor bytes = file->bytes_at(file, gap.start);
	struct instruction instruction;

	while (gap.start < gap.end && cursor_read(&bytes, 1) == INT3)
		gap.start++;
	while (gap.start < gap.end && instruction_decode(file, gap.start, &instruction) &&
	       instruction.kind == INSTRUCTION_PADDING)
		gap.start = instruction.range.end;
	return gap.start >= gap.end;
}

/* Such as V8's built-in code, which needs no rules and would hold up the rest. */
static bool is_blob(const struct code_file *file, struct address_range gap)
{
	/* push rbp; mov rbp, rsp */
	static const uint8_t prologue[] = { 0x55, 0x48, 0x89, 0xe5 };
	const uint8_t *at = file->bytes_at(file, gap.start).next, *end = at + BLOB_BYTES;
	size_t count = 0;

	if (gap.end - gap.start <= BLOB_BYTES)
		return false;
	for (; (at = memmem(at, end - at, prologue, sizeof(prologue))); at += sizeof(prologue))
		count++;
	return count >= BLOB_BYTES / PROLOGUE_SPACING;
}

/* Gives padding its rule, and returns the gaps to analyse. */
static struct address_range *sort_out_gaps(struct code_file *file,
					   const struct undescribed_code *code)
{
	bool is_mostly_described = address_ranges_size(code->gaps) < code->code_size / 4;
	struct address_range *kept = NULL;
	uint64_t left = MAX_GAP_BYTES;

	array_for_each(gap, code->gaps) {
		if (is_padding(file, *gap)) {
			file->add_rule(file, *gap, NO_CALL_RULE);
			continue;
		}
		if (!left || (is_mostly_described && is_blob(file, *gap)))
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

static int compare_addresses(const void *left, const void *right)
{
	const uint64_t *a = left, *b = right;

	return (*a > *b) - (*a < *b);
}

static void try_marked_functions(struct code_trials *trials)
{
	const struct frame_model entry = frame_model_at_entry();

	if (trials->functions)
		qsort(trials->functions, arrlenu(trials->functions), sizeof(uint64_t),
		      compare_addresses);
	array_for_each(function, trials->functions)
		if (!code_trials_visit_at(trials, *function))
			code_trials_try(trials, *function, &entry, HYPOTHESIS_DECLARED);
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

static void add_no_call(struct address_range **no_calls, struct address_range range)
{
	if (*no_calls && arrlast(*no_calls).end == range.start)
		arrlast(*no_calls).end = range.end;
	else
		arrput(*no_calls, range);
}

/* A later trial may have reached the start of one, or its end. */
static void add_no_call_rules(struct code_trials *trials, const struct address_range *no_calls)
{
	array_for_each(range, no_calls)
		if (!code_trials_visit_at(trials, range->start) &&
		    !code_trials_visit_at(trials, range->end - 1))
			trials->file->add_rule(trials->file, *range, NO_CALL_RULE);
}

/* Adds to @no_calls the padding and the jumps that no path has reached so far. */
static void sweep_gap(struct code_trials *trials, struct address_range gap,
		      struct address_range **no_calls)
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
			if (may_start)
				add_no_call(no_calls,
					    (struct address_range){ instruction.range.start,
								    MIN(address, gap.end) });
		}
	}
}

/* Its last instruction may pass the gap: the CFI of a signal's return starts a byte early. */
static void add_visit_rule(struct code_trials *trials, const struct code_visit *visit)
{
	struct address_range range = visit->range;

	range.end = MIN(range.end, address_ranges_find(trials->gaps, range.start)->end);
	trials->file->add_rule(trials->file, range, visit->rule);
}

void x86_add_code_rules(struct code_file *file, const struct undescribed_code *code)
{
	AUTO_ARRFREE struct address_range *no_calls = NULL;
	struct code_trials trials;

	code_trials_init(&trials, file, sort_out_gaps(file, code));
	array_for_each(function, code->functions)
		code_trials_mark_function(&trials, *function);
	mark_callees(&trials);
	try_entry_point(&trials, code->entry_point);
	try_marked_functions(&trials);
	array_for_each(gap, trials.gaps)
		sweep_gap(&trials, *gap, &no_calls);
	add_no_call_rules(&trials, no_calls);
	array_for_each(visit, trials.visits)
		add_visit_rule(&trials, visit);
	code_trials_deinit(&trials);
	/* glibc puts abort() among the rarely run code, which has no padding. */
	if (code->abort_address)
		file->add_rule(
			file,
			(struct address_range){ code->abort_address - 1, code->abort_address },
			NO_CALL_RULE);
}
