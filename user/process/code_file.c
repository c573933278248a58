#include "process/code_file.h"

#include <elf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <xxhash.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/root_path.h"
#include "process/memory.h"

/* File times come from a clock that lags by up to a tick. */
#define FILE_TIME_SLACK_NS (20 * NS_PER_MILLISECOND)
#define HEAD_BYTES 4096

static bool has_content_of(const struct stat *status, const struct file_identity *identity)
{
	return S_ISREG(status->st_mode) && (__u64)status->st_size == identity->size &&
	       status->st_mtim.tv_sec == identity->mtime_seconds &&
	       (__u64)status->st_mtim.tv_nsec == identity->mtime_nanoseconds;
}

uint64_t mapped_file_head_hash(int fd)
{
	char head[HEAD_BYTES];
	ssize_t size = pread(fd, head, sizeof(head), 0);

	return size < 0 ? 0 : XXH3_64bits(head, size);
}

bool mapped_file_is_unchanged(int fd, const struct file_identity *identity, uint64_t head_hash)
{
	struct stat status;

	return !fstat(fd, &status) && has_content_of(&status, identity) &&
	       mapped_file_head_hash(fd) == head_hash;
}

bool mapped_file_is_deleted(int fd)
{
	struct statx status;

	return !statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_NLINK, &status) &&
	       !status.stx_nlink;
}

/*
 * Device numbers are not compared: btrfs and overlayfs report others than the kernel's inode has.
 */
static bool is_mapped_file(int fd, const struct file_identity *identity)
{
	struct stat status;
	struct statfs filesystem;

	if (fd < 0 || fstat(fd, &status) || !has_content_of(&status, identity))
		return false;
	/* Overlayfs also makes up inode numbers. */
	return status.st_ino == identity->inode ||
	       (!fstatfs(fd, &filesystem) && filesystem.f_type == OVERLAYFS_SUPER_MAGIC);
}

/* Looks before it opens for reading, since opening a device can set it going. */
static int open_through_link(const char *link, const struct file_identity *identity)
{
	AUTO_CLOSE int handle = open(link, O_PATH | O_CLOEXEC);
	struct statx cached;

	/* The link may lead to another file, and that one's filesystem may not answer. */
	if (handle < 0 ||
	    statx(handle, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_SIZE, &cached) ||
	    cached.stx_size != identity->size || !is_mapped_file(handle, identity))
		return -1;

	AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", handle);

	return open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
}

static int open_by_path(int root_fd, const char *path, const struct file_identity *identity)
{
	AUTO_CLOSE int fd = root_path_open(root_fd, path);

	return is_mapped_file(fd, identity) ? TAKE_FD(fd) : -1;
}

int mapped_file_open(const struct source_record *record, int root_fd, const char *path)
{
	AUTO_FREE char *mapping =
		xasprintf("/proc/%u/map_files/%llx-%llx", record->tid, record->start, record->end);
	AUTO_FREE char *program = xasprintf("/proc/%u/exe", record->tid);
	int fd = open_through_link(mapping, &record->identity);

	if (fd < 0)
		fd = open_through_link(program, &record->identity);
	if (fd < 0)
		fd = open_by_path(root_fd, path, &record->identity);
	/* A process may have changed its root after it mapped the file. */
	if (fd < 0 && root_fd >= 0)
		fd = open_by_path(-1, path, &record->identity);
	return fd;
}

/* Every 64-bit process has the same one as we do. */
int vdso_open(void)
{
	const Elf64_Ehdr *header = (const void *)getauxval(AT_SYSINFO_EHDR);

	if (!header)
		return -1;

	AUTO_CLOSE int fd = memfd_create("vdso", MFD_CLOEXEC);
	ssize_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;

	return fd >= 0 && write(fd, header, size) == size ? TAKE_FD(fd) : -1;
}

int jit_map_folder_open(int root_fd)
{
	return root_path_open_folder(root_fd, "/tmp");
}

/* Takes @opened, and gives it back unless someone else or an earlier process wrote it. */
static int keep_if_own(const struct jit_owner *owner, int opened)
{
	AUTO_CLOSE int fd = opened;
	uint64_t age = clock_read_ns(CLOCK_BOOTTIME) - owner->start_boottime;
	uint64_t started = clock_read_ns(CLOCK_REALTIME) - age;
	struct stat status;

	if (fd < 0 || fstat(fd, &status))
		return -1;

	uint64_t written = status.st_mtim.tv_sec * NS_PER_SECOND + status.st_mtim.tv_nsec;

	if (written + FILE_TIME_SLACK_NS < started ||
	    (status.st_uid != owner->uid && status.st_uid != 0))
		return -1;
	return TAKE_FD(fd);
}

static int open_in_folder(const struct jit_owner *owner, int folder_fd, const char *name)
{
	return folder_fd < 0 ? -1 : keep_if_own(owner, root_path_open(folder_fd, name));
}

int jit_map_open(const struct jit_owner *owner, int folder_fd)
{
	AUTO_FREE char *name = xasprintf("perf-%d.map", owner->innermost_pid);

	return open_in_folder(owner, folder_fd, name);
}

/* A writer maps its jitdump, so that a profiler can find it wherever it is. */
int jit_dump_open(const struct jit_owner *owner, int process_fd, int root_fd, int folder_fd)
{
	AUTO_FREE char *name = xasprintf("/jit-%d.dump", owner->innermost_pid);
	AUTO_FREE char *line = process_find_mapping(process_fd, name);
	int fd = -1;

	if (line) {
		char *end;
		uint64_t start = strtoull(line, &end, 16);
		AUTO_FREE char *link = xasprintf("/proc/self/fd/%d/map_files/%" PRIx64 "-%llx",
						 process_fd, start, strtoull(end + 1, NULL, 16));

		fd = root_path_open(-1, link);
		fd = keep_if_own(owner, fd < 0 ? root_path_open(root_fd, strchr(line, '/')) : fd);
	}
	return fd < 0 ? open_in_folder(owner, folder_fd, name + 1) : fd;
}
