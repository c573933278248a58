#include "view/status_line.h"

#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"

#define SAVE_CURSOR "\0337"
#define RESTORE_CURSOR "\0338"
#define TO_RIGHT_EDGE "\033[999C"
#define ERASE_TO_END "\033[K"

/* A job in the background would draw over the shell's prompt. */
static bool is_visible(void)
{
	return log_enabled(LOG_LEVEL_INFO) && tcgetpgrp(STDERR_FILENO) == getpgrp();
}

void status_line_show(uint64_t elapsed_ns, uint64_t samples, uint64_t lost, bool shared)
{
	if (!is_visible())
		return;

	AUTO_FREE char *status =
		xasprintf("recording: %.1f s, %" PRIu64 " samples, %" PRIu64 " lost",
			  (double)elapsed_ns / NS_PER_SECOND, samples, lost);

	if (shared)
		fprintf(stderr, SAVE_CURSOR TO_RIGHT_EDGE "\033[%zuD[%s]" RESTORE_CURSOR,
			strlen(status) + 2, status);
	else
		fprintf(stderr, "\r%s (Ctrl-C ends it) " ERASE_TO_END, status);
}

void status_line_clear(void)
{
	if (is_visible())
		fputs(ERASE_TO_END, stderr);
}
