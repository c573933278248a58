#include "base/root_path.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <xxhash.h>

#include "base/memory.h"

/* A rename or mount anywhere on the host makes the kernel give up on a path with "..". */
#define RESOLVE_ATTEMPTS 16

int root_path_locate(int root_fd, const char *path)
{
	struct open_how how = { .flags = O_PATH | O_CLOEXEC,
				.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS };
	int attempts = RESOLVE_ATTEMPTS;
	int fd;

	if (root_fd < 0)
		return open(path, O_PATH | O_CLOEXEC);
	do
		fd = (int)syscall(SYS_openat2, root_fd, path, &how, sizeof(how));
	while (fd < 0 && errno == EAGAIN && --attempts);
	return fd;
}

/* Their files call themselves regular, yet reading one can block or consume, as /proc/kmsg does. */
static bool is_kernel_interface(const struct statfs *filesystem)
{
	return filesystem->f_type == PROC_SUPER_MAGIC || filesystem->f_type == SYSFS_MAGIC ||
	       filesystem->f_type == DEBUGFS_MAGIC || filesystem->f_type == TRACEFS_MAGIC;
}

int root_path_open_folder(int root_fd, const char *path)
{
	/* Only a folder has a ".". */
	AUTO_FREE char *inside = xasprintf("%s/.", path);
	int fd = root_path_locate(root_fd, inside);

	return fd < 0 ? -errno : fd;
}

int root_path_open(int root_fd, const char *path)
{
	AUTO_CLOSE int located = root_path_locate(root_fd, path);
	struct statfs filesystem;
	struct stat status;

	if (located < 0 || fstat(located, &status) || fstatfs(located, &filesystem))
		return -errno;
	if (!S_ISREG(status.st_mode) || is_kernel_interface(&filesystem))
		return -EINVAL;

	AUTO_FREE char *same_file = xasprintf("/proc/self/fd/%d", located);
	/* O_NONBLOCK: the owner may hold a lease. */
	int fd = open(same_file, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	return fd < 0 ? -errno : fd;
}

uint64_t root_path_filesystem_hint(uint64_t root, const char *path)
{
	const char *end = path;

	for (int i = 0; i < 2 && *end && strchr(end + 1, '/'); i++)
		end = strchr(end + 1, '/');
	return XXH3_64bits_withSeed(path, end - path, root);
}
