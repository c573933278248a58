#include "record/batch.h"

#include "base/clock.h"
#include "base/containers.h"

#define RECENT_TOUCHES 4096

struct interval batch_window(const struct batch *batch)
{
	return (struct interval){ batch->window_start_ns / NS_PER_MILLISECOND,
				  (batch->window_start_ns + batch->window_duration_ns) /
					  NS_PER_MILLISECOND };
}

void batch_drop_samples(struct batch *batch)
{
	struct drain *drain = &batch->drain;

	batch->is_warm_up = true;
	drain->taken = drain->lost = 0;
	arrfree(drain->counts);
	arrfree(drain->times);
	stack_set_deinit(&drain->stacks);
}

/* A touch takes a lock, and a batch uses the same few sources many times over. */
struct touches {
	struct sources *sources;
	uint64_t now_ns;
	uint32_t recent[RECENT_TOUCHES];
};

static void touch(struct touches *touches, uint32_t id)
{
	if (id && TAKE_LEAVING(touches->recent[id % RECENT_TOUCHES], id) != id)
		sources_touch(touches->sources, id, touches->now_ns);
}

void batch_touch_sources(const struct batch *batch, struct sources *sources)
{
	struct touches touches = { sources, monotonic_ns() };

	array_for_each(chunk, batch->drain.stacks.chunks) {
		for (size_t i = 0; i < CHUNK_FRAMES && chunk->frames[i]; i++) {
			if (frame_tag(chunk->frames[i]) == FRAME_FILE)
				touch(&touches, frame_source(chunk->frames[i]));
		}
	}
	array_for_each(count, batch->drain.counts) {
		touch(&touches, count->key.cgroup);
		touch(&touches, count->key.process);
		touch(&touches, frame_source(count->key.wakeup.futex_frame));
	}
}
