/* Finds which interpreter the current thread runs, if any, and adds its frames to the walk. */
#pragma once

#include "bpf/arch/registers.h"
#include "bpf/python.h"
#include "bpf/stack_copy.h"
#include "bpf/walk.h"

/* How long the result of a search through a process's mappings is trusted. */
#define SEARCH_LIFE_JIFFIES 256
/* Of mappings and the gaps between them. The first bounds the time in an interrupt. */
#define SEARCH_LIMIT 4096
#define FOREIGN_SEARCH_LIMIT (1 << 17)

/* A quick test, which needs no knowledge of the process's files. It may say yes in error. */
static __always_inline bool may_run_interpreter(struct scratch *scratch)
{
	return python_may_run(scratch);
}

static __always_inline void walk_interpreter(struct scratch *scratch)
{
	if (scratch->runtime.runtime.kind == RUNTIME_python)
		python_walk(scratch);
}

/* This also announces the files, so that user space comes to look at them. */
VERIFIED_ONCE int search_runtime_step(struct scratch *scratch)
{
	if (!scratch)
		return 1;
	if (locate_code(scratch, scratch->runtime.search_address) == LOCATE_FOUND)
		notice_runtime(scratch);
	scratch->runtime.search_address = scratch->vmas.end;
	return scratch->runtime.source || scratch->vmas.end == LAST_ADDRESS;
}
DEFINE_LOOP(search_runtime_step)

/* Comes before walk_runtime(). */
static __always_inline void runtime_set_thread(struct runtime_scratch *runtime,
					       struct task_struct *task)
{
	__u64 started = task->group_leader->start_boottime;

	runtime->thread_pointer = thread_pointer(task);
	runtime->program_key = hash_mix(hash_mix(started, task->tgid), task->self_exec_id);
}

static __always_inline struct cached_search *search_slot(struct runtime_scratch *runtime, __u64 key)
{
	return &runtime->searches[key >> (64 - SEARCH_CACHE_BITS)];
}

static __always_inline bool recall_search(struct runtime_scratch *runtime, __u64 key, __u32 now)
{
	const struct cached_search *cached = search_slot(runtime, key);

	if (cached->key != key || (__s32)(now - cached->last_jiffy) > 0)
		return false;
	runtime->source = cached->source;
	return true;
}

/* For a walk that may have stopped short of the interpreter's native frames. */
static __always_inline void search_runtime(struct scratch *scratch)
{
	struct runtime_scratch *runtime = &scratch->runtime;
	__u64 process = hash_mix(runtime->program_key, control.runtime_changes);
	__u64 thread = hash_mix(process, runtime->thread_pointer);
	__u32 now = bpf_jiffies64();

	if (recall_search(runtime, process, now) || recall_search(runtime, thread, now))
		return;
	if (!may_run_interpreter(scratch)) {
		if (!runtime->foreign.missing_end)
			*search_slot(runtime, thread) = (struct cached_search){ thread, 0, now };
		return;
	}
	runtime->search_address = 0;
	search_runtime_step_loop(scratch,
				 is_foreign(runtime) ? FOREIGN_SEARCH_LIMIT : SEARCH_LIMIT);
	*search_slot(runtime, process) =
		(struct cached_search){ process, runtime->source, now + SEARCH_LIFE_JIFFIES };
}

/* After the native walk, fills @scratch->runtime.stack. */
VERIFIED_ONCE int walk_runtime(struct scratch *scratch)
{
	if (!scratch)
		return 0;

	struct runtime_scratch *runtime = &scratch->runtime;

	runtime->stack.depth = 0;
	if (!runtime->source)
		search_runtime(scratch);

	const struct runtime *found = runtime->source ? array_at(&runtimes, runtime->source) : NULL;

	if (!found)
		return 0;
	runtime->runtime = *found;
	runtime->process_key = hash_mix(runtime->program_key, control.drains);
	runtime->stack.loop_frame = (__u64)FRAME_FILE << FRAME_TAG_SHIFT |
				    (__u64)runtime->source << 32 | found->loop_offset;
	runtime->stack.loop_size = found->loop_size;
	walk_interpreter(scratch);
	return 0;
}

VERIFIED_ONCE int weave_frame_step(struct scratch *scratch)
{
	return !scratch || !weave_step(&scratch->runtime.weave, &scratch->runtime.stack,
				       scratch->runtime.natives, scratch->walk.frames);
}
DEFINE_LOOP(weave_frame_step)

/* Moves the interpreter's frames into the walk. */
VERIFIED_ONCE int weave_frames(struct scratch *scratch)
{
	if (!scratch)
		return 0;

	struct runtime_scratch *runtime = &scratch->runtime;
	__u64 depth = scratch->walk.depth;

	OPAQUE(depth);
	if (depth > MAX_USER_FRAMES)
		return 0;
	bpf_probe_read_kernel(runtime->natives, depth * sizeof(__u64), scratch->walk.frames);
	runtime->weave = (struct weave){ .native_depth = depth,
					 .may_be_short = walk_may_be_short(&scratch->walk.state,
									   scratch->key.ending) };
	weave_frame_step_loop(scratch, 3 * MAX_USER_FRAMES);
	scratch->walk.depth = runtime->weave.depth;
	scratch->key.ending = weave_ending(&runtime->weave, scratch->key.ending);
	return 0;
}
