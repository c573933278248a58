#include "format/mixed_windows.h"

#include "base/containers.h"
#include "base/log.h"
#include "base/text.h"
#include "profile/facts.h"

/* A count among the facts, followed by the name of a type. */
#define COUNT_DURATION_OF "duration_ns."

void mixed_windows_deinit(struct mixed_windows *windows)
{
	profile_destroy(windows->durations);
}

static size_t copy_type(struct profile *into, const struct profile *from, size_t column)
{
	return profile_add_type(into, profile_string(from, from->types[column].name),
				profile_string(from, from->types[column].unit));
}

static void copy_types(struct profile *into, const struct profile *from)
{
	for (size_t column = 0; column < profile_type_count(from); column++)
		copy_type(into, from, column);
}

void mixed_windows_add(struct mixed_windows *windows, struct profile *merged,
		       struct profile *window)
{
	struct profile *all = windows->durations = windows->durations ?: profile_create();
	size_t own = profile_type_count(window);

	for (size_t column = 0; column < own; column++) {
		size_t place = copy_type(all, window, column);
		int64_t *sum = &profile_add_sample(all, 0, 0)[place];

		(void)__builtin_add_overflow(*sum, window->duration_ns, sum);
		if (column == window->default_type &&
		    window->start_ns >= windows->newest_start_ns) {
			windows->newest_start_ns = window->start_ns;
			all->default_type = place;
		}
	}
	if (!merged)
		return;
	windows->are_mixed |= profile_type_count(all) > MIN(own, profile_type_count(merged));
	copy_types(merged, window);
	copy_types(window, merged);
}

static char *duration_name(const struct profile *profile, size_t column)
{
	return xasprintf(COUNT_DURATION_OF "%s",
			 profile_string(profile, profile->types[column].name));
}

void mixed_windows_choose_type(struct profile *profile, size_t column)
{
	AUTO_FREE char *name = duration_name(profile, column);

	profile->default_type = column;
	profile->duration_ns = (int64_t)profile_count(profile, name) ?: profile->duration_ns;
}

void mixed_windows_finish(const struct mixed_windows *windows, struct profile *merged)
{
	const struct profile *all = windows->durations;
	AUTO_FREE char *list = xstrdup("");

	if (!windows->are_mixed)
		return;
	for (size_t column = 0; column < profile_type_count(all); column++) {
		AUTO_FREE char *name = duration_name(all, column);
		AUTO_FREE char *type = text_printable(profile_string(all, all->types[column].name));

		profile_add_count(merged, name, profile_sample_values(all, 0)[column]);
		text_append(&list, "%s%s%s", column ? ", " : "", type,
			    column == all->default_type ? " (the default)" : "");
	}
	mixed_windows_choose_type(merged, copy_type(merged, all, all->default_type));
	log_info("the windows have different sample types. --sample-type chooses among: %s", list);
}
