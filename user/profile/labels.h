/* The labels of samples, by name. */
#pragma once

#include "profile/profile.h"

/* False for a label that the profiled program set, such as a goroutine's. */
bool label_is_the_recorders(const char *name);

/* Both append to the stb_ds array @labels, unless the value is NULL, "" or 0. */
void label_add_text(struct profile *profile, struct label **labels, const char *name,
		    const char *text);
void label_add_number(struct profile *profile, struct label **labels, const char *name,
		      int64_t number);

/* "" where @labels has no such text. */
const char *label_text(const struct profile *profile, label_set_id labels, const char *name);

enum sample_state {
	SAMPLE_RUNNING,
	SAMPLE_SLEEPING,
	SAMPLE_DISK,
	SAMPLE_RUNNABLE,
	SAMPLE_STATES,
};

/* @absent where @labels has no state. One that another tool named counts as sleeping. */
enum sample_state label_state(const struct profile *profile, label_set_id labels,
			      enum sample_state absent);

/* The column of the one event that a sample with @labels is of, or -1 where they name none. */
int label_event_column(const struct profile *profile, label_set_id labels);
