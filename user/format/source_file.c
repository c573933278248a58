#include "format/source_file.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/containers.h"
#include "base/root_path.h"
#include "base/text.h"

#define LARGEST_SOURCE_MB 64

/* Where it is found, the file takes that path: a short ending may be a namesake's. */
static int open_source(struct source_file *file, const char *const *directories)
{
	const char *path = file->path;

	for (const char *ending = path; ending; ending = strchr(ending + 1, '/')) {
		array_for_each(directory, directories) {
			AUTO_FREE char *candidate =
				xasprintf("%s/%s", *directory, ending + (*ending == '/'));
			int fd = root_path_open(-1, candidate);

			if (fd < 0)
				continue;
			free(file->path);
			file->path = TAKE(candidate);
			return fd;
		}
	}
	return root_path_open(-1, path);
}

/* As compilers count them: a line ends with LF, CR LF or CR. */
static void split_lines(struct source_file *file, size_t size)
{
	char *at = file->text, *end = at + size;

	if (!strncmp(at, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
		at += strlen(BYTE_ORDER_MARK);
	while (at < end) {
		arrput(file->lines, at);
		while (at < end && *at != '\n' && *at != '\r')
			at++;

		size_t ending = 1 + (at[0] == '\r' && at[1] == '\n');

		*at = '\0';
		at += ending;
	}
}

void source_file_load(struct source_file *file, const char *const *directories, int64_t recorded_ns)
{
	AUTO_CLOSE int fd = open_source(file, directories);
	struct stat status;

	if (fd < 0 || fstat(fd, &status)) {
		file->remark = xasprintf("no source (%s); --source-dir says where it is",
					 fd == -EINVAL ? "not a regular file" : strerror(-fd));
		return;
	}
	if (status.st_size > LARGEST_SOURCE_MB << 20) {
		file->remark = xasprintf("no source (larger than %d MB)", LARGEST_SOURCE_MB);
		return;
	}
	file->text = xcalloc(status.st_size + 1, 1);

	ssize_t size = read(fd, file->text, status.st_size);

	if (size <= 0)
		file->remark = xasprintf("no source (%s)", size ? strerror(errno) : "empty file");
	else if (recorded_ns && status.st_mtime > recorded_ns / (int64_t)NS_PER_SECOND)
		file->remark = xstrdup("written after the recording, so lines may have moved");
	split_lines(file, MAX(size, 0));
}
