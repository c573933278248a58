#include "graph/summary_stack.h"

#include <string.h>

#define NOWHERE UINT32_MAX
#define NAME_OF_PLUMBING "start-up and runtime code"

static const char *name_of(const struct stack_reader *reader, frame_id frame)
{
	const struct profile *profile = reader->selection->profile;

	return profile_string(profile, profile_frame(profile, frame)->name);
}

static display_name_id plain(const struct stack_reader *reader, const char *text)
{
	return name_table_add_text(reader->selection->name_table, text);
}

static display_name_id file_of(const struct stack_reader *reader, frame_id frame)
{
	return name_table_of_frames(reader->selection->name_table, GRANULARITY_DSO)[frame];
}

static uint32_t find_kernel(const struct stack_reader *reader, struct stack stack)
{
	uint32_t at = 0;

	while (at < stack.depth && reader->roles[stack.frames[at]].owner != OWNER_KERNEL)
		at++;
	return at;
}

/* The outermost from @start on, or NO_NAME. */
static display_name_id find_activity(const struct stack_reader *reader, struct stack stack,
				     uint32_t start)
{
	for (uint32_t at = start; at < stack.depth; at++) {
		if (reader->roles[stack.frames[at]].activity)
			return plain(reader, code_role_activity(reader->roles[stack.frames[at]]));
	}
	return NO_NAME;
}

static display_name_id find_system_call(const struct stack_reader *reader, struct stack stack,
					uint32_t kernel)
{
	for (uint32_t at = kernel; at < stack.depth; at++) {
		if (reader->roles[stack.frames[at]].system_call)
			return plain(reader, system_call_name(name_of(reader, stack.frames[at])));
	}
	return NO_NAME;
}

/* The innermost frame before @end of those that are nearest to being the program's own. */
static uint32_t find_owner(const struct stack_reader *reader, struct stack stack, uint32_t end)
{
	uint32_t best = NOWHERE;
	int best_owner = -1;

	for (uint32_t at = end; at-- > 0 && best_owner < OWNER_PROGRAM;) {
		struct code_role role = reader->roles[stack.frames[at]];

		if (code_role_is_shown(role) && role.owner > best_owner) {
			best = at;
			best_owner = role.owner;
		}
	}
	return best;
}

static uint32_t find_caller(const struct stack_reader *reader, struct stack stack, uint32_t of)
{
	for (uint32_t at = of; at-- > 0;) {
		if (is_on_path(reader->roles[stack.frames[at]],
			       reader->roles[stack.frames[of]].owner))
			return at;
	}
	return NOWHERE;
}

/* A closure that runs under the function in which it is written is a part of that function. */
static uint32_t leave_closures(const struct stack_reader *reader, struct stack stack, uint32_t at)
{
	while (reader->roles[stack.frames[at]].anonymous) {
		uint32_t caller = find_caller(reader, stack, at);

		if (caller == NOWHERE)
			break;

		const char *inner = name_of(reader, stack.frames[at]);
		const char *outer = name_of(reader, stack.frames[caller]);
		bool has_only_a_number = *inner == '{' && reader->roles[stack.frames[at]].inlined;

		if (!has_only_a_number && !strstr(inner, outer))
			break;
		at = caller;
	}
	return at;
}

/* Charges the innermost file, libc aside, whose code has no name worth showing. */
static bool charge_file(const struct stack_reader *reader, struct stack stack,
			struct charge *charge)
{
	const struct profile *profile = reader->selection->profile;

	for (uint32_t at = charge->kernel; at-- > 0;) {
		struct code_role role = reader->roles[stack.frames[at]];
		bool is_runtime = role.owner == OWNER_RUNTIME &&
				  profile_frame(profile, stack.frames[at])->mapping;

		if (is_runtime ||
		    (!role.named && (role.owner != OWNER_LIBC || charge->kernel == 1))) {
			charge->kind = PLACE_FILE;
			charge->name = file_of(reader, stack.frames[at]);
			charge->position = at;
			return true;
		}
	}
	return false;
}

