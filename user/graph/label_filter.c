#include "graph/label_filter.h"

#include <inttypes.h>
#include <string.h>

#include "base/containers.h"

static const char *const label_keys[LABEL_FILTER_COUNT] = {
	[FILTER_COMM] = LABEL_COMM,   [FILTER_PID] = LABEL_PID,
	[FILTER_TID] = LABEL_TID,     [FILTER_CGROUP] = LABEL_CGROUP,
	[FILTER_STATE] = LABEL_STATE, [FILTER_CONTAINER] = LABEL_CONTAINER,
};

const char *filter_missing_label(const struct filter *filter, const struct profile *profile)
{
	for (size_t label = 0; label < LABEL_FILTER_COUNT; label++) {
		bool missing = filter->labels[label];

		for (label_set_id set = 0; missing && set < profile->label_sets.count; set++)
			missing = !profile_find_label(profile, set, label_keys[label]);
		if (missing)
			return label_keys[label];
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
	static const char *const starts[] = { "0::/", "/sys/fs/cgroup/unified/",
					      "/sys/fs/cgroup/" };

	for (size_t i = 0; i < ARRAY_SIZE(starts); i++) {
		if (!strncmp(path, starts[i], strlen(starts[i])))
			return path + strlen(starts[i]);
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

bool filter_keeps_labels(const struct filter *filter, const struct profile *profile,
			 label_set_id set)
{
	for (size_t i = 0; i < LABEL_FILTER_COUNT; i++) {
		if (!filter->labels[i] ||
		    (i == FILTER_CONTAINER && is_listed_by_pod(filter->labels[i], profile, set)))
			continue;

		const struct label *label = profile_find_label(profile, set, label_keys[i]);

		if (!label)
			return false;

		AUTO_FREE char *number = xasprintf("%" PRId64, label->number);
		const char *text = label->text ? profile_string(profile, label->text) : number;

		if (!(i == FILTER_CGROUP ? is_in_cgroups : is_listed)(filter->labels[i], text))
			return false;
	}
	return true;
}
