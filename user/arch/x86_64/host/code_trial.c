#include "arch/x86_64/host/code_trial.h"

#include "base/containers.h"

/* About two seconds. OpenBLAS, with 12 MB of assembly, needs a third of it. */
#define INSTRUCTION_BUDGET 16000000
#define MAX_RETRIES 16
#define NO_CALL (-1)

struct path {
	uint64_t address;
	struct frame_model model;
	/* That of @model. */
	struct unwind_rule rule;
	/* The last call that the path took to return, as an index into the trial's @returns. */
	ptrdiff_t call;
	/* Only padding lies between that call and @address. */
	bool follows_call;
};

struct trial {
	struct code_trials *trials;
	enum hypothesis hypothesis;
	uint64_t start;
	size_t first_visit;
	struct path *branches;
	/* Taken only when no branch is left, since some calls never return. */
	struct path *returns;
	/* The return addresses of such calls. Survives a retry. */
	uint64_t *never_reached;
	/* By how much the path that belied the hypothesis was too deep, or 0. */
	int64_t excess;
	bool has_evidence;
	bool has_new_thread;
};

enum outcome {
	PATH_GOES_ON,
	PATH_ENDS,
	PATH_BELIES
};

void code_trials_init(struct code_trials *trials, struct code_file *file,
		      struct address_range *gaps)
{
	size_t count = 0;

	*trials = (struct code_trials){ file, gaps, .budget = INSTRUCTION_BUDGET };
	array_for_each(gap, gaps) {
		arrput(trials->first_chunks, count);
		count += howmany(gap->end - gap->start, CHUNK_BYTES);
	}
	trials->chunks = xcalloc(count + 1, sizeof(*trials->chunks));
}

void code_trials_deinit(struct code_trials *trials)
{
	arrfree(trials->gaps);
	arrfree(trials->first_chunks);
	arrfree(trials->functions);
	arrfree(trials->visits);
	arrfree(trials->switches);
	interner_deinit(&trials->dead_ends);
	free(trials->chunks);
}

/* NULL outside the gaps. Sets @offset to that of @address in the chunk. */
static struct code_chunk *chunk_at(struct code_trials *trials, uint64_t address, size_t *offset)
{
	const struct address_range *gap = trials->recent_gap;

	if (!gap || address < gap->start || address >= gap->end)
		gap = trials->recent_gap = address_ranges_find(trials->gaps, address);
	if (!gap)
		return NULL;
	*offset = (address - gap->start) % CHUNK_BYTES;
	return &trials->chunks[trials->first_chunks[gap - trials->gaps] +
			       (address - gap->start) / CHUNK_BYTES];
}

bool code_trials_mark_function(struct code_trials *trials, uint64_t address)
{
	size_t offset;
	struct code_chunk *chunk = chunk_at(trials, address, &offset);

	if (chunk && isclr(chunk->functions, offset)) {
		setbit(chunk->functions, offset);
		arrput(trials->functions, address);
	}
	return chunk;
}

bool code_trials_is_function(struct code_trials *trials, uint64_t address)
{
	size_t offset;
	const struct code_chunk *chunk = chunk_at(trials, address, &offset);

	return chunk && isset(chunk->functions, offset);
}

static const struct code_visit *visit_in(const struct code_trials *trials,
					 const struct code_chunk *chunk, uint64_t address)
{
	for (uint32_t number = chunk ? chunk->last_visit : 0; number;) {
		const struct code_visit *visit = &trials->visits[number - 1];

		if (address >= visit->range.start && address < visit->range.end)
			return visit;
		number = visit->previous;
	}
	return NULL;
}

const struct code_visit *code_trials_visit_at(struct code_trials *trials, uint64_t address)
{
	return visit_in(trials, chunk_at(trials, address, &(size_t){ 0 }), address);
}

static bool continues(const struct code_visit *last, const struct code_visit *next)
{
	return last->range.end == next->range.start && last->chunk == next->chunk &&
	       !last->switch_number && last->has_system_result == next->has_system_result &&
	       !memcmp(&last->rule, &next->rule, sizeof(last->rule));
}

