#include "worker/broker.h"

#include <elf.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "base/memory.h"
#include "base/root_path.h"

static bool is_in_debug_dir(const struct worker_options *options, const char *path)
{
	for (size_t i = 0; i < options->debug_dir_count; i++) {
		size_t length = strlen(options->debug_dirs[i]);

		if (!strncmp(path, options->debug_dirs[i], length) && path[length] == '/' &&
		    !strstr(path + length, "/../"))
			return true;
	}
	return false;
}

static bool is_open_to_owner_of(const struct worker_file *file, int fd)
{
	struct stat wanted, mapped = { .st_uid = geteuid() };

	if (fstat(fd, &wanted) || (file->fd >= 0 && fstat(file->fd, &mapped)))
		return false;
	return (wanted.st_mode & S_IROTH) || wanted.st_uid == mapped.st_uid;
}

static bool holds_code(int fd)
{
	/* The fields that are read stand at the same place in both classes. */
	Elf32_Ehdr header;

	return pread(fd, &header, sizeof(header), 0) == sizeof(header) &&
	       !memcmp(header.e_ident, ELFMAG, SELFMAG) && header.e_type <= ET_DYN;
}

int broker_open(const struct worker_options *options, const struct worker_file *file,
		enum debug_place place, const char *path)
{
	bool on_host = place == DEBUG_PLACE_HOST;
	AUTO_CLOSE int fd = root_path_open(on_host ? -1 : file->root_fd, path);

	if (fd < 0)
		return fd;
	if (!(on_host && is_in_debug_dir(options, path)) && !is_open_to_owner_of(file, fd))
		return -EACCES;
	return holds_code(fd) ? TAKE_FD(fd) : -ENOEXEC;
}
