/*
 * Walks the control frames of the current Ruby fiber, which are an array. A frame that was called
 * from C ends a run of rb_vm_exec(), which has no anchor.
 */
#pragma once

#include "bpf/frame_cache.h"
#include "bpf/runtime/frame_window.h"
#include "bpf/runtime/ruby_code.h"
#include "bpf/thread_local.h"
#include ARCH_HEADER(ruby_jit.h)

#define RUBY_MOST_NESTED_BLOCKS 64
#define RUBY_LEAST_FRAME_BYTES 48

/* Whether the word at @slot is where a call from the interpreter to JIT code returns. */
VERIFIED_ONCE int ruby_holds_return(struct scratch *scratch, __u64 slot)
{
	if (!scratch || !read_window(scratch, slot))
		return false;

	const struct ruby_layout *layout = RUNTIME_LAYOUT(ruby, scratch);
	__u64 address = unwind_plain_address(&scratch->cursor.state, scratch->window.value);

	return address - RUNTIME_STATE(ruby, scratch)->file_address - layout->code_start <
		       layout->code_size &&
	       ruby_jit_follows_call(ruby_read_word(scratch, address - sizeof(__u64)));
}

/* JIT code adds no frame, since the control frames tell what it runs. */
VERIFIED_ONCE int ruby_step(struct scratch *scratch)
{
	if (!scratch || frame_tag(scratch->cursor.frame) != FRAME_JIT)
		return WALK_DECLINED;
	if (ruby_jit_leave_edge(scratch))
		return WALK_GOES_ON;

	__u64 slot = ruby_jit_first_slot(&scratch->cursor.state);

	for (int i = 0; i < RUBY_JIT_MOST_WORDS; i++, slot += sizeof(__u64)) {
		if (ruby_holds_return(scratch, slot))
			return ruby_jit_return(&scratch->cursor.state, slot, read_stack, scratch);
	}
	return WALK_DECLINED;
}

/* The flag is the process's, so it counts only for the thread that has the VM's lock. */
static __always_inline bool ruby_is_collecting(struct scratch *scratch)
{
	const struct ruby_layout *layout = RUNTIME_LAYOUT(ruby, scratch);
	const struct ruby_cursor *cursor = RUNTIME_CURSOR(ruby, scratch);
	__u64 heap = layout->vm_heap ? ruby_read_word(scratch, cursor->vm + layout->vm_heap) : 0;

	return heap &&
	       ruby_read_word(scratch, heap + layout->heap_flags) >> layout->collecting_bit % 8 &
		       1 &&
	       ruby_read_word(scratch, cursor->ractor + layout->ractor_running_thread) ==
		       cursor->context.thread;
}

VERIFIED_ONCE int ruby_begin(struct scratch *scratch)
{
	if (!scratch)
		return false;

	struct ruby_cursor *cursor = RUNTIME_CURSOR(ruby, scratch);
	__u64 context = read_thread_local(scratch, RUNTIME_STATE(ruby, scratch),
					  &RUNTIME_LAYOUT(ruby, scratch)->context, cursor->words);

	if (!context || !read_user(scratch, &cursor->context, sizeof(cursor->context), context) ||
	    !cursor->context.stack)
		return false;
	read_user(scratch, cursor->words, 2 * sizeof(__u64),
		  cursor->context.thread + RUBY_THREAD_RACTOR);
	cursor->ractor = cursor->words[0];
	cursor->vm = cursor->words[1];
	cursor->was_run = false;
	cursor->next_frame = RUBY_FRAMES_BYTES;
	if (ruby_is_collecting(scratch))
		runtime_push(scratch, code_frame(scratch, ruby_collector_hash(scratch),
						 CODE_POSITION_UNKNOWN));
	return true;
}

static __always_inline bool ruby_read_environment(struct scratch *scratch, __u64 address)
{
	struct ruby_environment *environment = &RUNTIME_CURSOR(ruby, scratch)->environment;
	const struct ruby_environment *read = read_frame(
		scratch, address - offsetof(struct ruby_environment, flags), sizeof(*read));

	environment->method = 0;
	if (read)
		*environment = *read;
	return read != NULL;
}

