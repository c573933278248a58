/*
 * A mark starts with a count of 32 bits, below which all requests were taken; 0.1.0 wrote only
 * that. After it, byte N is the fate of request N.
 */
#include "agent/push_mark.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "base/containers.h"
#include "base/log.h"

/* Far more than any window has, so a count beyond it is damage. */
#define MOST_REQUESTS (1 << 20)

uint8_t *push_mark_read(const char *path)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
	uint8_t *fates = NULL, fate;
	uint32_t taken;

	if (fd < 0 || read(fd, &taken, sizeof(taken)) != sizeof(taken) || taken > MOST_REQUESTS)
		return NULL;
	while (arrlen(fates) < MOST_REQUESTS) {
		bool is_noted = read(fd, &fate, 1) == 1, is_counted = arrlenu(fates) < taken;

		if (!is_noted && !is_counted)
			break;
		arrput(fates, is_counted ? REQUEST_TAKEN : fate);
	}
	return fates;
}

void push_mark_note(const char *path, uint32_t request, enum request_fate fate)
{
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_NOFOLLOW | O_CLOEXEC);

	if (fd < 0 || pwrite(fd, &(uint8_t){ fate }, 1, (off_t)sizeof(uint32_t) + request) < 0)
		log_debug("cannot note in %s what was pushed: %s", path, strerror(errno));
}
