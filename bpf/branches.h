/* Counts the branches that the CPU recorded before a sample, each as a stack of two frames. */
#pragma once

#include "bpf/budget.h"

#include <linux/bpf_perf_event.h>

/* By CPU. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__type(key, __u32);
	__type(value, struct branch_records);
} branch_records SEC(".maps");

/* 0 for an address that is not mapped. */
VERIFIED_ONCE __u64 branch_frame(struct scratch *scratch, __u64 address)
{
	__u64 frame = 0;

	if ((__s64)address < 0)
		return address | (__u64)FRAME_KERNEL << FRAME_TAG_SHIFT;
	if (scratch && scratch->cursor.ending == WALK_GOES_ON)
		frame_at(scratch, address, &frame);
	return frame;
}

static __always_inline int count_branch(struct scratch *scratch)
{
	struct branch_records *records = array_at(&branch_records, bpf_get_smp_processor_id());
	struct lane *lane = array_at(&lanes, scratch->walk.header.lane);

	if (!records || !records->count)
		return true;

	const struct branch_record *branch = &records->branches[--records->count % MOST_BRANCHES];

	scratch->key.process = 0;
	scratch->walk.frames[0] = branch_frame(scratch, branch->to);
	scratch->walk.frames[1] = branch_frame(scratch, branch->from);
	scratch->walk.depth = scratch->walk.frames[0] && scratch->walk.frames[1] ? 2 : 0;
	/* One that finds no room shows as a lost sample. */
	if (!count_sample(scratch, scratch->weight) && lane)
		lane->taken[scratch->walk.generation % GENERATIONS]++;
	return false;
}
DEFINE_LOOP(count_branch)

/* Follows take_sample(). A walked sample's branches stand for those of thinned ones too. */
static __always_inline void take_branches(struct bpf_perf_event_data *ctx,
					  const struct workplace *place, struct budget *budget)
{
	struct branch_records *records = array_at(&branch_records, bpf_get_smp_processor_id());
	struct scratch *scratch = place->scratch;

	if (!records || !budget->walks)
		return;

	long size = bpf_read_branch_records(ctx, records->branches, sizeof(records->branches), 0);

	if (size >= 0)
		records->count = (__u64)size / sizeof(struct branch_record);
	enter(place);
	if (begin_current_key(scratch)) {
		scratch->cursor.ending = begin_current_walk(scratch);
		scratch->key.event = settings.event_count;
		scratch->weight = 1ULL << budget->thinning;
		count_branch_loop(scratch, MOST_BRANCHES);
	}
	leave(place);

	__u64 now = bpf_ktime_get_ns();

	budget_charge(budget, smaller(now - budget->ended_ns, CREDIBLE_WALK_NS));
	budget->ended_ns = now;
}
