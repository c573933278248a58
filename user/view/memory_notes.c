#include "view/memory_notes.h"

#include <inttypes.h>
#include <string.h>

#include "base/containers.h"
#include "profile/facts.h"
#include "profile/quality.h"
#include "view/wording.h"

/* A program that gave back more than this, and more than it kept, may have cleaned up. */
#define LITTLE_BYTES (8 << 20)
/* Most events that are missed are of other processes, or change nothing. */
#define MISSED_PART 10

int64_t memory_total(const struct profile *profile, const char *name, const char *key,
		     const char *text)
{
	int column = memory_find_column(profile, name);
	int64_t total = 0;

	for (uint32_t i = 0; column >= 0 && i < profile->samples.count; i++) {
		const struct label *label =
			key ? profile_find_label(profile, profile_sample(profile, i)->labels, key) :
			      NULL;

		if (!key || (label && !strcmp(profile_string(profile, label->text), text)))
			total += profile_sample_values(profile, i)[column];
	}
	return total;
}

static void add_bytes(char ***notes, uint64_t bytes, const char *rest)
{
	AUTO_FREE char *size = wording_size((int64_t)MIN(bytes, INT64_MAX));

	if (bytes >= BYTES_PER_CHOSEN_PAGE)
		arrput(*notes, xasprintf("%s %s", size, rest));
}

void memory_notes_add_losses(const struct profile *profile, bool all, char ***notes)
{
	uint64_t missed = profile_count(profile, COUNT_MEMORY_MISSED);

	add_bytes(notes, profile_count(profile, COUNT_MEMORY_FULL),
		  "became resident while the table of pages was full, and cannot show as held. "
		  "Raise --map-entries.");
	add_bytes(notes, profile_count(profile, COUNT_MEMORY_UNPLACED),
		  "are left out: they became resident in a 32-bit process, or in a system call "
		  "that does not say where, such as mlockall.");
	if (missed > (all ? 0 : profile_count(profile, COUNT_TAKEN) / MISSED_PART))
		arrput(*notes,
		       xasprintf("%" PRIu64 " of the machine's page faults and system calls "
				 "were not seen, so a few pages may be missing, or still "
				 "show as held.",
				 missed));
}

void memory_notes_add_endings(const struct profile *profile, char ***notes)
{
	int64_t at_exit = memory_total(profile, SAMPLE_TYPE_HELD, LABEL_ENDED, ENDED_BY_EXIT);
	int64_t held = memory_total(profile, SAMPLE_TYPE_HELD, LABEL_PAGE, PAGE_ANONYMOUS);
	int64_t given_back =
		memory_total(profile, SAMPLE_TYPE_TOUCHED, LABEL_PAGE, PAGE_ANONYMOUS) - held;

	add_bytes(notes, memory_total(profile, SAMPLE_TYPE_HELD, LABEL_ENDED, ENDED_BY_OOM_KILL),
		  "of this is what a process held when the OOM killer ended it.");
	if (at_exit > memory_total(profile, SAMPLE_TYPE_HELD, NULL, NULL) / 2 &&
	    given_back > MAX(held, LITTLE_BYTES))
		add_bytes(
			notes, given_back,
			"were given back before the exit. Python and others free all as they "
			"end, and children that ended are forgotten. To see what it held while "
			"it ran, stop earlier with -d, or read with --sample-type " SAMPLE_TYPE_TOUCHED
			".");
}
