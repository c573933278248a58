#include "container/engines.h"

#include <pwd.h>
#include <string.h>

#include "base/text.h"
#include "container/layout.h"
#include "container/state.h"
#include "worker/worker.h"

#define MAX_NAME_LENGTH 512

/* Plain, k3s and RKE2, k0s, MicroK8s. */
#define CONTAINERD_TASKS                                                    \
	"{/run,/run/k3s,/run/k0s,/var/snap/microk8s/common/run}/containerd" \
	"/io.containerd.runtime.v2.task"

enum name_part {
	PART_NAME,
	PART_NAMESPACE,
	PART_POD,
	PARTS,
};

#define KUBELET_LABELS(place)                                                                \
	{                                                                                    \
		place "/io.kubernetes.container.name", place "/io.kubernetes.pod.namespace", \
			place "/io.kubernetes.pod.name"                                      \
	}

/* JSON pointers into each kind of state file. */
static const char *const name_keys[][PARTS] = {
	/* containerd under Kubernetes */
	{ "/annotations/io.kubernetes.cri.container-name",
	  "/annotations/io.kubernetes.cri.sandbox-namespace",
	  "/annotations/io.kubernetes.cri.sandbox-name" },
	/* CRI-O */
	KUBELET_LABELS("/annotations"),
	/* Docker under Kubernetes */
	KUBELET_LABELS("/Config/Labels"),
	/* nerdctl */
	{ "/annotations/nerdctl~1name" },
	/* Docker */
	{ "/Name" },
	/* Podman */
	{ "/names/0" },
};

static void set_once(char **field, const char *text)
{
	if (*field || !text || !text[0])
		return;

	AUTO_FREE char *bounded = xstrndup(text, MAX_NAME_LENGTH);

	*field = text_valid_utf8(bounded);
}

static void set_pod(char **field, const char *namespace, const char *name)
{
	AUTO_FREE char *pod = namespace && name ? xasprintf("%s/%s", namespace, name) : NULL;

	set_once(field, pod);
}

static void take_names(struct worker *parser, struct container *container, const char *state)
{
	const char *pointers[ARRAY_SIZE(name_keys) * PARTS];
	char *found[ARRAY_SIZE(pointers)];

	if (!state)
		return;
	memcpy(pointers, name_keys, sizeof(pointers));
	worker_json_strings(parser, state, pointers, ARRAY_SIZE(pointers), found);
	for (char **parts = found; parts < found + ARRAY_SIZE(found); parts += PARTS) {
		const char *name = parts[PART_NAME];

		/* Docker stores "/web" for what it shows as "web". */
		set_once(&container->name, name && name[0] == '/' ? name + 1 : name);
		set_pod(&container->pod, parts[PART_NAMESPACE], parts[PART_POD]);
	}
	for (size_t i = 0; i < ARRAY_SIZE(found); i++)
		free(found[i]);
}

static void read_files(struct worker *parser, struct container *container, const glob_t *files,
		       uid_t owner)
{
	for (size_t i = 0; i < files->gl_pathc && !container->name; i++) {
		AUTO_FREE char *state = container_state_read(files->gl_pathv[i], owner);

		take_names(parser, container, state);
	}
}

static void read_containerd(struct worker *parser, struct container *container)
{
	AUTO_GLOBFREE glob_t bundles = { 0 };

	container_state_find(&bundles, CONTAINERD_TASKS "/*/%s/config.json", container->id);
	read_files(parser, container, &bundles, CONTAINER_NO_USER);
}

static void read_docker(struct worker *parser, struct container *container, const char *data_root,
			uid_t owner)
{
	AUTO_GLOBFREE glob_t files = { 0 };

	container_state_find(&files, "%s/containers/%s/config.v2.json", data_root, container->id);
	/* With userns-remap, everything lies one folder down, in UID.GID. */
	if (owner == CONTAINER_NO_USER)
		container_state_find(&files, "%s/[0-9]*.[0-9]*/containers/%s/config.v2.json",
				     data_root, container->id);
	read_files(parser, container, &files, owner);
}

/* Podman and CRI-O share one library for storage. CRI-O's bundles tell more than its list. */
static void read_storage(struct worker *parser, struct container *container, const char *root,
			 uid_t owner)
{
	const char *drivers = "{overlay,vfs,btrfs,zfs}-containers";
	AUTO_GLOBFREE glob_t bundles = { 0 };
	AUTO_GLOBFREE glob_t lists = { 0 };

	if (owner == CONTAINER_NO_USER)
		container_state_find(&bundles, "%s/%s/%s/userdata/config.json", root, drivers,
				     container->id);
	read_files(parser, container, &bundles, owner);

	container_state_find(&lists, "%s/%s/{,volatile-}containers.json", root, drivers);
	for (size_t i = 0; i < lists.gl_pathc && !container->name; i++) {
		AUTO_FREE char *list = container_state_read(lists.gl_pathv[i], owner);
		AUTO_FREE char *start = xasprintf("{\"id\":\"%s\"", container->id);

		/* Parsing the whole list for each container in it would take quadratic time. */
		take_names(parser, container, list ? strstr(list, start) : NULL);
	}
}

