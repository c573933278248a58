#include "container/cgroup.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <mntent.h>
#include <string.h>
#include <sys/vfs.h>

#include "base/log.h"
#include "base/memory.h"

#define V2_LINE_START "0::"

static long file_system_of(const char *path)
{
	struct statfs status;

	return statfs(path, &status) ? 0 : status.f_type;
}

static char *find_mount(const char *type, long file_system)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	char line[2 * PATH_MAX];
	struct mntent mount;
	char *found = NULL;

	if (!mounts)
		return NULL;
	/* The list also has the mounts that later ones cover. */
	while (!found && getmntent_r(mounts, &mount, line, sizeof(line))) {
		if (!strcmp(mount.mnt_type, type) && file_system_of(mount.mnt_dir) == file_system)
			found = xstrdup(mount.mnt_dir);
	}
	endmntent(mounts);
	return found;
}

char *cgroup_find_mount(void)
{
	return find_mount("cgroup2", CGROUP2_SUPER_MAGIC);
}

void cgroup_warn_of_v1_host(void)
{
	AUTO_FREE char *v1 = find_mount("cgroup", CGROUP_SUPER_MAGIC);
	AUTO_FREE char *v2 = v1 ? cgroup_find_mount() : NULL;

	if (v1 && !v2)
		log_warning(
			"samples will have no container or pod labels: this host has only "
			"cgroup v1\n  Boot with systemd.unified_cgroup_hierarchy=1 to get them.");
}

int cgroup_refuse_v1_host(void)
{
	return log_failure(EOPNOTSUPP,
			   "cgroup v2 is not mounted here, and BPF cannot filter by a v1 cgroup\n"
			   "  Choose the processes with -p, or boot with "
			   "systemd.unified_cgroup_hierarchy=1.");
}

/* Such as "4:cpu,cpuacct:/docker". */
static bool is_v1_line(const char *path)
{
	int length = 0;

	sscanf(path, "%*[0-9]:%*[^:/]:/%n", &length);
	return length > 0;
}

static char *path_below(const char *mount, const char *path)
{
	if (!strncmp(path, V2_LINE_START, strlen(V2_LINE_START)))
		path += strlen(V2_LINE_START);
	return xasprintf("%s/%s", mount, path + strspn(path, "/"));
}

int cgroup_open(const char *path)
{
	AUTO_FREE char *mount = cgroup_find_mount();
	long file_system = path[0] == '/' ? file_system_of(path) : 0;

	if (!mount)
		return cgroup_refuse_v1_host();
	/* An unset shell variable must not turn into the whole machine. */
	if (!path[0])
		return log_failure(EINVAL, "the cgroup's path is empty");
	if (file_system == CGROUP_SUPER_MAGIC || is_v1_line(path))
		return log_failure(EOPNOTSUPP,
				   "%s is a v1 cgroup, which BPF cannot filter by\n"
				   "  Name one under %s: the \"0::\" line of /proc/PID/cgroup.",
				   path, mount);

	AUTO_FREE char *full_path =
		file_system == CGROUP2_SUPER_MAGIC ? xstrdup(path) : path_below(mount, path);
	AUTO_CLOSE int fd = open(full_path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd < 0 && errno != ENOENT)
		return log_failure(errno, "cannot open cgroup %s: %m", full_path);
	if (fd < 0 || file_system_of(full_path) != CGROUP2_SUPER_MAGIC)
		return log_failure(
			ENOENT,
			"there is no cgroup %s under %s\n"
			"  The \"0::\" line of /proc/PID/cgroup gives a process's cgroup.",
			path, mount);
	return TAKE_FD(fd);
}

/* Ends in a slash. NULL if it cannot be read. */
static char *path_of_process(pid_t pid)
{
	AUTO_FREE char *list = xasprintf("/proc/%d/cgroup", pid);
	AUTO_FCLOSE FILE *file = fopen(list, "re");
	AUTO_FREE char *line = NULL;
	size_t capacity = 0;

	while (file && getline(&line, &capacity, file) > 0) {
		if (!strncmp(line, V2_LINE_START, strlen(V2_LINE_START)))
			return xasprintf("%.*s/", (int)strcspn(line, "\n"), line);
	}
	return NULL;
}

int cgroup_open_common(const pid_t *pids, size_t count)
{
	AUTO_FREE char *common = path_of_process(pids[0]);

	for (size_t i = 1; common && i < count; i++) {
		AUTO_FREE char *path = path_of_process(pids[i]);
		size_t length = strlen(common);

		if (!path)
			return -1;
		while (length && (common[length - 1] != '/' || strncmp(common, path, length) != 0))
			length--;
		common[length] = '\0';
	}

	AUTO_FREE char *mount = common ? cgroup_find_mount() : NULL;
	AUTO_FREE char *folder = mount ? path_below(mount, common) : NULL;

	if (!folder || file_system_of(folder) != CGROUP2_SUPER_MAGIC)
		return -1;
	return open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

/* The root of a cgroup namespace has this file. */
bool cgroup_is_root(int fd)
{
	return faccessat(fd, "cgroup.events", F_OK, 0) != 0;
}
