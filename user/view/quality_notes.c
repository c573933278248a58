#include "view/quality_notes.h"

#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "profile/facts.h"

const char *quality_share_basis(const struct quality *quality, enum finding_kind kind)
{
	return quality->weighs_time && kind != FINDING_LOST ? " of the time" : "";
}

char *quality_note_short_waits(const struct profile *profile)
{
	uint64_t waits = profile_count(profile, COUNT_SHORT_WAITS);

	if (!waits)
		return NULL;
	return xasprintf("%" PRIu64 " waits under --min-block, %.3f s in all", waits,
			 (double)profile_count(profile, COUNT_SHORT_WAIT_NS) / NS_PER_SECOND);
}

double quality_thinned_percent(const struct quality *quality)
{
	return 100.0 * quality->thinned / MAX(quality->recorded.samples, 1);
}

char *quality_note_thinning(const struct quality *quality)
{
	if (!quality->thinned)
		return NULL;
	return xasprintf(
		"walked %" PRIu64 " of %" PRIu64
		" samples to keep within --max-overhead, and scaled them to each thread's "
		"total. %.1f%%%s had no stack to go to, and is under " FRAME_NAME_THINNED ".",
		quality->recorded.samples - MIN(quality->thinned, quality->recorded.samples),
		quality->recorded.samples, quality_percent(quality, quality->unwalked),
		quality_share_basis(quality, FINDING_TRUNCATED));
}

/* NULL where the profile has one event. */
static char *list_events_with_gaps(const struct profile *profile)
{
	char *list = NULL;

	for (size_t column = 0; column < profile_type_count(profile); column++) {
		AUTO_FREE char *count = count_gap_name(profile, column);

		if (!profile_count(profile, count))
			continue;
		text_append(&list, "%s%s", list ? " and " : "",
			    profile_string(profile, profile->types[column].name));
	}
	return list;
}

char *quality_note_gaps(const struct profile *profile)
{
	uint64_t gap_ns = profile_count(profile, COUNT_GAP_NS);

	if (!gap_ns)
		return NULL;

	AUTO_FREE char *events = list_events_with_gaps(profile);
	const char *names = events ?: profile_fact(profile, FACT_EVENT) ?: "";
	/* -c spares no trap. */
	bool has_traps = strstr(names, "uprobe:") || strstr(names, "usdt:");
	const char *advice = has_traps ? "Probe a rarer place, or raise" : "Use -c, or raise";

	if (memory_find_column(profile, SAMPLE_TYPE_HELD) >= 0)
		advice = "The pages that came meanwhile are missing. Raise";

	return xasprintf("%s came too often to count, and was off for %.2f s of %.2f s. "
			 "%s --max-overhead.",
			 events ?: "the event", (double)gap_ns / NS_PER_SECOND,
			 (double)profile->duration_ns / NS_PER_SECOND, advice);
}

char *quality_note_lost_times(const struct profile *profile)
{
	uint64_t lost = profile_count(profile, COUNT_LOST_TIMES);

	return lost ? xasprintf(
			      "%" PRIu64
			      " samples are counted but have no time: the kernel's log filled up between two drains. Raise --map-entries",
			      lost) :
		      NULL;
}
