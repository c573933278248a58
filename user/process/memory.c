#include "process/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"

#define STATUS_HEAD_BYTES 512

int process_folder_open(pid_t tid)
{
	static const char label[] = "\nTgid:\t";
	AUTO_FREE char *path = xasprintf("/proc/%d/status", tid);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	char status[STATUS_HEAD_BYTES] = {};
	const char *line = read(fd, status, sizeof(status) - 1) > 0 ? strstr(status, label) : NULL;

	if (!line)
		return -1;

	AUTO_FREE char *folder = xasprintf("/proc/%lu", strtoul(line + strlen(label), NULL, 10));

	return open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

ssize_t process_read(int folder_fd, uint64_t address, void *bytes, size_t size)
{
	AUTO_CLOSE int fd = openat(folder_fd, "mem", O_RDONLY | O_CLOEXEC);
	ssize_t got = fd < 0 ? -1 : pread(fd, bytes, size, (off_t)address);

	return got < 0 ? -errno : got;
}

static FILE *open_maps(int folder_fd)
{
	int fd = openat(folder_fd, "maps", O_RDONLY | O_CLOEXEC);

	return fd < 0 ? NULL : fdopen(fd, "r");
}

char *process_find_mapping(int folder_fd, const char *part)
{
	FILE *maps = open_maps(folder_fd);
	AUTO_FREE char *line = NULL;
	bool found = false;
	size_t capacity;

	while (maps && !found && getline(&line, &capacity, maps) > 0)
		found = strstr(line, part);
	if (maps)
		fclose(maps);
	return found ? xstrndup(line, strcspn(line, "\n")) : NULL;
}

uint64_t process_file_address(int folder_fd, uint64_t inode)
{
	FILE *maps = open_maps(folder_fd);
	AUTO_FREE char *line = NULL;
	uint64_t address = 0;
	size_t capacity;

	/* START-END r-xp OFFSET DEVICE INODE. Overlayfs may put a layer in an inode's top bits. */
	while (maps && !address && getline(&line, &capacity, maps) > 0) {
		char *rest = strchrnul(line, ' ');

		if (strncmp(rest, " r-xp", strlen(" r-xp")))
			continue;

		uint64_t offset = strtoull(rest + strlen(" r-xp"), &rest, 16);

		if ((uint32_t)strtoull(strchrnul(rest + 1, ' '), NULL, 10) == (uint32_t)inode)
			address = strtoull(line, NULL, 16) - offset;
	}
	if (maps)
		fclose(maps);
	return address;
}
