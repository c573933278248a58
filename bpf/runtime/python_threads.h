/* Finds a thread's states: it has one in each interpreter that it has entered. */
#pragma once

#include "bpf/own_stack.h"
#include "bpf/runtime/python_cursor.h"
#include "bpf/thread_local.h"
#include ARCH_HEADER(thread_keys.h)

#define PYTHON_THREAD_STATE_BYTES 512
/* Of interpreters and thread states together. */
#define PYTHON_VISIT_LIMIT 512
#define PYTHON_LOWEST_POINTER 0x10000

static __always_inline bool python_points_to_thread(struct scratch *scratch, __u64 state)
{
	__u64 field = state + RUNTIME_LAYOUT(python, scratch)->thread_id;

	return state >= PYTHON_LOWEST_POINTER && scratch->thread.pthread &&
	       python_read_word(scratch, field) == scratch->thread.pthread;
}

VERIFIED_ONCE int python_try_key(struct scratch *scratch, __u32 index)
{
	if (!scratch)
		return false;

	struct python_cursor *cursor = RUNTIME_CURSOR(python, scratch);
	__u64 value = cursor->key_words[index % (2 * PYTHON_THREAD_KEYS)];

	if (!python_points_to_thread(scratch, value))
		return false;
	cursor->own_state = value;
	return true;
}

static long python_key_callback(__u32 index, struct loop *loop)
{
	return python_try_key(loop->scratch, index) ? 1 : 0;
}

static __always_inline bool python_search_keys(struct scratch *scratch, __u64 keys)
{
	struct python_cursor *cursor = RUNTIME_CURSOR(python, scratch);
	struct loop loop = { scratch };

	if (read_user(scratch, cursor->key_words, sizeof(cursor->key_words), keys))
		bpf_loop(2 * PYTHON_THREAD_KEYS, python_key_callback, &loop, 0);
	return cursor->own_state != 0;
}

/*
 * CPython keeps a thread's own state also while the thread has let go of the GIL. Under a pthread
 * key it is known by pointing back to its thread, which saves finding the key's number.
 */
static __always_inline void python_find_own_state(struct scratch *scratch)
{
	const struct tls_variable *variable = &RUNTIME_LAYOUT(python, scratch)->own_state;
	struct python_cursor *cursor = RUNTIME_CURSOR(python, scratch);
	__u64 thread = scratch->thread.pthread, *words = cursor->words;

	cursor->own_state = 0;
	if (variable->model != TLS_NONE) {
		__u64 state =
			read_thread_local(scratch, RUNTIME_STATE(python, scratch), variable, words);

		if (python_points_to_thread(scratch, state))
			cursor->own_state = state;
	} else if (!python_search_keys(scratch, thread + GLIBC_THREAD_KEYS) &&
		   read_user_word(scratch, thread + MUSL_THREAD_KEYS, words) &&
		   *words >= PYTHON_LOWEST_POINTER) {
		python_search_keys(scratch, *words);
	}
}

static __always_inline void python_begin_states(struct scratch *scratch)
{
	struct python_cursor *cursor = RUNTIME_CURSOR(python, scratch);
	__u64 *newest = &cursor->words[0], *oldest = &cursor->words[1];

	python_find_own_state(scratch);
	read_user(scratch, cursor->words, 2 * sizeof(__u64),
		  RUNTIME_STATE(python, scratch)->file_address +
			  RUNTIME_LAYOUT(python, scratch)->interpreters);
	cursor->has_subinterpreters = *newest != *oldest;
	cursor->visits_left = cursor->has_subinterpreters ? PYTHON_VISIT_LIMIT : 0;
	cursor->next_interpreter = *newest;
	cursor->candidate = cursor->thread_state = 0;
	cursor->own_state_is_taken = !cursor->own_state;
}

/* Before 3.13 any thread may run a subinterpreter's one state, whose thread id then misleads. */
static __always_inline bool python_runs_here(struct scratch *scratch, __u64 state)
{
	const struct python_layout *layout = RUNTIME_LAYOUT(python, scratch);
	__u64 *c_frame = RUNTIME_CURSOR(python, scratch)->words;

	if (layout->linkage == PYTHON_ENTRY_FRAMES)
		return python_points_to_thread(scratch, state);
	return read_user_word(scratch, state + layout->thread_c_frame, c_frame) &&
	       *c_frame - state >= PYTHON_THREAD_STATE_BYTES && is_on_own_stack(scratch, *c_frame);
}

/* Takes one step through the lists of interpreters and of their states, newest first. */
static __always_inline void python_visit(struct scratch *scratch)
{
	const struct python_layout *layout = RUNTIME_LAYOUT(python, scratch);
	struct python_cursor *cursor = RUNTIME_CURSOR(python, scratch);
	__u64 state = cursor->candidate, *words = cursor->words;

	if (!state) {
		cursor->interpreter = cursor->next_interpreter;
		if (!cursor->interpreter) {
			cursor->visits_left = 0;
			return;
		}
		read_user_word(scratch, cursor->interpreter + layout->interpreter_next,
			       &cursor->next_interpreter);
		read_user_word(scratch, cursor->interpreter + layout->interpreter_threads,
			       &cursor->candidate);
		return;
	}
	read_user(scratch, words, sizeof(cursor->words), state);

	/* Another thread may be changing the list. */
	bool is_listed = words[PYTHON_THREAD_INTERPRETER / sizeof(*words)] == cursor->interpreter;

	cursor->candidate = is_listed ? words[PYTHON_THREAD_NEXT / sizeof(*words)] : 0;
	if (is_listed && state != cursor->own_state && python_runs_here(scratch, state))
		cursor->thread_state = state;
}

/* Takes a step towards the next @thread_state outwards. Returns false if there is none. */
static __always_inline bool python_seek_state(struct scratch *scratch)
{
	struct python_cursor *cursor = RUNTIME_CURSOR(python, scratch);

	if (!cursor->own_state_is_taken &&
	    (!cursor->visits_left || RUNTIME_LAYOUT(python, scratch)->own_state_is_innermost)) {
		cursor->own_state_is_taken = true;
		cursor->thread_state = cursor->own_state;
		return true;
	}
	if (!cursor->visits_left)
		return false;
	cursor->visits_left--;
	python_visit(scratch);
	return true;
}