static void read_usual_docker(struct worker *parser, struct container *container)
{
	read_docker(parser, container, "{/var/lib/docker,/var/snap/docker/common/var-lib-docker}",
		    CONTAINER_NO_USER);
}

static void read_usual_storage(struct worker *parser, struct container *container)
{
	read_storage(parser, container, "{/run,/var/lib}/containers/storage", CONTAINER_NO_USER);
}

static void read_moved_docker(struct worker *parser, struct container *container)
{
	AUTO_GLOBFREE glob_t files = { 0 };

	container_state_find(&files, "/etc/docker/daemon.json");
	for (size_t i = 0; i < files.gl_pathc; i++) {
		AUTO_FREE char *settings =
			container_state_read(files.gl_pathv[i], CONTAINER_NO_USER);
		AUTO_FREE char *data_root = NULL;

		if (settings)
			worker_json_strings(parser, settings, (const char *[]){ "/data-root" }, 1,
					    &data_root);
		if (data_root)
			read_docker(parser, container, data_root, CONTAINER_NO_USER);
	}
}

static void read_moved_storage(struct worker *parser, struct container *container)
{
	AUTO_GLOBFREE glob_t files = { 0 };

	container_state_find(&files, "/etc/containers/storage.conf");
	for (size_t i = 0; i < files.gl_pathc; i++) {
		AUTO_FREE char *text = container_state_read(files.gl_pathv[i], CONTAINER_NO_USER);

		for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
			AUTO_FREE char *root = NULL;

			if (sscanf(line, " graphroot = %*1[\"']%m[^\"']", &root) == 1)
				read_storage(parser, container, root, CONTAINER_NO_USER);
		}
	}
}

static void read_rootless(struct worker *parser, struct container *container, uid_t user)
{
	struct passwd entry, *found;
	char strings[4096];

	if (getpwuid_r(user, &entry, strings, sizeof(strings), &found) || !found)
		return;

	AUTO_FREE char *docker = xasprintf("%s/.local/share/docker", entry.pw_dir);
	AUTO_FREE char *storage = xasprintf("{%s/.local/share/containers/storage,"
					    "/run/user/%u/containers}",
					    entry.pw_dir, user);

	read_docker(parser, container, docker, user);
	read_storage(parser, container, storage, user);
}

/*
 * The kubelet links POD_NAMESPACE_CONTAINER-ID.log under every runtime, and keeps the link for a
 * while after the container has ended. None of the three names can hold an underscore.
 */
static void read_kubelet_link(UNUSED struct worker *parser, struct container *container)
{
	AUTO_GLOBFREE glob_t links = { 0 };

	container_state_find(&links, "/var/log/containers/*_*_*-%s.log", container->id);
	if (!links.gl_pathc)
		return;

	char *name = basename(links.gl_pathv[0]);
	const char *pod = strsep(&name, "_");
	const char *namespace = strsep(&name, "_");

	name[strlen(name) - strlen("-.log") - strlen(container->id)] = '\0';
	set_once(&container->name, name);
	set_pod(&container->pod, namespace, pod);
}

void container_engines_describe(struct worker *parser, struct container *container, uid_t user)
{
	static void (*const readers[])(struct worker *, struct container *) = {
		read_containerd,   read_usual_docker,  read_usual_storage,
		read_moved_docker, read_moved_storage, read_kubelet_link,
	};

	if (user != CONTAINER_NO_USER)
		read_rootless(parser, container, user);
	for (size_t i = 0; i < ARRAY_SIZE(readers) && !container->name; i++)
		readers[i](parser, container);
}

char *container_engines_pod_name(const char *pod_uid)
{
	AUTO_GLOBFREE glob_t folders = { 0 };
	char *pod = NULL;

	container_state_find(&folders, "/var/log/pods/*_*_%s", pod_uid);
	if (folders.gl_pathc) {
		char *rest = basename(folders.gl_pathv[0]);
		const char *namespace = strsep(&rest, "_");

		set_pod(&pod, namespace, strsep(&rest, "_"));
	}
	return pod;
}

bool container_engines_is_task(const char *cgroup_path)
{
	AUTO_GLOBFREE glob_t bundles = { 0 };

	if (!container_layout_is_task_shaped(cgroup_path))
		return false;
	container_state_find(&bundles, CONTAINERD_TASKS "%s/config.json", cgroup_path);
	return bundles.gl_pathc > 0;
}