/* Where the user side of the stack has nothing to show. */
static void charge_kernel(const struct stack_reader *reader, struct stack stack,
			  struct charge *charge)
{
	for (uint32_t at = stack.depth; at-- > charge->kernel;) {
		if (code_role_is_shown(reader->roles[stack.frames[at]])) {
			charge->name = reader->functions[stack.frames[at]];
			charge->position = at;
			return;
		}
	}
	charge->kind = PLACE_ACTIVITY;
	charge->position = stack.depth - 1;
	if (charge->kernel < stack.depth)
		charge->name = plain(reader, "the kernel");
	else if (*name_of(reader, stack.frames[0]) == '[')
		charge->name = plain(reader, name_of(reader, stack.frames[0]));
	else
		charge->name = plain(reader, NAME_OF_PLUMBING);
}

static void charge_frame(const struct stack_reader *reader, struct stack stack, uint32_t at,
			 struct charge *charge)
{
	/* The C library only does what it is asked, even where the caller has no name. */
	if (at == NOWHERE || reader->roles[stack.frames[at]].owner == OWNER_LIBC) {
		if (charge_file(reader, stack, charge))
			return;
	}
	if (at == NOWHERE) {
		charge_kernel(reader, stack, charge);
		return;
	}
	charge->position = leave_closures(reader, stack, at);
	charge->name = reader->functions[stack.frames[charge->position]];
}

struct charge charge_running(const struct stack_reader *reader, uint32_t sample)
{
	struct stack stack = selection_stack(reader->selection, sample);
	struct charge charge = { sample, selection_tally(reader->selection, sample),
				 .blocking_call = NO_NAME, .kernel = find_kernel(reader, stack) };
	uint32_t at = find_owner(reader, stack, charge.kernel);

	if (at == NOWHERE || reader->roles[stack.frames[at]].owner < OWNER_DEPENDENCY) {
		charge.name =
			find_activity(reader, (struct stack){ stack.frames, charge.kernel }, 0);
		if (charge.name != NO_NAME) {
			charge.kind = PLACE_ACTIVITY;
			return charge;
		}
	}
	charge_frame(reader, stack, at, &charge);
	return charge;
}

/* Where the stack enters the C library for the last time, or else the kernel. */
static uint32_t find_libc_call(const struct stack_reader *reader, struct stack stack,
			       uint32_t kernel)
{
	uint32_t call = kernel;

	for (uint32_t at = kernel; at-- > 0;) {
		struct code_role role = reader->roles[stack.frames[at]];

		if (role.owner != OWNER_LIBC || role.plumbing)
			break;
		if (role.named)
			call = at;
	}
	return call;
}

static display_name_id name_blocking_call(const struct stack_reader *reader, struct stack stack,
					  uint32_t call, uint32_t kernel)
{
	const char *in_libc = call < kernel ? name_of(reader, stack.frames[call]) : NULL;
	display_name_id name = find_system_call(reader, stack, kernel);

	/* A tail call may have left only the C library's insides, which few would know. */
	if (in_libc && (name == NO_NAME || (*in_libc != '_' && strcmp(in_libc, "syscall") != 0)))
		return reader->functions[stack.frames[call]];

	if (name == NO_NAME)
		name = find_activity(reader, stack, kernel);
	return name == NO_NAME ? plain(reader, "the kernel") : name;
}

/* Only functions that are named for input lie between a server's loop and @at. */
static bool reads_next_request(const struct stack_reader *reader, struct stack stack, uint32_t at)
{
	while (at != NOWHERE &&
	       (reader->roles[stack.frames[at]].hints & (HINT_INPUT | HINT_REPLY)) == HINT_INPUT)
		at = find_caller(reader, stack, at);
	if (at == NOWHERE)
		return false;

	const char *name = name_of(reader, stack.frames[at]);

	/* A client reads its replies from main(). */
	return reader->roles[stack.frames[at]].hints & HINT_LOOP &&
	       strcmp(strrchr(name, ':') ? strrchr(name, ':') + 1 : name, "main") != 0;
}

