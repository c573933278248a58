#include "container/state.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/root_path.h"
#include "container/layout.h"

#define HOST_ROOT "/proc/1/root"
#define MAX_FILE_SIZE (16 << 20)

static bool host_has_another_root(void)
{
	struct stat ours, hosts;

	return !stat("/", &ours) && !stat(HOST_ROOT, &hosts) &&
	       (ours.st_dev != hosts.st_dev || ours.st_ino != hosts.st_ino);
}

/* A symbolic link of the host's, such as a moved /var/lib/docker, is meant from the host's root. */
static int locate(const char *path)
{
	if (strncmp(path, HOST_ROOT "/", strlen(HOST_ROOT "/")) != 0)
		return root_path_locate(-1, path);

	AUTO_CLOSE int root = open(HOST_ROOT, O_PATH | O_CLOEXEC);

	return root < 0 ? -1 : root_path_locate(root, path + strlen(HOST_ROOT));
}

static void *open_folder(const char *path)
{
	AUTO_CLOSE int located = locate(path);
	int fd = located < 0 ? -1 : openat(located, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	return fd < 0 ? NULL : fdopendir(fd);
}

static struct dirent *read_folder(void *folder)
{
	return readdir(folder);
}

static void close_folder(void *folder)
{
	closedir(folder);
}

static int get_status(const char *path, struct stat *status)
{
	AUTO_CLOSE int located = locate(path);

	return located < 0 ? -1 : fstat(located, status);
}

static void add_matches(glob_t *found, const char *pattern)
{
	found->gl_opendir = open_folder;
	found->gl_readdir = read_folder;
	found->gl_closedir = close_folder;
	found->gl_stat = found->gl_lstat = get_status;
	glob(pattern, GLOB_BRACE | GLOB_ALTDIRFUNC | (found->gl_pathc ? GLOB_APPEND : 0), NULL,
	     found);
}

void container_state_find(glob_t *found, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	AUTO_FREE char *pattern = xvasprintf(format, arguments);
	va_end(arguments);
	AUTO_FREE char *on_host = xasprintf(HOST_ROOT "%s", pattern);

	add_matches(found, pattern);
	if (host_has_another_root())
		add_matches(found, on_host);
}

char *container_state_read(const char *path, uid_t owner)
{
	/* Opening a FIFO or a device does something, so look first. */
	AUTO_CLOSE int handle = locate(path);
	struct stat status;

	if (handle < 0 || fstat(handle, &status) || !S_ISREG(status.st_mode) ||
	    status.st_size > MAX_FILE_SIZE ||
	    (owner != CONTAINER_NO_USER && status.st_uid != owner))
		return NULL;

	AUTO_FREE char *same_file = xasprintf("/proc/self/fd/%d", handle);
	/* Without O_NONBLOCK, the owner's lease on the file would hold up the open. */
	AUTO_CLOSE int fd = open(same_file, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	AUTO_FREE char *text = xcalloc(status.st_size + 1, 1);

	return fd >= 0 && read(fd, text, status.st_size) > 0 ? TAKE(text) : NULL;
}
