/*
 * Rules for code that nothing describes, from its instructions. A trial follows all paths from one
 * place with one frame, and is undone if any contradicts it. It stops at calls: what follows one is
 * a later trial, since the call may never return.
 */
#include "arch/arm64/host/frame_model.h"
#include "base/containers.h"
#include "base/interner.h"

#define MAX_GAP_BYTES (32 << 20)
#define DECODING_BUDGET (16 << 20)
#define RECENT_SWITCHES 4

struct path {
	uint64_t address;
	struct frame_model model;
};

struct code_word {
	/* 1 + the id of the model with which a path reached it, or 0. */
	uint32_t model : 31;
	uint32_t starts_function : 1;
};

/* The arrays are stb_ds's. */
struct analysis {
	struct code_file *file;
	struct address_range *gaps;
	/* One for each instruction of the gaps, and the index of each gap's first. */
	struct code_word *words;
	size_t *first_words;
	struct interner models;
	int64_t budget;
	/* Of the trial at hand. */
	struct path *paths;
	struct code_word **visited;
	bool has_evidence;
	struct path *after_calls;
};

static struct code_word *word_at(const struct analysis *analysis, uint64_t address)
{
	const struct address_range *gap = address_ranges_find(analysis->gaps, address);

	return gap ? &analysis->words[analysis->first_words[gap - analysis->gaps] +
				      (address - gap->start) / ARM64_INSTRUCTION_BYTES] :
		     NULL;
}

static const struct frame_model *model_of(const struct analysis *analysis,
					  const struct code_word *word)
{
	return interner_key(&analysis->models, word->model - 1);
}

/* The path has come to code that has its rule. */
static bool join(struct analysis *analysis, const struct path *path, struct unwind_rule rule,
		 bool is_evidence)
{
	analysis->has_evidence |= is_evidence && rule.kind == UNWIND_OFFSET;
	return frame_rules_agree(frame_model_rule(&path->model), rule);
}

static bool follow(struct analysis *analysis, struct path path)
{
	for (bool is_jump = true;; is_jump = false) {
		struct code_word *word = word_at(analysis, path.address);

		if (!word)
			return join(analysis, &path,
				    analysis->file->find_rule(analysis->file, path.address),
				    is_jump);
		if (word->starts_function && arrlen(analysis->visited))
			return join(analysis, &path, leaf_rule(0), is_jump);
		if (word->model)
			return join(analysis, &path, frame_model_rule(model_of(analysis, word)),
				    true);

		struct arm64_instruction next = instruction_at(analysis->file, path.address);
		struct frame_model before = path.model;

		if (--analysis->budget < 0 || !frame_model_apply(&path.model, &next))
			return false;
		if (path.model.is_outermost)
			before = path.model;
		word->model = 1 + interner_add(&analysis->models, &before, sizeof(before));
		arrput(analysis->visited, word);
		path.address += ARM64_INSTRUCTION_BYTES;
		analysis->has_evidence |= next.kind == ARM64_RETURN || next.kind == ARM64_CALL;
		if (next.kind == ARM64_CALL)
			arrput(analysis->after_calls, path);
		if ((next.kind == ARM64_JUMP || next.kind == ARM64_BRANCH) && next.offset)
			arrput(analysis->paths, ((struct path){ next.offset, path.model }));
		if (next.kind == ARM64_CALL || next.kind == ARM64_JUMP ||
		    next.kind == ARM64_RETURN || next.kind == ARM64_TRAP)
			return true;
	}
}

/* A guess is kept only with evidence: a return, a call, or a jump into a like frame. */
static bool try_path(struct analysis *analysis, struct path path, bool is_guess)
{
	size_t call_count = arrlenu(analysis->after_calls);
	bool holds = true;

	analysis->has_evidence = !is_guess;
	arrclear(analysis->visited);
	arrclear(analysis->paths);
	arrput(analysis->paths, path);
	while (holds && arrlen(analysis->paths))
		holds = follow(analysis, arrpop(analysis->paths));
	if (holds && analysis->has_evidence)
		return true;
	array_for_each(word, analysis->visited)
		(*word)->model = 0;
	while (arrlenu(analysis->after_calls) > call_count)
		(void)arrpop(analysis->after_calls);
	return false;
}

static bool try_with_calls(struct analysis *analysis, struct path path, bool is_guess)
{
	if (!try_path(analysis, path, is_guess))
		return false;
	for (size_t i = 0; i < arrlenu(analysis->after_calls); i++) {
		const struct code_word *word = word_at(analysis, analysis->after_calls[i].address);

		if (word && !word->starts_function)
			try_path(analysis, analysis->after_calls[i], false);
	}
	arrclear(analysis->after_calls);
	return true;
}

static void mark_function(struct analysis *analysis, uint64_t address)
{
	struct code_word *word = word_at(analysis, address);

	if (word)
		word->starts_function = true;
}

static void mark_callee(struct analysis *analysis, uint64_t address, UNUSED struct code_word *word)
{
	struct arm64_instruction instruction = instruction_at(analysis->file, address);

	if (instruction.kind == ARM64_CALL)
		mark_function(analysis, instruction.offset);
}