static bool reads_pipe(const struct stack_reader *reader, struct stack stack, uint32_t kernel)
{
	for (uint32_t at = kernel; at < stack.depth; at++) {
		if (reader->roles[stack.frames[at]].hints & HINT_INPUT)
			return true;
	}
	return false;
}

static bool is_background_thread(const struct stack_reader *reader, uint32_t sample)
{
	const struct profile *profile = reader->selection->profile;
	label_set_id labels = profile_sample(profile, sample)->labels;
	const struct label *pid = profile_find_label(profile, labels, LABEL_PID);
	const struct label *tid = profile_find_label(profile, labels, LABEL_TID);

	return pid && tid && pid->number != tid->number;
}

/* docs/summary.md gives these rules in words. */
static enum wait_kind classify_wait(const struct stack_reader *reader, struct stack stack,
				    const struct charge *charge)
{
	struct code_role place = reader->roles[stack.frames[charge->position]];
	unsigned int all = 0, callee = 0, wrappers = 0;
	bool has_program = false, has_callee = false;

	for (uint32_t at = 0; at < charge->kernel; at++) {
		struct code_role role = reader->roles[stack.frames[at]];

		has_program |= role.owner >= OWNER_DEPENDENCY && !role.plumbing &&
			       (role.owner == OWNER_PROGRAM || role.script);
		if (at < charge->position || !code_role_is_shown(role))
			continue;
		all |= role.hints;
		if (at == charge->position)
			continue;
		if (role.owner >= place.owner)
			wrappers |= role.hints;
		if (!has_callee)
			callee = role.hints;
		has_callee = true;
	}
	if (all & HINT_IDLE)
		return WAIT_IDLE;
	if ((callee | wrappers) & HINT_LOCK)
		return WAIT_FOR_LOCK;
	if (find_activity(reader, stack, charge->position + 1) != NO_NAME)
		return WAIT_IN_WORK;

	bool in_outer_loop = place.hints & HINT_LOOP || charge->kind != PLACE_FUNCTION ||
			     find_caller(reader, stack, charge->position) == NOWHERE;
	bool has_nothing_to_do =
		callee & HINT_EVENT || reads_pipe(reader, stack, charge->kernel) ||
		(callee & HINT_SLEEP && is_background_thread(reader, charge->sample));

	if (!has_program || (in_outer_loop && has_nothing_to_do))
		return WAIT_IDLE;
	if (callee & (HINT_EVENT | HINT_INPUT) && !(all & HINT_REPLY) &&
	    reads_next_request(reader, stack, charge->position))
		return WAIT_IDLE;
	return WAIT_IN_WORK;
}

struct charge charge_waiting(const struct stack_reader *reader, uint32_t sample)
{
	struct stack stack = selection_stack(reader->selection, sample);
	struct charge charge = { sample, selection_tally(reader->selection, sample),
				 .kernel = find_kernel(reader, stack) };
	uint32_t call = find_libc_call(reader, stack, charge.kernel);
	uint32_t at = find_owner(reader, stack, call);

	/* Every wait of a program may pass through one function of its own. */
	while (at != NOWHERE && reader->roles[stack.frames[at]].hints & HINT_WAITS &&
	       !(reader->roles[stack.frames[at]].hints & HINT_IDLE)) {
		uint32_t caller = find_caller(reader, stack, at);

		if (caller == NOWHERE)
			break;
		at = caller;
	}
	charge_frame(reader, stack, at, &charge);
	charge.blocking_call = name_blocking_call(reader, stack, call, charge.kernel);
	charge.wait = classify_wait(reader, stack, &charge);
	return charge;
}

