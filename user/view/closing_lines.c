#include "view/closing_lines.h"

#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/containers.h"
#include "base/log.h"
#include "profile/facts.h"
#include "view/advice.h"
#include "view/memory_notes.h"
#include "view/quality_notes.h"

/* Rarer causes are left to `info`, except those of lost samples. */
#define LEAST_PERCENT 0.5

static char *describe_finding(const struct profile *profile, const struct diagnosis *diagnosis,
			      const struct finding *finding)
{
	AUTO_FREE char *advice = advice_for(profile, diagnosis, finding);

	return xasprintf("%" PRIu64 " %s (%.1f%%%s): %s", finding->size.samples,
			 finding_kind_name(finding->kind), finding->percent,
			 quality_share_basis(&diagnosis->quality, finding->kind), advice);
}

void closing_lines_log(const struct profile *profile, const char *path)
{
	CLEANUP(diagnosis_deinit) struct diagnosis diagnosis = diagnosis_create(profile);
	const struct quality *quality = &diagnosis.quality;
	AUTO_FREE char *short_waits = quality_note_short_waits(profile);
	AUTO_FREE char *thinning = quality_note_thinning(quality),
		       *gaps = quality_note_gaps(profile);
	AUTO_FREE char *lost_times = quality_note_lost_times(profile);
	AUTO_ARRFREE char **notes = NULL;
	AUTO_FREE char *thinned =
		thinning ? xasprintf(", %.1f%% thinned", quality_thinned_percent(quality)) :
			   xstrdup("");

	log_info("wrote %s: %" PRIu64 " samples in %.2f s; %" PRIu64
		 " lost, %.1f%%%s truncated, %.1f%% unnamed%s",
		 path, quality->recorded.samples, (double)profile->duration_ns / NS_PER_SECOND,
		 quality->lost, quality_percent(quality, quality->truncated),
		 quality_share_basis(quality, FINDING_TRUNCATED),
		 quality_percent(quality, quality->unnamed), thinned);
	if (thinning)
		log_info("%s", thinning);
	if (gaps)
		log_warning("%s", gaps);
	if (lost_times)
		log_warning("%s", lost_times);
	memory_notes_add_endings(profile, &notes);
	memory_notes_add_losses(profile, false, &notes);
	array_for_each(note, notes) {
		log_warning("%s", *note);
		free(*note);
	}
	if (short_waits)
		log_info("left out %s", short_waits);
	else if (!quality->recorded.samples && !quality->lost)
		log_info("nothing in scope was seen %s. Record for longer, or widen the scope.",
			 quality->weighs_time ? "waiting" : "running");
	array_for_each(finding, diagnosis.findings) {
		bool grave = finding->kind == FINDING_LOST ||
			     !strcmp(finding->cause, CAUSE_KERNEL_HIDDEN);
		AUTO_FREE char *line = describe_finding(profile, &diagnosis, finding);

		if (grave || finding->percent >= LEAST_PERCENT)
			log_message(grave ? LOG_LEVEL_WARNING : LOG_LEVEL_INFO, "%s", line);
	}
}