static void try_function(struct analysis *analysis, uint64_t address, struct code_word *word)
{
	if (word->starts_function && !word->model)
		try_with_calls(analysis, (struct path){ address, frame_model_at_entry() }, false);
}

static void for_each_word(struct analysis *analysis,
			  void (*visit)(struct analysis *, uint64_t, struct code_word *))
{
	struct code_word *word = analysis->words;

	array_for_each(gap, analysis->gaps)
		for (uint64_t at = gap->start; at < gap->end; at += ARM64_INSTRUCTION_BYTES)
			visit(analysis, at, word++);
}

static bool is_padding(const struct arm64_instruction *instruction)
{
	return instruction->word == ARM64_NOP || instruction->kind == ARM64_TRAP;
}

/* Code that no path has reached lies behind a computed jump, or is a function of its own. */
static void try_unreached(struct analysis *analysis, uint64_t address,
			  const struct frame_model *switches)
{
	size_t count = arrlenu(switches);

	if (try_with_calls(analysis, (struct path){ address, frame_model_at_entry() }, true))
		return;
	for (size_t back = 1; back <= MIN(count, RECENT_SWITCHES); back++)
		if (try_with_calls(analysis, (struct path){ address, switches[count - back] },
				   true))
			return;
}

static void sweep_gap(struct analysis *analysis, struct address_range gap)
{
	AUTO_ARRFREE struct frame_model *switches = NULL;
	struct code_word *word = word_at(analysis, gap.start);
	bool may_start = true;

	for (uint64_t at = gap.start; at < gap.end; at += ARM64_INSTRUCTION_BYTES, word++) {
		struct arm64_instruction next = instruction_at(analysis->file, at);

		if (is_padding(&next))
			continue;
		if (!word->model && may_start)
			try_unreached(analysis, at, switches);
		if (word->model && next.kind == ARM64_JUMP && !next.offset)
			arrput(switches, *model_of(analysis, word));
		may_start = word->model || next.kind == ARM64_JUMP || next.kind == ARM64_RETURN;
	}
}

/* Only a return address is looked up by an instruction's last byte. */
static void add_rule(struct analysis *analysis, uint64_t address, struct code_word *word)
{
	struct arm64_instruction next = instruction_at(analysis->file, address);
	struct address_range range = { address, address + ARM64_INSTRUCTION_BYTES };
	struct code_file *file = analysis->file;

	if (word->model) {
		range.end -= next.kind == ARM64_RETURN;
		file->add_rule(file, range, frame_model_rule(model_of(analysis, word)));
		range = (struct address_range){ range.end, address + ARM64_INSTRUCTION_BYTES };
	}
	if (word->model || is_padding(&next))
		file->add_rule(file, range, NO_CALL_RULE);
}

/* Old linkers give a library an entry point too, which is an ordinary function and returns. */
static void try_entry_point(struct analysis *analysis, uint64_t address)
{
	struct path path = { address, frame_model_at_entry() };

	path.model.is_outermost = true;
	if (word_at(analysis, address))
		try_path(analysis, path, false);
	arrclear(analysis->after_calls);
}

static void take_gaps(struct analysis *analysis, const struct address_range *gaps)
{
	const uint64_t low_bits = ARM64_INSTRUCTION_BYTES - 1;
	size_t count = 0;

	array_for_each(gap, gaps) {
		uint64_t start = (gap->start + low_bits) & ~low_bits;
		uint64_t left = MAX_GAP_BYTES - count * ARM64_INSTRUCTION_BYTES;
		uint64_t size = start < gap->end ? MIN(gap->end - start, left) & ~low_bits : 0;

		if (!size)
			continue;
		arrput(analysis->gaps, ((struct address_range){ start, start + size }));
		arrput(analysis->first_words, count);
		count += size / ARM64_INSTRUCTION_BYTES;
	}
	analysis->words = xcalloc(count + 1, sizeof(*analysis->words));
}

void arm64_add_code_rules(struct code_file *file, const struct undescribed_code *code)
{
	struct analysis analysis = { file, .budget = DECODING_BUDGET };

	take_gaps(&analysis, code->gaps);
	array_for_each(function, code->functions)
		mark_function(&analysis, *function);
	for_each_word(&analysis, mark_callee);
	try_entry_point(&analysis, code->entry_point);
	for_each_word(&analysis, try_function);
	array_for_each(gap, analysis.gaps)
		sweep_gap(&analysis, *gap);
	for_each_word(&analysis, add_rule);
	if (code->abort_address)
		file->add_rule(
			file,
			(struct address_range){ code->abort_address - 1, code->abort_address },
			NO_CALL_RULE);
	arrfree(analysis.gaps);
	arrfree(analysis.first_words);
	arrfree(analysis.paths);
	arrfree(analysis.visited);
	arrfree(analysis.after_calls);
	interner_deinit(&analysis.models);
	free(analysis.words);
}
