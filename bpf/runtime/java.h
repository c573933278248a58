/*
 * Steps through HotSpot's frames: interpreted, compiled, and those of stubs. All that a name needs
 * is read while the frame is on the stack, where its method can be neither unloaded nor freed.
 */
#pragma once

#include "bpf/runtime/java_blob.h"
#include "bpf/runtime/java_method.h"
#include ARCH_HEADER(java_frames.h)
#include ARCH_HEADER(thread_keys.h)

#define JAVA_LOWEST_POINTER 0x10000

/* Whether the interpreter was interrupted in the frame that was read. Updates its position. */
static __always_inline bool java_runs_bytecode(struct scratch *scratch)
{
	__u64 bytecode = java_live_bytecode(scratch);
	__u32 position = java_position_of(scratch, bytecode);

	if (!bytecode || position == CODE_POSITION_UNKNOWN)
		return false;
	JAVA_CURSOR(scratch)->position = position;
	return true;
}

static __always_inline int java_step_interpreted(struct scratch *scratch)
{
	struct java_cursor *java = JAVA_CURSOR(scratch);
	bool has_method = java_read_interpreted(scratch);
	int ending = WALK_DECLINED;

	if (!scratch->cursor.state.after_call && !(has_method && java_runs_bytecode(scratch))) {
		ending = java_leave_unfinished(scratch);
		java->position = CODE_POSITION_START;
		has_method = ending == WALK_DECLINED ? java_read_interpreted(scratch) :
						       java_read_body(scratch);
	}
	java->code_hash = 0;
	if (has_method)
		java_name_method(scratch);
	if (java->code_hash || ending == WALK_DECLINED)
		walk_push(scratch, code_frame(scratch, java->code_hash, java->position));
	return ending == WALK_DECLINED || ending == JAVA_HALF_BUILT ?
		       java_leave_interpreted(scratch) :
		       ending;
}

VERIFIED_ONCE int java_push_chain(struct scratch *scratch)
{
	if (!scratch)
		return 0;

	struct java_cursor *java = JAVA_CURSOR(scratch);
	__u64 frame = code_chain_frame(scratch, java->links);

	if (frame && java->frame_key && !misses_memory(scratch)) {
		shared_cache_store(java->frame_key, frame);
		shared_cache_store(shared_cache_neighbour(java->frame_key, 1), ~java->frame_size);
	}
	return walk_push(scratch, frame ?: code_frame(scratch, 0, 0));
}

/* A compiled frame that is not in the cache takes a turn for each method that is inlined there. */
static __always_inline int java_take_scope(struct scratch *scratch)
{
	struct java_cursor *java = JAVA_CURSOR(scratch);

	if (java->scope)
		java_read_scope(scratch);
	java->code_hash = 0;
	if (!java_read_body(scratch) || !java_name_method(scratch))
		java->frame_key = 0;
	code_set_link(scratch, java->links++, java->code_hash, java->position);
	if (java->scope && java->links <= MAX_CHAIN_LINKS)
		return WALK_GOES_ON;
	java->scope = 0;
	java_push_chain(scratch);
	return java_leave_compiled(scratch);
}

/* Adds the compiled frame if the cache has it. No two compilations in a process have one id. */
VERIFIED_ONCE int java_push_known(struct scratch *scratch)
{
	if (!scratch)
		return false;

	struct java_cursor *java = JAVA_CURSOR(scratch);

	__u64 id = java_peek(scratch, java->blob + JAVA_LAYOUT(scratch)->nmethod_compile_id,
			     sizeof(__u32));

	java->frame_key = hash_mix(hash_mix(scratch->thread.program_key + code_epoch(), java->pc),
				   (java->pc - java->blob) << 33 | id << 1 |
					   scratch->cursor.state.after_call);

	__u32 place = JAVA_SP(scratch) / JAVA_LEAST_FRAME_BYTES * 2;
	__u64 frame = frame_cache_find(scratch, place, java->frame_key);
	__u64 size =
		frame_cache_find(scratch, place + 1, shared_cache_neighbour(java->frame_key, 1));

	if (!frame || !size)
		return false;
	java->frame_size = ~size;
	return walk_push(scratch, frame);
}