static void record_visit(struct trial *trial, struct code_chunk *chunk, const struct path *path,
			 const struct instruction *instruction)
{
	struct code_trials *trials = trial->trials;
	struct code_visit visit = {
		.range = instruction->range,
		.rule = path->rule,
		.chunk = chunk - trials->chunks,
		.previous = chunk->last_visit,
		.has_system_result =
			path->model.has_system_result || instruction->kind == INSTRUCTION_SYSCALL,
		.starts_trial = arrlenu(trials->visits) == trial->first_visit,
	};

	if (!visit.starts_trial && continues(&arrlast(trials->visits), &visit)) {
		arrlast(trials->visits).range.end = visit.range.end;
		return;
	}
	arrput(trials->visits, visit);
	chunk->last_visit = arrlenu(trials->visits);
}

static bool slots_differ(const struct kept_register *kept, int16_t saved)
{
	return kept->overwritten && kept->depth && kept->depth <= INT16_MAX && saved &&
	       saved != -kept->depth;
}

/* The path has come to code where @rule is known to hold. */
static enum outcome meet(struct trial *trial, const struct path *path, struct unwind_rule rule,
			 bool is_evidence)
{
	if (rule.kind == UNWIND_ENTRY)
		trial->has_new_thread |= path->model.has_system_result;
	if (rule.kind != UNWIND_OFFSET || path->model.is_outermost || path->follows_call)
		return PATH_ENDS;
	if (path->model.depths[rule.base] != rule.offset) {
		trial->excess = (int64_t)path->model.depths[rule.base] - rule.offset;
		return PATH_BELIES;
	}
	if (slots_differ(&path->model.bp, rule.saved_bp) ||
	    slots_differ(&path->model.bx, rule.saved_bx))
		return PATH_BELIES;
	trial->has_evidence |= is_evidence;
	return PATH_ENDS;
}

static enum outcome meet_function(struct trial *trial, const struct path *path)
{
	struct frame_model entry = frame_model_at_entry();

	return meet(trial, path, frame_model_rule(&entry), true);
}

static bool has_alignment(const struct path *path, int32_t remainder)
{
	int32_t depth = path->model.depths[UNWIND_SP];

	return depth != UNKNOWN_DEPTH && depth % CALL_ALIGNMENT == remainder;
}

/* A function starts 8 bytes off the alignment that its calls have, and its blocks do not. */
static enum outcome take_call(struct trial *trial, const struct path *path, uint64_t target)
{
	if (path->call == NO_CALL)
		trial->has_evidence |=
			trial->hypothesis == HYPOTHESIS_FUNCTION && has_alignment(path, 0);
	else if (has_alignment(&trial->returns[path->call], 0) && has_alignment(path, 8))
		return PATH_BELIES;
	if (interner_find(&trial->trials->dead_ends, &target, sizeof(target)) != INTERNER_MISSING)
		return PATH_ENDS;
	array_for_each(address, trial->never_reached)
		if (*address == path->address)
			return PATH_ENDS;
	arrput(trial->returns, *path);
	return PATH_ENDS;
}

static void note_switch(struct code_trials *trials, const struct frame_model *model)
{
	arrput(trials->switches, *model);
	arrlast(trials->visits).switch_number = arrlenu(trials->switches);
}

static enum outcome take_instruction(struct trial *trial, struct path *path,
				     const struct instruction *instruction)
{
	struct path branch;

	path->follows_call &= instruction->kind == INSTRUCTION_PADDING;
	if (instruction->kind == INSTRUCTION_RETURN)
		return meet_function(trial, path);
	/* Most of a numerical kernel touches only vector registers. */
	if (instruction->kind != INSTRUCTION_OTHER || instruction->written) {
		if (!frame_model_apply(&path->model, instruction))
			return PATH_BELIES;
		path->rule = frame_model_rule(&path->model);
	}
	trial->has_new_thread |= path->model.is_outermost;
	path->address = instruction->range.end;
	switch (instruction->kind) {
	case INSTRUCTION_CALL:
		return take_call(trial, path, instruction->target);
	case INSTRUCTION_BRANCH:
		branch = *path;
		branch.address = instruction->target;
		arrput(trial->branches, branch);
		return PATH_GOES_ON;
	case INSTRUCTION_JUMP:
		path->address = instruction->target;
		return PATH_GOES_ON;
	case INSTRUCTION_JUMP_BY_SLOT:
		return meet_function(trial, path);
	case INSTRUCTION_JUMP_COMPUTED:
		if (!path->model.is_outermost)
			note_switch(trial->trials, &path->model);
		return PATH_ENDS;
	case INSTRUCTION_TRAP:
		return PATH_ENDS;
	default:
		return PATH_GOES_ON;
	}
}

