#include "process/root.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/memory.h"

static int open_root_of(pid_t pid)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/root", pid);

	return open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

/* Zeroes where @fd is not open. It never waits for a network filesystem. */
static struct statx describe(int fd)
{
	struct statx status = {};

	if (fd >= 0)
		statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_INO | STATX_MNT_ID,
		      &status);
	return status;
}

struct root *root_create(const struct source_record *record)
{
	const pid_t candidates[] = { record->keeper_pid, record->tid };

	for (size_t i = 0; i < ARRAY_SIZE(candidates); i++) {
		AUTO_CLOSE int fd = open_root_of(candidates[i]);

		if (fd >= 0 && describe(fd).stx_mnt_id == record->root_mount_id) {
			struct root root = { record->root, TAKE_FD(fd), candidates[i] };

			return xmemdup(&root, sizeof(root));
		}
	}
	return NULL;
}

void root_destroy(struct root *root)
{
	close(root->fd);
	free(root);
}

bool root_is_in_use(const struct root *root)
{
	AUTO_CLOSE int fd = open_root_of(root->keeper);
	struct statx held = describe(root->fd), current = describe(fd);

	return fd >= 0 && held.stx_mnt_id == current.stx_mnt_id && held.stx_ino == current.stx_ino;
}
