#include <inttypes.h>

#include "base/containers.h"
#include "format/feedback.h"

uint64_t bolt_write(const struct feedback_sample *samples, FILE *out)
{
	uint64_t placed = 0, count = 0;

	array_for_each(sample, samples) {
		const struct feedback_place *place = sample->place;

		if (!feedback_is_name(place->symbol))
			continue;
		count += sample->count;
		if (sample < &arrlast(samples) && sample[1].place == place)
			continue;
		/* The 1 says that a symbol's name follows. */
		fprintf(out, "%s1 %s %" PRIx32 " %" PRIu64 "\n", placed ? "" : "no_lbr\n",
			place->symbol, place->symbol_offset, count);
		placed += TAKE_LEAVING(count, 0);
	}
	return placed;
}
