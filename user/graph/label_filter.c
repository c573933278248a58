#include "graph/label_filter.h"

#include <inttypes.h>
#include <string.h>

#include "base/containers.h"

static const char *const label_keys[LABEL_FILTER_COUNT] = {
	[FILTER_COMM] = LABEL_COMM,   [FILTER_PID] = LABEL_PID,
	[FILTER_TID] = LABEL_TID,     [FILTER_CGROUP] = LABEL_CGROUP,
	[FILTER_STATE] = LABEL_STATE, [FILTER_CONTAINER] = LABEL_CONTAINER,
};

static bool has_label(const struct profile *profile, const char *name)
{
	for (label_set_id set = 0; set < profile->label_sets.count; set++) {
		if (profile_find_label(profile, set, name))
			return true;
	}
	return false;
}

const char *filter_missing_label(const struct filter *filter, const struct profile *profile)
{
	for (size_t label = 0; label < LABEL_FILTER_COUNT; label++) {
		if (filter->labels[label] && !has_label(profile, label_keys[label]))
			return label_keys[label];
	}
	array_for_each(wanted, filter->label_values) {
		if (!has_label(profile, wanted->name))
			return wanted->name;
	}
	return NULL;
}

bool is_listed(char **list, const char *text)
{
	array_for_each(name, list) {
		if (strcmp(*name, text) == 0)
			return true;
	}
	return false;
}

/* Without its first slash. `record --cgroup` takes the same spellings. */
static const char *cgroup_as_labelled(const char *path)
{
	static const char *const starts[] = { "0::", "/sys/fs/cgroup/unified", "/sys/fs/cgroup" };

	for (size_t i = 0; i < ARRAY_SIZE(starts); i++) {
		size_t length = strlen(starts[i]);

		if (!strncmp(path, starts[i], length) && strchr("/", path[length])) {
			path += length;
			break;
		}
	}
	return path + strspn(path, "/");
}

static bool is_in_cgroups(char **list, const char *path)
{
	path += strspn(path, "/");
	array_for_each(item, list) {
		const char *cgroup = cgroup_as_labelled(*item);
		size_t length = strlen(cgroup);

		while (length && cgroup[length - 1] == '/')
			length--;
		if (!length || (!strncmp(path, cgroup, length) && strchr("/", path[length])))
			return true;
	}
	return false;
}

/* NAMESPACE/POD or NAMESPACE/POD/CONTAINER, as `record --container` takes them. */
static bool is_listed_by_pod(char **list, const struct profile *profile, label_set_id set)
{
	const struct label *pod = profile_find_label(profile, set, LABEL_POD);
	const struct label *container = profile_find_label(profile, set, LABEL_CONTAINER);

	if (!pod)
		return false;

	const char *pod_name = profile_string(profile, pod->text);
	AUTO_FREE char *title = xasprintf("%s/%s", pod_name,
					  profile_string(profile, container ? container->text : 0));

	return is_listed(list, pod_name) || is_listed(list, title);
}

/* To free. NULL where the set has no such label. */
static char *label_as_text(const struct profile *profile, label_set_id set, const char *name)
{
	const struct label *label = profile_find_label(profile, set, name);

	if (!label)
		return NULL;
	return label->text ? xstrdup(profile_string(profile, label->text)) :
			     xasprintf("%" PRId64, label->number);
}

static bool has_wanted_value(const struct filter *filter, const struct profile *profile,
			     label_set_id set, const char *name)
{
	AUTO_FREE char *text = label_as_text(profile, set, name);

	array_for_each(wanted, filter->label_values) {
		if (!strcmp(wanted->name, name) && !strcmp(wanted->value, text ?: ""))
			return true;
	}
	return false;
}

bool filter_keeps_labels(const struct filter *filter, const struct profile *profile,
			 label_set_id set)
{
	for (size_t i = 0; i < LABEL_FILTER_COUNT; i++) {
		if (!filter->labels[i] ||
		    (i == FILTER_CONTAINER && is_listed_by_pod(filter->labels[i], profile, set)))
			continue;

		AUTO_FREE char *text = label_as_text(profile, set, label_keys[i]);

		if (!text ||
		    !(i == FILTER_CGROUP ? is_in_cgroups : is_listed)(filter->labels[i], text))
			return false;
	}
	array_for_each(wanted, filter->label_values) {
		if (!has_wanted_value(filter, profile, set, wanted->name))
			return false;
	}
	return true;
}
