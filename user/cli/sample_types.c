#include "cli/sample_types.h"

#include <errno.h>
#include <string.h>

#include "base/containers.h"
#include "base/log.h"
#include "base/text.h"
#include "profile/labels.h"

/* Each sample is labelled with its event, and `samples` counts them all. */
static bool has_several_events(const struct profile *profile)
{
	int seen = -1;

	for (label_set_id set = 0; set < profile->label_sets.count; set++) {
		int event = label_event_column(profile, set);

		if (event < 0)
			continue;
		if (seen >= 0 && seen != event)
			return true;
		seen = event;
	}
	return false;
}

static int find_type(const struct profile *profile, const char *text, size_t length)
{
	AUTO_FREE char *name = xstrndup(text, length);
	int column = profile_find_type(profile, name);

	/* That is what -e calls it. */
	if (column < 0 && !strcmp(name, "cpu-clock"))
		return profile_find_type(profile, SAMPLE_TYPE_CPU);
	return column;
}

static int refuse_unknown(const struct profile *profile, const char *rest)
{
	AUTO_FREE char *known = NULL;

	array_for_each(type, profile->types)
		text_append(&known, "%s%s", known ? ", " : "", profile_string(profile, type->name));
	return log_failure(EINVAL, "the profile has no sample type '%.*s'\n  It has: %s.",
			   (int)strcspn(rest, ","), rest, known);
}

int sample_types_find(const struct profile *profile, const char *list, size_t **columns)
{
	for (const char *rest = list, *end;; rest = end + 1 + strspn(end + 1, " ")) {
		int column;

		/* The longest name that fits. */
		for (end = strchr(rest, '\0');
		     (column = find_type(profile, rest, end - rest)) < 0;) {
			if (!(end = memrchr(rest, ',', end - rest)))
				return refuse_unknown(profile, rest);
		}
		if (column == profile_find_type(profile, SAMPLE_TYPE_SAMPLES) &&
		    has_several_events(profile))
			return log_failure(EINVAL,
					   "'samples' would add up samples of different events\n"
					   "  Name one event, and count its samples with -n.");
		arrput(*columns, column);
		if (!*end)
			return 0;
	}
}
