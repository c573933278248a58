#include "base/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <libgen.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/quantity.h"

static int write_failure(struct output_file *file)
{
	int error = errno ? errno : EIO;

	log_error("cannot write %s: %s", file->path, strerror(error));
	output_file_deinit(file);
	return -error;
}

static void give_to_sudo_user(int fd)
{
	const char *user = getenv("SUDO_UID"), *group = getenv("SUDO_GID");
	uint64_t uid, gid;

	if (user && group && !parse_integer(user, 0, UINT32_MAX, &uid) &&
	    !parse_integer(group, 0, UINT32_MAX, &gid) && fchown(fd, uid, gid))
		log_debug("cannot give the output to user %s: %s", user, strerror(errno));
}

static int open_temporary(struct output_file *file)
{
	AUTO_FREE char *copy = xstrdup(file->path);
	const char *directory = dirname(copy);

	file->temporary_path = xasprintf("%s/.stacktally-%d-%llx.tmp", directory, getpid(),
					 (unsigned long long)clock_read_ns(CLOCK_REALTIME));

	int fd = open(directory, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);

	/* NFS and some others have no unnamed files. */
	if (fd < 0 && errno == EOPNOTSUPP)
		fd = open(file->temporary_path, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0600);
	if (fd >= 0)
		give_to_sudo_user(fd);
	return fd;
}

/* /dev/stdout may lead to a regular file, and must not be renamed over even then. */
static bool names_a_descriptor(const char *path)
{
	return !fnmatch("/dev/std*", path, FNM_PATHNAME) || !fnmatch("/dev/fd/*", path, 0) ||
	       !fnmatch("/proc/*/fd/*", path, 0);
}

/* A file that is bind-mounted into a container, which rename() would refuse only at the end. */
static bool is_mount_point(const char *path)
{
	struct statx status;

	return !statx(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW, 0, &status) &&
	       status.stx_attributes & STATX_ATTR_MOUNT_ROOT;
}

int output_file_open(struct output_file *file, const char *path)
{
	struct stat status;
	int fd = -1;
	bool exists = stat(path, &status) == 0;

	*file = (struct output_file){};
	if (exists && S_ISREG(status.st_mode) && is_mount_point(path))
		return log_failure(
			EBUSY,
			"cannot write %s: it is a mount point, which cannot be replaced\n"
			"  Mount its folder instead, or use -o -.",
			path);
	file->path = xstrdup(path);
	if (strcmp(path, "-") == 0)
		fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
	else if (exists && (!S_ISREG(status.st_mode) || names_a_descriptor(path)))
		fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
	else if (exists || (errno == ENOENT && *path && path[strlen(path) - 1] != '/'))
		fd = open_temporary(file);
	if (fd < 0)
		return write_failure(file);
	file->stream = fdopen(fd, "w");
	if (!file->stream)
		out_of_memory();
	return 0;
}

static int give_name(const struct output_file *file)
{
	int fd = fileno(file->stream);
	AUTO_FREE char *descriptor_path = xasprintf("/proc/self/fd/%d", fd);
	struct stat status;

	if (fsync(fd) || fstat(fd, &status))
		return -1;
	if (!status.st_nlink &&
	    linkat(AT_FDCWD, descriptor_path, AT_FDCWD, file->temporary_path, AT_SYMLINK_FOLLOW))
		return -1;
	return rename(file->temporary_path, file->path);
}

int output_file_commit(struct output_file *file)
{
	if (fflush(file->stream) || ferror(file->stream) ||
	    (file->temporary_path && give_name(file)))
		return write_failure(file);
	output_file_deinit(file);
	return 0;
}

void output_file_deinit(struct output_file *file)
{
	if (file->stream)
		fclose(file->stream);
	if (file->temporary_path)
		unlink(file->temporary_path);
	free(file->temporary_path);
	free(file->path);
	*file = (struct output_file){};
}
