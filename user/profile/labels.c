#include "profile/labels.h"

#include <string.h>

#include "base/containers.h"
#include "profile/held_memory.h"
#include "profile/quality.h"

bool label_is_the_recorders(const char *name)
{
	static const char *const ours[] = { LABEL_COMM,	     LABEL_PID,	     LABEL_TID,
					    LABEL_STATE,     LABEL_CGROUP,   LABEL_CONTAINER,
					    LABEL_POD,	     LABEL_THINNING, LABEL_EVENT,
					    LABEL_LOCK,	     LABEL_WAKER,    LABEL_WAKER_PID,
					    LABEL_WAKER_TID, LABEL_PAGE,     LABEL_ENDED,
					    LABEL_HELD };

	for (size_t i = 0; i < ARRAY_SIZE(ours); i++) {
		if (strcmp(name, ours[i]) == 0)
			return true;
	}
	return false;
}

void label_add_text(struct profile *profile, struct label **labels, const char *name,
		    const char *text)
{
	if (text && *text)
		arrput(*labels, ((struct label){ profile_add_string(profile, name),
						 profile_add_string(profile, text) }));
}

void label_add_number(struct profile *profile, struct label **labels, const char *name,
		      int64_t number)
{
	if (number)
		arrput(*labels,
		       ((struct label){ profile_add_string(profile, name), .number = number }));
}

const char *label_text(const struct profile *profile, label_set_id labels, const char *name)
{
	const struct label *label = profile_find_label(profile, labels, name);

	return profile_string(profile, label ? label->text : 0);
}

enum sample_state label_state(const struct profile *profile, label_set_id labels,
			      enum sample_state absent)
{
	static const char *const names[SAMPLE_STATES] = { "running", "sleeping", "disk",
							  "runnable" };
	const char *name = label_text(profile, labels, LABEL_STATE);

	for (enum sample_state state = 0; *name && state < SAMPLE_STATES; state++) {
		if (!strcmp(name, names[state]))
			return state;
	}
	return *name ? SAMPLE_SLEEPING : absent;
}

int label_event_column(const struct profile *profile, label_set_id labels)
{
	const char *event = label_text(profile, labels, LABEL_EVENT);

	return *event ? profile_find_type(profile, event) : -1;
}
