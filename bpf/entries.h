/*
 * The programs that walk stacks are loaded anew when a runtime is met, with that runtime's steps.
 * So they are not attached. These are, and pass each event on to the latest.
 */
#pragma once

#include "bpf/bystanders.h"

/* All programs in such an array are of one type. */
#define PROGRAM_ARRAY(name, size)                      \
	struct {                                       \
		__uint(type, BPF_MAP_TYPE_PROG_ARRAY); \
		__uint(max_entries, size);             \
		__type(key, __u32);                    \
		__type(value, __u32);                  \
	} name SEC(".maps")

PROGRAM_ARRAY(sample_walkers, 1);
PROGRAM_ARRAY(tracepoint_walkers, 1);
PROGRAM_ARRAY(probe_walkers, 1);
PROGRAM_ARRAY(scheduler_walkers, SCHEDULER_WALKERS);

SEC("perf_event")
int enter_sample(void *ctx)
{
	bpf_tail_call(ctx, &sample_walkers, 0);
	return 0;
}

SEC("tracepoint")
int enter_tracepoint(void *ctx)
{
	bpf_tail_call(ctx, &tracepoint_walkers, 0);
	return 1;
}

SEC("kprobe")
int enter_probe(void *ctx)
{
	bpf_tail_call(ctx, &probe_walkers, 0);
	return 0;
}

SEC("raw_tp/sched_switch")
int enter_switch(struct bpf_raw_tracepoint_args *ctx)
{
	__u64 previous = ctx->args[1], next = ctx->args[2];

	if (remembers_bystanders() && is_known_bystander(previous) && is_known_bystander(next))
		return 0;
	if (switch_may_matter(previous, next))
		bpf_tail_call(ctx, &scheduler_walkers, WALKER_OF_SWITCH);
	return 0;
}

SEC("raw_tp/sched_waking")
int enter_waking(struct bpf_raw_tracepoint_args *ctx)
{
	if (may_have_wait(ctx->args[0]))
		bpf_tail_call(ctx, &scheduler_walkers, WALKER_OF_WAKING);
	return 0;
}

SEC("raw_tp/sched_wakeup_new")
int enter_first_wakeup(void *ctx)
{
	bpf_tail_call(ctx, &scheduler_walkers, WALKER_OF_FIRST_WAKEUP);
	return 0;
}
