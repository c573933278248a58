#include "record/batch.h"

#include "base/clock.h"
#include "base/containers.h"

struct interval batch_window(const struct batch *batch)
{
	return (struct interval){ batch->window_start_ns / NS_PER_MILLISECOND,
				  (batch->window_start_ns + batch->window_duration_ns) /
					  NS_PER_MILLISECOND };
}

void batch_touch_sources(const struct batch *batch, struct sources *sources)
{
	const struct drain *drain = &batch->drain;
	uint64_t now = monotonic_ns();
	uint32_t last = 0;

	array_for_each(chunk, drain->stacks.chunks) {
		for (size_t i = 0; i < CHUNK_FRAMES; i++) {
			__u64 frame = chunk->frames[i];

			if (frame_tag(frame) == FRAME_FILE && frame_source(frame) != last) {
				last = frame_source(frame);
				sources_touch(sources, last, now);
			}
		}
	}
	array_for_each(count, drain->counts) {
		sources_touch(sources, count->key.cgroup, now);
		sources_touch(sources, count->key.process, now);
		sources_touch(sources, frame_source(count->key.wakeup.futex_frame), now);
	}
}
