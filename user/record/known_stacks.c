#include "record/known_stacks.h"

#include "base/containers.h"

struct finished_walk {
	/* The copy's id. */
	__u64 key;
	__u64 stack;
	enum walk_ending ending;
};

void stack_memory_deinit(struct stack_memory *memory)
{
	hmfree(memory->by_copy);
	stack_set_deinit(&memory->stacks);
}

void known_stacks_deinit(struct known_stacks *known)
{
	stack_memory_deinit(&known->recent);
	stack_memory_deinit(&known->earlier);
}

void stack_memory_add_copy(struct stack_memory *memory, const struct stack_copy *copy,
			   enum walk_ending ending)
{
	struct finished_walk walk = { copy->id, .ending = ending };

	walk.stack = stack_set_add(&memory->stacks, copy->frames, arrlenu(copy->frames));
	hmputs(memory->by_copy, walk);
}

static bool replace_copy(struct known_stacks *known, struct stack_memory *copied,
			 struct count_key *key)
{
	struct finished_walk *found = hmgetp_null(copied->by_copy, key->user_stack);

	if (!found)
		found = hmgetp_null(known->recent.by_copy, key->user_stack);
	if (!found && (found = hmgetp_null(known->earlier.by_copy, key->user_stack)))
		hmputs(known->recent.by_copy, *found);
	if (!found)
		return false;
	key->user_stack = found->stack;
	key->ending = found->ending;
	return true;
}

static bool fetch(struct known_stacks *known, struct drain *drain, __u64 id)
{
	return stack_set_fetch(&drain->stacks, &known->recent.stacks, id) ||
	       stack_set_fetch(&drain->stacks, &known->earlier.stacks, id);
}

static void remember_batch(struct known_stacks *known, struct stack_memory *copied,
			   struct batch *batch)
{
	map_for_each(walk, copied->by_copy)
		hmputs(known->recent.by_copy, *walk);
	array_for_each(chunk, batch->drain.stacks.chunks)
		stack_set_fetch(&known->recent.stacks, &batch->drain.stacks, chunk->id);
	if (batch->swept) {
		stack_memory_deinit(&known->earlier);
		known->earlier = TAKE_LEAVING(known->recent, (struct stack_memory){});
	}
}

void known_stacks_complete(struct known_stacks *known, struct stack_memory *copied,
			   struct batch *batch, bool remember)
{
	struct drain *drain = &batch->drain;

	stack_set_add_chunks(&drain->stacks, copied->stacks.chunks, arrlenu(copied->stacks.chunks));
	array_for_each(count, drain->counts) {
		struct count_key *key = &count->key;
		bool is_copy = key->ending == WALK_COPIED;

		/* A wait's stack is forgotten if full maps kept it out of a sweep. */
		if ((is_copy && !replace_copy(known, copied, key)) ||
		    !fetch(known, drain, key->user_stack) ||
		    !fetch(known, drain, key->kernel_stack)) {
			drain->lost += count->samples;
			/* It keeps its place, by which times refer to counts. */
			*count = (struct count){};
			continue;
		}
		batch->walked_from_copy += is_copy ? count->samples : 0;
	}
	if (remember)
		remember_batch(known, copied, batch);
}