/* Moves from a block's environment to that around it. Returns whether it was the outermost. */
VERIFIED_ONCE int ruby_leave_block(struct scratch *scratch)
{
	if (!scratch)
		return true;

	struct ruby_cursor *cursor = RUNTIME_CURSOR(ruby, scratch);
	const struct ruby_environment *environment = &cursor->environment;

	cursor->is_evaluated |= (environment->flags & RUBY_FRAME_TYPE_MASK) == RUBY_FRAME_EVAL;
	return !ruby_read_environment(scratch, environment->outer & ~3ULL) ||
	       environment->flags & RUBY_FRAME_LOCAL;
}
DEFINE_LOOP(ruby_leave_block)

/* Sets the cursor's @owner and @definition, from the outermost environment. */
VERIFIED_ONCE int ruby_read_method(struct scratch *scratch)
{
	if (!scratch)
		return 0;

	struct ruby_cursor *cursor = RUNTIME_CURSOR(ruby, scratch);
	__u64 flags = ruby_read_object(scratch, cursor->environment.method);

	cursor->owner = cursor->definition.id = cursor->definition.serial = 0;
	/* These take its place once a regular expression has matched. */
	if ((flags & RUBY_INTERNAL_TYPE_MASK) == RUBY_SPECIAL_VARIABLES)
		flags = ruby_read_object(scratch, cursor->words[1]);
	if ((flags & RUBY_INTERNAL_TYPE_MASK) == RUBY_METHOD &&
	    read_user(scratch, &cursor->definition, sizeof(cursor->definition),
		      cursor->words[RUBY_METHOD_DEFINITION / sizeof(__u64)] + RUBY_DEFINITION_ID))
		cursor->owner = cursor->words[RUBY_METHOD_OWNER / sizeof(__u64)];
	return 0;
}

/* Reads what the frame at hand runs. Returns false if that is not what it should be. */
VERIFIED_ONCE int ruby_read_code(struct scratch *scratch, int is_native)
{
	if (!scratch)
		return false;

	struct ruby_cursor *cursor = RUNTIME_CURSOR(ruby, scratch);

	if (is_native) {
		cursor->body = (struct ruby_body){};
		return cursor->owner != 0;
	}
	return (ruby_read_object(scratch, cursor->frame.iseq) & RUBY_INTERNAL_TYPE_MASK) ==
		       RUBY_ISEQ &&
	       read_user(scratch, &cursor->body, sizeof(cursor->body),
			 cursor->words[RUBY_ISEQ_BODY / sizeof(__u64)]);
}

/* A frame has the address after its instruction. JIT code sets that only before a call. */
static __always_inline __u32 ruby_position(const struct ruby_cursor *cursor)
{
	__u64 position = (cursor->frame.instruction - cursor->body.instructions) / sizeof(__u64);

	return position <= cursor->body.instruction_count ? position : CODE_POSITION_UNKNOWN;
}

/* Backtraces leave out blocks that are written in C, and frames that stand for no call. */
static __always_inline bool ruby_is_shown(const struct ruby_cursor *cursor)
{
	__u32 flags = cursor->environment.flags, type = flags & RUBY_FRAME_TYPE_MASK;

	if (flags & RUBY_FRAME_NATIVE)
		return type == RUBY_FRAME_C_FUNCTION;
	return type != RUBY_FRAME_DUMMY && (type != RUBY_FRAME_TOP || cursor->frame.instruction);
}

