/* The shape of a recording's profile: its sample types and facts, as docs/format.md gives them. */
#pragma once

#include "profile/profile.h"
#include "profile/quality.h"
#include "record/batch.h"
#include "record/options.h"

enum column {
	COLUMN_SAMPLES,
	/* Of the first event. Those of the others follow. */
	COLUMN_WEIGHT,
};

/* A profile with no samples yet. */
struct profile *window_create(const struct record_options *options);

/* @frames is an stb_ds array, root first. Returns the sample's row. */
uint32_t window_add_sample(struct profile *profile, const frame_id *frames, label_set_id labels,
			   uint64_t samples, uint64_t weight);

/* Appends to @labels the one that tells window_add_sample() the event, where there are several. */
void window_add_event_label(struct profile *profile, const struct record_options *options,
			    const struct count_key *key, struct label **labels);

label_set_id window_add_labels(struct profile *profile, const struct count_key *key,
			       const struct source *cgroup, bool with_state, struct label *others);

/* The samples whose stacks ended in one way, and how many of them were walked. */
struct ending_total {
	struct portion all;
	uint64_t walks;
};

/* Adds samples to a @count that is kept by cause, such as COUNT_INCOMPLETE. */
void window_count_cause(struct profile *profile, const char *count, const char *cause,
			struct portion size, bool with_time);

/* Adds to the counts among the facts. */
void window_add_counts(struct profile *profile, const struct batch *batch,
		       const struct ending_total endings[static WALK_ENDINGS], bool with_time);

/* The reserved frame at the root of a stack that ended so, or NULL. */
const char *walk_ending_root(enum walk_ending ending);
