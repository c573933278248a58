#include "record/named_stacks.h"

#include "base/containers.h"

/* JIT code, branches, wakers and the frames of tracing are left to count_samples.c. */
static bool may_need_only_names(const struct record_options *options, const struct count_key *key)
{
	return !key->process && !key->wakeup.waker && key->event < options->event_count &&
	       !count_is_traced(options, key);
}

void named_stacks_make(struct named_stacks *stacks, const struct sample_context *context,
		       struct drain *drain, const struct named_chunks *chunks, struct slice slice)
{
	struct count_frames raw;

	arrclear(stacks->by_count);
	arrclear(stacks->frames);
	for (struct count *count = drain->counts + slice.first; count < drain->counts + slice.end;
	     count++) {
		struct named_stack *stack = arraddnptr(stacks->by_count, 1);

		*stack = (struct named_stack){ arrlenu(stacks->frames) };
		if (!may_need_only_names(context->options, &count->key))
			continue;
		count_frames_prefetch(drain, count);
		count_frames_read(&raw, drain, &count->key);

		size_t left = count_frames_append_chunks(&raw, chunks, &stacks->frames);

		if (frame_chains_append_named(&context->names.chains, raw.frames, left,
					      &stacks->frames))
			continue;
		stack->depth = arrlenu(stacks->frames) - stack->first;
		stack->kernel_depth = raw.kernel_depth;
		stack->runtime_came_late = runtime_finder_came_late(
			context->runtime_finder, &count->key, raw.frames, raw.depth);
	}
}

void named_stacks_deinit(struct named_stacks *stacks)
{
	arrfree(stacks->by_count);
	arrfree(stacks->frames);
}