static __always_inline int java_step_stub(struct scratch *scratch)
{
	struct java_cursor *java = JAVA_CURSOR(scratch);

	/* The interpreter was still being generated when its size was read. */
	if (java->interpreter - java->blob < JAVA_BLOB(__u32, scratch, blob_size)) {
		java->process_key = 0;
		return WALK_BAD_FRAME;
	}
	if (java_is_return_barrier(scratch)) {
		java_push_stub(scratch, JAVA_CODE_FROZEN);
		java->search_start = unwind_stack_pointer(&scratch->cursor.state);
		return JAVA_SEARCH;
	}

	int ending = java_leave_stub(scratch);

	if (ending != JAVA_CALL_STUB)
		java_push_stub(scratch, JAVA_CODE_STUB);
	return ending;
}

static __always_inline int java_take_frame(struct scratch *scratch)
{
	struct java_cursor *java = JAVA_CURSOR(scratch);

	if (!java->scope) {
		java->pc = scratch->cursor.state.ip;
		if (java->pc == java->call_stub_return)
			return JAVA_CALL_STUB;
		if (java_in_interpreter(java, java->pc))
			return java_step_interpreted(scratch);
		if (!java_find_blob(scratch))
			return WALK_DECLINED;
		/* A known frame that has made a call needs nothing else of its blob. */
		if (scratch->cursor.state.after_call && java_push_known(scratch))
			return java_leave_compiled(scratch);
		if (!java_read_header(scratch))
			return WALK_DECLINED;
		if (!java_is_nmethod(scratch))
			return java_step_stub(scratch);
		if (scratch->cursor.state.after_call)
			java_undo_deoptimization(scratch);
		if (java_push_known(scratch))
			return java_leave_compiled(scratch);
		java->links = 0;
		java->method = JAVA_BLOB(__u64, scratch, nmethod_method);
		java->scope = java_find_scope(scratch);
		java->position =
			java_in_prologue(scratch) ? CODE_POSITION_START : CODE_POSITION_UNKNOWN;
	}
	return java_take_scope(scratch);
}

VERIFIED_ONCE int java_step(struct scratch *scratch)
{
	if (!scratch || frame_tag(scratch->cursor.frame) != FRAME_JIT || !java_prepare(scratch))
		return WALK_DECLINED;

	int ending = java_take_frame(scratch);

	if (ending == JAVA_CALL_STUB)
		return java_leave_call_stub(scratch);
	return ending == JAVA_SEARCH ? java_search_return(scratch) : ending;
}

/* Whether the value of a pthread key is the Thread whose stack is being walked. */
VERIFIED_ONCE int java_try_key(struct scratch *scratch, __u32 index)
{
	if (!scratch)
		return false;

	const struct java_layout *layout = JAVA_LAYOUT(scratch);
	__u64 thread = JAVA_CURSOR(scratch)->key_words[index % (2 * JAVA_THREAD_KEYS)];

	if (thread < JAVA_LOWEST_POINTER)
		return false;

	__u64 used = java_word(scratch, thread + layout->thread_stack_top) -
		     unwind_stack_pointer(&scratch->cursor.state);

	if (used >> 32 || used >= java_word(scratch, thread + layout->thread_stack_size))
		return false;
	JAVA_CURSOR(scratch)->table = thread;
	return true;
}

static long java_key_callback(__u32 index, struct loop *loop)
{
	return java_try_key(loop->scratch, index) ? 1 : 0;
}

/* HotSpot keeps each Thread under a pthread key. It is left in the cursor's @table. */
static __always_inline bool java_search_keys(struct scratch *scratch, __u64 keys)
{
	struct java_cursor *java = JAVA_CURSOR(scratch);
	struct loop loop = { scratch };

	java->table = 0;
	if (read_user(scratch, java->key_words, sizeof(java->key_words), keys))
		bpf_loop(2 * JAVA_THREAD_KEYS, java_key_callback, &loop, 0);
	return java->table != 0;
}

/*
 * Before Java code calls out, it notes its last frame in the thread's anchor. A call back into Java
 * moves that anchor to a wrapper on the stack.
 */
VERIFIED_ONCE int java_resume(struct scratch *scratch)
{
	if (!scratch || !java_prepare(scratch))
		return false;

	const struct java_layout *layout = JAVA_LAYOUT(scratch);
	struct java_cursor *java = JAVA_CURSOR(scratch);
	__u64 keys = scratch->thread.pthread;

	if (java->call_stub_frame)
		java->table = java_call_wrapper(scratch) + layout->wrapper_anchor;
	else if (java_search_keys(scratch, keys + GLIBC_THREAD_KEYS) ||
		 java_search_keys(scratch, java_word(scratch, keys + MUSL_THREAD_KEYS)))
		java->table += layout->thread_anchor;
	else
		return false;
	return java_enter_anchor(scratch, java->table);
}

static const struct runtime_steps java_steps = { .step = java_step, .resume = java_resume };