static enum outcome meet_visit(struct trial *trial, const struct path *path,
			       const struct code_visit *visit)
{
	bool is_older = visit < trial->trials->visits + trial->first_visit;

	/* Assembly calls with any alignment, and may then run on into the tail of its neighbour. */
	if (is_older && path->follows_call && path->model.depths[UNWIND_SP] == ENTRY_DEPTH &&
	    !memcmp(&path->rule, &visit->rule, sizeof(path->rule)))
		trial->has_evidence |= !visit->starts_trial;
	return meet(trial, path, visit->rule, is_older);
}

static enum outcome advance(struct trial *trial, struct path *path)
{
	struct code_trials *trials = trial->trials;
	size_t offset;
	struct code_chunk *chunk = chunk_at(trials, path->address, &offset);
	const struct code_visit *visit = visit_in(trials, chunk, path->address);
	struct instruction instruction;

	if (!chunk)
		return meet(trial, path, trials->file->find_rule(trials->file, path->address),
			    true);
	if (visit)
		return meet_visit(trial, path, visit);
	if (isset(chunk->functions, offset) && path->address != trial->start)
		return meet_function(trial, path);
	if (--trials->budget < 0 || !instruction_decode(trials->file, path->address, &instruction))
		return path->follows_call ? PATH_ENDS : PATH_BELIES;
	record_visit(trial, chunk, path, &instruction);
	return take_instruction(trial, path, &instruction);
}

/* Leaves in @path the one that belied the hypothesis. */
static bool follow_all(struct trial *trial, struct path *path)
{
	for (ptrdiff_t next_return = 0;;) {
		enum outcome outcome = advance(trial, path);

		if (outcome == PATH_BELIES)
			return false;
		if (outcome == PATH_GOES_ON)
			continue;
		if (arrlen(trial->branches)) {
			*path = arrpop(trial->branches);
		} else if (next_return < arrlen(trial->returns)) {
			*path = trial->returns[next_return];
			path->call = next_return++;
			path->follows_call = true;
		} else {
			return true;
		}
	}
}

/* Past a call that never returns lies other code, which has another frame. */
static bool blame_call(struct trial *trial, const struct path *path)
{
	ptrdiff_t blamed = path->call;

	if (blamed == NO_CALL)
		return false;
	for (ptrdiff_t call = path->call; call != NO_CALL; call = trial->returns[call].call) {
		/* That is the error which running on into the next function makes. */
		if (trial->returns[call].model.depths[UNWIND_SP] == trial->excess + ENTRY_DEPTH) {
			blamed = call;
			break;
		}
	}
	arrput(trial->never_reached, trial->returns[blamed].address);
	return true;
}

static void mark_new_thread(struct trial *trial)
{
	struct code_visit *visits = trial->trials->visits;

	for (size_t i = trial->first_visit; i < arrlenu(visits); i++)
		if (visits[i].has_system_result && visits[i].rule.kind == UNWIND_OFFSET)
			visits[i].rule.flags |= UNWIND_ENTRY_IN_CHILD;
}

static void forget(struct trial *trial, size_t switch_count)
{
	while (arrlenu(trial->trials->visits) > trial->first_visit) {
		struct code_visit visit = arrpop(trial->trials->visits);

		trial->trials->chunks[visit.chunk].last_visit = visit.previous;
	}
	arrsetlen(trial->trials->switches, switch_count);
	arrclear(trial->branches);
	arrclear(trial->returns);
	trial->excess = 0;
	trial->has_evidence = trial->has_new_thread = false;
}

bool code_trials_try(struct code_trials *trials, uint64_t address, const struct frame_model *model,
		     enum hypothesis hypothesis)
{
	struct trial trial = { trials, hypothesis, address, arrlenu(trials->visits) };
	size_t switch_count = arrlenu(trials->switches);
	bool holds = false;

	for (int attempt = 0; attempt < MAX_RETRIES; attempt++) {
		struct path path = { address, *model, frame_model_rule(model), NO_CALL };

		if (follow_all(&trial, &path)) {
			holds = trial.has_evidence || hypothesis == HYPOTHESIS_DECLARED;
			break;
		}
		if (!blame_call(&trial, &path))
			break;
		forget(&trial, switch_count);
	}
	if (!holds)
		forget(&trial, switch_count);
	else if (trial.has_new_thread)
		mark_new_thread(&trial);
	arrfree(trial.branches);
	arrfree(trial.returns);
	arrfree(trial.never_reached);
	return holds;
}
