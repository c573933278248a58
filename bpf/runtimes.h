/* Calls the steps of the runtimes in bpf/runtime/table.h, and places the frames that they add. */
#pragma once

#include "bpf/runtime/steps.h"

/* Made from the table. */
#include <runtime_steps.h>

/* Frames that are not shown take steps too. */
#define RUNTIME_STEP_LIMIT (4 * MAX_USER_FRAMES)
/* Each part counts the frames, and is asked at each native one. Then its own are taken. */
#define WEAVE_STEP_LIMIT ((2 * MAX_RUNTIME_PARTS + 2) * MAX_USER_FRAMES)

#define CHECK_SIZES(name, room, ...)                                           \
	_Static_assert(sizeof(struct name##_layout) <= RUNTIME_LAYOUT_BYTES && \
			       sizeof(struct name##_cursor) <= (room),         \
		       "room for " #name);
FOR_EACH_RUNTIME(CHECK_SIZES)

/* Takes the place of the functions of runtimes that are not loaded. See capture/runtime_calls.h. */
VERIFIED_ONCE int unloaded_step(void)
{
	return 0;
}

/* The compiler resolves the pointers, and the verifier skips a runtime that is not loaded. */
static __always_inline bool enter_runtime(struct scratch *scratch, enum runtime_kind kind,
					  __u32 among)
{
	if (!(settings.runtimes & 1U << kind) || !(among & 1U << kind))
		return false;
	scratch->cursor.runtime = kind;
	return true;
}

/* For a @frame in @scratch->range, which is a file's. */
static __always_inline bool is_claimed_by_runtime(struct scratch *scratch, __u64 frame)
{
#define TRY_CLAIM(name, ...)                                                   \
	if (name##_steps.claims && settings.runtimes & 1U << RUNTIME_##name && \
	    scratch->range_runtime & 1U << RUNTIME_##name)                     \
		return name##_steps.claims(scratch, frame);
	FOR_EACH_RUNTIME(TRY_CLAIM)
	return false;
}

static __always_inline enum walk_phase step_by_runtime(struct scratch *scratch)
{
	enum walk_ending ending;

#define TRY_STEP(name, ...)                                                          \
	if (name##_steps.step &&                                                     \
	    enter_runtime(scratch, RUNTIME_##name, scratch->cursor.runtimes_left) && \
	    (ending = name##_steps.step(scratch)) != WALK_DECLINED)                  \
		return after_step(scratch, ending);
	FOR_EACH_RUNTIME(TRY_STEP)
	return PHASE_STEP_BY_RULE;
}

static __always_inline enum walk_phase resume_by_runtime(struct scratch *scratch)
{
#define TRY_RESUME(name, ...)                                                        \
	if (name##_steps.resume &&                                                   \
	    enter_runtime(scratch, RUNTIME_##name, scratch->cursor.runtimes_left) && \
	    name##_steps.resume(scratch))                                            \
		return note_resumption(scratch);
	FOR_EACH_RUNTIME(TRY_RESUME)
	return PHASE_CHOOSE_RUNTIME;
}

static __always_inline enum walk_phase begin_runtime(struct scratch *scratch)
{
#define TRY_BEGIN(name, ...)                                                       \
	if (name##_steps.begin &&                                                  \
	    enter_runtime(scratch, RUNTIME_##name, 1U << scratch->cursor.runtime)) \
		return name##_steps.begin(scratch) ? PHASE_RUNTIME_FRAME : PHASE_CHOOSE_RUNTIME;
	FOR_EACH_RUNTIME(TRY_BEGIN)
	return PHASE_CHOOSE_RUNTIME;
}

static __always_inline enum walk_phase take_runtime_frame(struct scratch *scratch)
{
	if (!scratch->cursor.steps_left--)
		return PHASE_CHOOSE_RUNTIME;
#define TRY_NEXT(name, ...)                                                        \
	if (name##_steps.next &&                                                   \
	    enter_runtime(scratch, RUNTIME_##name, 1U << scratch->cursor.runtime)) \
		return name##_steps.next(scratch) ? PHASE_RUNTIME_FRAME : PHASE_CHOOSE_RUNTIME;
	FOR_EACH_RUNTIME(TRY_NEXT)
	return PHASE_CHOOSE_RUNTIME;
}

/* Makes a part of the frames that the last runtime added, if it added any. */
static __always_inline void end_runtime_part(struct scratch *scratch)
{
	struct runtime_stack *stack = &scratch->runtime.stack;
	__u32 count = stack->part_count;
	__u32 first = count ? stack->parts[(count - 1) % MAX_RUNTIME_PARTS].end : 0;
	__u64 kind = scratch->cursor.runtime;

	runtime_end_run(scratch, 0);
	OPAQUE(kind);
	if (stack->depth == first || kind >= RUNTIME_KINDS)
		return;

	const struct runtime_state *state = &scratch->runtime.states[kind];

	stack->parts[stack->part_count++ % MAX_RUNTIME_PARTS] = (struct runtime_part){
		runtime_loop_frame(state),
		state->file.loop_size,
		first,
		stack->depth,
		state->file.inner_loop_offset - state->file.loop_offset,
		state->file.inner_loop_size,
	};
}

/* Goes on to the next runtime that may have frames off the stack. */
VERIFIED_ONCE int choose_runtime(struct scratch *scratch)
{
	if (!scratch || !settings.runtimes)
		return PHASE_DONE;

	struct walk_cursor *cursor = &scratch->cursor;

	end_runtime_part(scratch);
	if (scratch->runtime.stack.part_count == MAX_RUNTIME_PARTS)
		return PHASE_FINISH;
	for (__u32 kind = 0; kind < RUNTIME_KINDS; kind++) {
		if (cursor->runtimes_left & 1U << kind) {
			cursor->runtimes_left &= ~(1U << kind);
			cursor->runtime = kind;
			cursor->steps_left = RUNTIME_STEP_LIMIT;
			return PHASE_BEGIN_RUNTIME;
		}
	}
	return PHASE_FINISH;
}

static __always_inline int weave_turn(struct scratch *scratch)
{
	struct runtime_scratch *runtime = &scratch->runtime;

	return !weave_step(&runtime->weave, &runtime->stack, runtime->natives,
			   scratch->walk.frames);
}
DEFINE_LOOP(weave_turn)

/* It reads none of the process's memory, so all of it is one turn of the walk. */
VERIFIED_ONCE int weave_frames(struct scratch *scratch)
{
	if (!scratch || !settings.runtimes)
		return PHASE_DONE;

	struct runtime_scratch *runtime = &scratch->runtime;
	__u64 depth = scratch->walk.depth;

	OPAQUE(depth);
	if (!depth || depth > MAX_USER_FRAMES)
		return PHASE_DONE;
	bpf_probe_read_kernel(runtime->natives, depth * sizeof(__u64), scratch->walk.frames);
	/* From an initializer, clang would clear it byte by byte. */
	__builtin_memset(&runtime->weave, 0, sizeof(runtime->weave));
	runtime->weave.native_depth = depth;
	runtime->weave.may_be_short =
		walk_may_be_short(&scratch->cursor.state, scratch->walk.ending);
	weave_turn_loop(scratch, WEAVE_STEP_LIMIT);
	scratch->walk.depth = runtime->weave.depth;
	scratch->key.ending = weave_ending(&runtime->weave, scratch->walk.ending);
	return PHASE_DONE;
}
