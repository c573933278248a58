/* From what a user calls a container to its cgroup. */
#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <string.h>

#include "base/containers.h"
#include "base/log.h"
#include "base/text.h"
#include "container/cgroup.h"
#include "container/container.h"
#include "container/describer.h"
#include "container/layout.h"

#define MAX_LISTED 20

/* Worst first. As in the engines, a name goes before another container's id that starts so. */
enum match {
	MATCH_NONE,
	/* Never chosen, but listed before the rest. */
	MATCH_SIMILAR,
	MATCH_ID_PREFIX,
	MATCH_EXACT,
};

/* A container, or a pod if it has no id. */
struct candidate {
	struct container container;
	char *path;
	/* NAME, NAMESPACE/POD or NAMESPACE/POD/NAME. */
	char *title;
	enum match match;
	bool populated;
};

static bool is_populated(const char *path)
{
	AUTO_FREE char *events_path = xasprintf("%s/cgroup.events", path);
	AUTO_FCLOSE FILE *events = fopen(events_path, "re");
	char flag;

	return events && fscanf(events, "populated %c", &flag) == 1 && flag == '1';
}

static bool equals(const char *text, const char *wanted)
{
	return text && !strcmp(text, wanted);
}

static char *title_of(const struct container *container)
{
	return xasprintf("%s%s%s", container->pod ?: "",
			 container->pod && container->name ? "/" : "", container->name ?: "");
}

static enum match match_of(const struct candidate *candidate, const char *wanted)
{
	const char *id = candidate->container.id, *name = candidate->container.name;
	AUTO_FREE char *uid = id ? NULL : container_layout_pod_uid(candidate->path);

	if (equals(candidate->title, wanted) || equals(name, wanted) || equals(uid, wanted))
		return MATCH_EXACT;
	/* An id that somebody chose is a name, and "web" does not mean "web-2". */
	if (id && !equals(name, id) && !strncasecmp(id, wanted, strlen(wanted)))
		return MATCH_ID_PREFIX;
	return strcasestr(candidate->title, wanted) ? MATCH_SIMILAR : MATCH_NONE;
}

/* The kubelet's files may name the pod, or the runtime's, through any of its containers. */
static void share_pod_name(struct container *pod, struct container *member)
{
	if (!member->pod) {
		member->pod = xstrdup(pod->pod);
	} else if (strchr(member->pod, '/')) {
		free(pod->pod);
		pod->pod = xstrdup(member->pod);
	}
}

static struct candidate *walk_hierarchy(struct describer *describer, char *mount)
{
	FTS *tree = fts_open((char *[]){ mount, NULL },
			     FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT | FTS_XDEV, NULL);
	struct candidate *candidates = NULL;

	if (!tree)
		out_of_memory();
	for (FTSENT *entry; (entry = fts_read(tree));) {
		struct candidate found = { 0 };
		/* The place of the parent among the candidates, from 1, if it is a pod. */
		long pod = entry->fts_parent->fts_number;

		if (entry->fts_info == FTS_D)
			describer_describe(describer, entry->fts_path + strlen(mount), true,
					   &found.container);
		if (!found.container.id && !found.container.pod)
			continue;
		if (pod && found.container.id)
			share_pod_name(&candidates[pod - 1].container, &found.container);
		found.path = xstrdup(entry->fts_path);
		arrput(candidates, found);
		if (!found.container.id)
			entry->fts_number = arrlen(candidates);
	}
	fts_close(tree);
	describer_pause(describer);
	return candidates;
}

/* Best first. A restarted container may have left an empty cgroup under the same name. */
static int compare_merit(const struct candidate *left, const struct candidate *right)
{
	return (int)right->match - (int)left->match ?: right->populated - left->populated;
}

static int compare_candidates(const void *left_candidate, const void *right_candidate)
{
	const struct candidate *left = left_candidate, *right = right_candidate;

	return compare_merit(left, right) ?: strcmp(left->title, right->title);
}

static struct candidate *find_candidates(struct describer *describer, char *mount,
					 const char *wanted)
{
	struct candidate *candidates = walk_hierarchy(describer, mount);

	array_for_each(candidate, candidates) {
		candidate->title = title_of(&candidate->container);
		candidate->match = match_of(candidate, wanted);
		candidate->populated = is_populated(candidate->path);
	}
	if (candidates)
		qsort(candidates, arrlen(candidates), sizeof(*candidates), compare_candidates);
	return candidates;
}

static void free_candidates(struct candidate **candidates)
{
	array_for_each(candidate, *candidates) {
		free(candidate->path);
		free(candidate->title);
		container_deinit(&candidate->container);
	}
	arrfree(*candidates);
}

/* A line for each, each after a newline. */
static char *list_candidates(const struct candidate *candidates, size_t count)
{
	char *list;
	size_t size;
	FILE *stream = open_memstream(&list, &size);

	if (!stream)
		out_of_memory();
	for (size_t i = 0; i < MIN(count, MAX_LISTED); i++) {
		AUTO_FREE char *title = text_printable(candidates[i].title);

		fprintf(stream, "\n    %-12.*s  %s", CONTAINER_SHORT_ID_LENGTH,
			candidates[i].container.id ?: "(pod)", title);
	}
	if (count > MAX_LISTED)
		fprintf(stream, "\n    and %zu more", count - MAX_LISTED);
	fclose(stream);
	return list;
}

static void word_failure(const char *wanted, const char *mount, const struct candidate *candidates,
			 size_t matches)
{
	AUTO_FREE char *list = list_candidates(candidates, matches ?: arrlenu(candidates));

	if (matches)
		log_error("\"%s\" fits %zu containers\n  Name one of them by its id:%s", wanted,
			  matches, list);
	else if (candidates)
		log_error("no container is called \"%s\"\n  These are here:%s", wanted, list);
	else
		log_error(
			"no container is called \"%s\", and there is none at all under %s\n"
			"  Start it first. From inside a container, mount the host's cgroups there.",
			wanted, mount);
}

/* kubectl shows an id as "containerd://ID", and docker inspect a name as "/NAME". */
static const char *without_decoration(const char *wanted)
{
	const char *scheme_end = strstr(wanted, "://");

	return scheme_end ? scheme_end + strlen("://") : wanted + (wanted[0] == '/');
}

int container_open_cgroup(struct describer *describer, const char *wanted, bool quiet)
{
	AUTO_FREE char *mount = cgroup_find_mount();
	const char *name = without_decoration(wanted);
	size_t matches = 0;

	if (!mount)
		return quiet ? -EOPNOTSUPP : cgroup_refuse_v1_host();
	if (!name[0])
		return quiet ? -EINVAL : log_failure(EINVAL, "the container's name is empty");

	CLEANUP(free_candidates)
	struct candidate *candidates = find_candidates(describer, mount, name);

	array_for_each(candidate, candidates)
		matches +=
			candidate->match > MATCH_SIMILAR && !compare_merit(candidates, candidate);
	if (matches != 1) {
		if (!quiet)
			word_failure(wanted, mount, candidates, matches);
		return matches ? -ENOTUNIQ : -ENOENT;
	}

	int fd = open(candidates->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd < 0)
		return quiet ? -errno : log_failure(errno, "cannot open %s: %m", candidates->path);
	return fd;
}