/* Reads the next frame and its environment. */
VERIFIED_ONCE int ruby_read_frame(struct scratch *scratch)
{
	if (!scratch)
		return false;

	struct ruby_cursor *cursor = RUNTIME_CURSOR(ruby, scratch);
	struct ruby_context *context = &cursor->context;
	__u64 address = context->frame, frame_size = RUNTIME_LAYOUT(ruby, scratch)->frame_size;
	__u64 left = context->stack + context->stack_words * sizeof(__u64) - address;

	if (address < context->stack || (__s64)left < (__s64)frame_size)
		return false;
	if (cursor->next_frame + frame_size > RUBY_FRAMES_BYTES) {
		__u64 size = left < RUBY_FRAMES_BYTES ? left : RUBY_FRAMES_BYTES;
		const void *from = locate_user(scratch, address, size);

		OPAQUE(size);
		if (size > RUBY_FRAMES_BYTES || !read_located(scratch, cursor->frames, size, from))
			return false;
		cursor->next_frame = 0;
	}
	cursor->frame = *(struct ruby_frame *)&cursor
				 ->frames[cursor->next_frame % RUBY_FRAMES_BYTES / sizeof(__u64)];
	cursor->next_frame += frame_size;
	context->frame += frame_size;
	return ruby_read_environment(scratch, cursor->frame.environment);
}

/*
 * A method keeps its instructions and those of its blocks, so their addresses tell the rest. The
 * instruction's is not enough: until JIT code makes a call, it is that of the slot's last frame.
 */
static __always_inline __u64 ruby_frame_key(struct scratch *scratch)
{
	const struct ruby_cursor *cursor = RUNTIME_CURSOR(ruby, scratch);

	if (!cursor->owner || cursor->is_evaluated)
		return 0;

	__u64 key = hash_mix(hash_mix(scratch->thread.drain_key, cursor->owner),
			     cursor->frame.instruction);

	key = hash_mix(key, cursor->frame.iseq);
	return hash_mix(hash_mix(key, cursor->definition.serial), cursor->definition.id);
}

static __always_inline __u64 ruby_name_frame(struct scratch *scratch, bool is_native)
{
	struct ruby_cursor *cursor = RUNTIME_CURSOR(ruby, scratch);

	ruby_read_method(scratch);
	cursor->frame_key = ruby_frame_key(scratch);

	__u32 place = cursor->context.frame / RUBY_LEAST_FRAME_BYTES;
	__u64 frame = cursor->frame_key ? frame_cache_find(scratch, place, cursor->frame_key) : 0;

	if (frame)
		return frame;

	__u64 hash = ruby_read_code(scratch, is_native) ? ruby_code_hash(scratch) : 0;

	frame = code_frame(scratch, hash, ruby_position(cursor));
	if (hash && cursor->frame_key && !misses_memory(scratch))
		shared_cache_store(cursor->frame_key, frame);
	return frame;
}

/* Adds the frame at hand. Returns false if there is no room. */
static __always_inline bool ruby_take_frame(struct scratch *scratch)
{
	struct ruby_cursor *cursor = RUNTIME_CURSOR(ruby, scratch);
	__u32 flags = cursor->environment.flags;

	cursor->is_evaluated = false;
	if (!(flags & RUBY_FRAME_LOCAL))
		ruby_leave_block_loop(scratch, RUBY_MOST_NESTED_BLOCKS);
	if (!runtime_push(scratch, ruby_name_frame(scratch, flags & RUBY_FRAME_NATIVE)))
		return false;
	if ((flags & (RUBY_FRAME_FINISH | RUBY_FRAME_NATIVE)) == RUBY_FRAME_FINISH) {
		runtime_end_run(scratch, ANCHOR_NEXT_LOOP);
		cursor->was_run = true;
	}
	return true;
}

VERIFIED_ONCE int ruby_next(struct scratch *scratch)
{
	if (!scratch)
		return false;

	struct ruby_cursor *cursor = RUNTIME_CURSOR(ruby, scratch);

	if (ruby_read_frame(scratch) && (!ruby_is_shown(cursor) || ruby_take_frame(scratch)))
		return true;
	runtime_end_runs(scratch, cursor->was_run);
	return false;
}

static const struct runtime_steps ruby_steps = { .step = ruby_step,
						 .begin = ruby_begin,
						 .next = ruby_next };