enum summary_layer charge_layer(const struct stack_reader *reader, const struct charge *charge)
{
	struct stack stack = selection_stack(reader->selection, charge->sample);

	if (charge->kernel < stack.depth)
		return LAYER_KERNEL;

	uint32_t at = stack.depth - 1;

	while (at && reader->roles[stack.frames[at]].inlined && at > charge->position &&
	       reader->roles[stack.frames[at]].owner != OWNER_PROGRAM)
		at--;
	if (reader->roles[stack.frames[at]].owner == OWNER_RUNTIME)
		return LAYER_RUNTIME;
	return reader->roles[stack.frames[at]].owner == OWNER_PROGRAM ? LAYER_PROGRAM :
									LAYER_LIBRARY;
}

/* The first function below the place that a reader would know as something that it calls. */
static display_name_id find_call(const struct stack_reader *reader, struct stack stack,
				 const struct charge *charge)
{
	enum code_owner owner = reader->roles[stack.frames[charge->position]].owner;
	display_name_id inlined = NO_NAME;

	/* An interpreter's own functions may lie between a script and the script that it calls. */
	for (uint32_t at = charge->position + 1;
	     reader->roles[stack.frames[charge->position]].script && at < charge->kernel; at++) {
		struct code_role role = reader->roles[stack.frames[at]];

		if (role.script && code_role_is_shown(role) && !role.anonymous &&
		    reader->functions[stack.frames[at]] != charge->name)
			return reader->functions[stack.frames[at]];
	}
	for (uint32_t at = charge->position + 1; at < charge->kernel; at++) {
		struct code_role role = reader->roles[stack.frames[at]];
		display_name_id function = reader->functions[stack.frames[at]];

		/* Library code that was inlined and calls nothing is the place's own. */
		if (!role.inlined && inlined != NO_NAME && role.owner < owner)
			return inlined;
		if (role.owner >= owner)
			inlined = NO_NAME;
		if (!code_role_is_shown(role) || role.anonymous || function == charge->name)
			continue;
		if (!role.inlined || role.owner >= owner)
			return function;
		if (inlined == NO_NAME)
			inlined = function;
	}
	return find_system_call(reader, stack, charge->kernel);
}

struct charge_detail charge_detail(const struct stack_reader *reader, const struct charge *charge)
{
	struct stack stack = selection_stack(reader->selection, charge->sample);
	uint32_t below = charge->position + 1;
	display_name_id activity = find_activity(reader, stack, below);
	struct charge_detail detail = { activity, activity, NO_NAME,
					.frame = stack.frames[charge->position] };

	if (activity != NO_NAME && charge->kind != PLACE_ACTIVITY)
		return detail;
	detail.call = find_call(reader, stack, charge);
	detail.leaf = detail.call;
	detail.in_kernel = charge->kernel < stack.depth;
	if (below > charge->kernel)
		return detail;

	frame_id last = stack.frames[charge->kernel - 1];
	struct code_role last_role = reader->roles[last];

	/* An interpreter without symbols is no news to the function that it interprets. */
	if (!last_role.named && !detail.in_kernel &&
	    !(last_role.owner == OWNER_RUNTIME && reader->roles[detail.frame].script))
		detail.unnamed_in = file_of(reader, last);
	for (uint32_t at = charge->kernel; at-- > below;) {
		struct code_role role = reader->roles[stack.frames[at]];

		if (!code_role_is_shown(role) || (role.inlined && role.owner != OWNER_PROGRAM))
			continue;
		/* The nearest named caller is told only where it is in the same file. */
		if (detail.unnamed_in == NO_NAME || charge->kind == PLACE_SUBTREE ||
		    file_of(reader, stack.frames[at]) == detail.unnamed_in)
			detail.leaf = reader->functions[stack.frames[at]];
		detail.leaf_is_program = role.owner == OWNER_PROGRAM;
		break;
	}
	if (detail.leaf == charge->name)
		detail.leaf = NO_NAME;
	return detail;
}
