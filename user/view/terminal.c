#include "view/terminal.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>

#include "base/memory.h"

static const char *const escapes[] = {
	[COLOUR_RED] = "\033[31m",
	[COLOUR_GREEN] = "\033[32m",
	[COLOUR_BOLD] = "\033[1m",
	[COLOUR_DIM] = "\033[2m",
};

static const char *setting(const char *name)
{
	return getenv(name) ?: "";
}

struct terminal terminal_open(bool may_page)
{
	struct terminal terminal = { .stream = stdout };

	if (isatty(STDOUT_FILENO)) {
		terminal.colour = !*setting("NO_COLOR") && strcmp(setting("TERM"), "dumb") != 0;
		if (may_page && *setting("PAGER")) {
			/* Quit if it all fits, pass colours, cut long lines, leave the screen. */
			setenv("LESS", "FRSX", false);
			/* NOLINTNEXTLINE(cert-env33-c): PAGER is a shell command by convention. */
			terminal.stream = popen(setting("PAGER"), "we") ?: stdout;
			terminal.paged = terminal.stream != stdout;
		}
	}
	signal(SIGPIPE, SIG_IGN);
	return terminal;
}

static bool reader_has_gone(FILE *stream)
{
	struct pollfd pipe_end = { .fd = fileno(stream) };

	return poll(&pipe_end, 1, 0) > 0 && pipe_end.revents & (POLLERR | POLLHUP);
}

int terminal_close(struct terminal *terminal)
{
	if (terminal->paged) {
		/* Ctrl-C is the pager's, which would be left holding the terminal if we ended. */
		signal(SIGINT, SIG_IGN);
		if (pclose(terminal->stream) > 0)
			return log_failure(
				EIO,
				"the pager '%s' failed\n  Set PAGER to another, or to nothing.",
				setting("PAGER"));
		return 0;
	}

	bool failed = fflush(terminal->stream) || ferror(terminal->stream);
	int error = errno ?: EIO;

	if (failed && !reader_has_gone(terminal->stream))
		return log_failure(error, "cannot write the output: %s", strerror(error));
	return 0;
}

void terminal_print(const struct terminal *terminal, enum colour colour, const char *format, ...)
{
	bool painted = terminal->colour && colour != COLOUR_NONE;
	va_list arguments;

	if (painted)
		fputs(escapes[colour], terminal->stream);
	va_start(arguments, format);
	vfprintf(terminal->stream, format, arguments);
	va_end(arguments);
	if (painted)
		fputs("\033[m", terminal->stream);
}
