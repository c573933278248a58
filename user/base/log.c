#include "base/log.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"

static enum log_level log_level = LOG_LEVEL_INFO;

void log_set_level(enum log_level level)
{
	log_level = level;
}

bool log_enabled(enum log_level level)
{
	return level <= log_level;
}

void log_message(enum log_level level, const char *format, ...)
{
	if (!log_enabled(level))
		return;

	int saved_errno = errno;
	va_list arguments;

	va_start(arguments, format);
	AUTO_FREE char *message = xvasprintf(format, arguments);
	va_end(arguments);

	char *rest = message;
	/* On a terminal the cursor may stand on the status line. */
	const char *erase_line = isatty(STDERR_FILENO) ? "\r\033[K" : "";
	const char *prefix = level == LOG_LEVEL_WARNING ? "stacktally: warning: " : "stacktally: ";

	flockfile(stderr);
	for (const char *line; (line = strsep(&rest, "\n")); erase_line = prefix = "") {
		AUTO_FREE char *printable = text_printable(line);

		fprintf(stderr, "%s%s%s\n", erase_line, prefix, printable);
	}
	funlockfile(stderr);
	errno = saved_errno;
}
