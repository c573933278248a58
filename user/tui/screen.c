#define NCURSES_WIDECHAR 1
#include "tui/screen.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <termios.h>
#include <wchar.h>

#include "base/memory.h"
#include "base/text.h"
#include "tui/terminal_guard.h"
#include "view/wording.h"

/* How long an Esc waits to turn out to be the start of an arrow key. */
#define ESCAPE_DELAY_MS 50

static FILE *open_keyboard(void)
{
	/* Standard input may have been the profile. */
	return isatty(STDIN_FILENO) ? fdopen(dup(STDIN_FILENO), "r") : fopen("/dev/tty", "re");
}

bool screen_is_available(void)
{
	AUTO_FCLOSE FILE *keyboard = open_keyboard();

	return isatty(STDOUT_FILENO) && keyboard && terminal_moves_cursor();
}

int screen_open(struct screen *screen)
{
	*screen = (struct screen){ .stop_fd = -1, .input = open_keyboard() };
	/* A job in the background stops here, before it takes the shell's modes for the usual. */
	tcdrain(STDOUT_FILENO);
	/* Curses would catch these two itself, and turn them into an exit status of 1. */
	sighandler_t interrupt = signal(SIGINT, SIG_IGN), terminate = signal(SIGTERM, SIG_IGN);

	screen->curses = screen->input ? newterm(NULL, stdout, screen->input) : NULL;
	signal(SIGINT, interrupt);
	signal(SIGTERM, terminate);
	if (!screen->curses) {
		fclose_indirect(&screen->input);
		return log_failure(ENOTTY, "cannot draw on this terminal\n  Check TERM.");
	}
	reset_shell_mode();
	screen->messages_fd = terminal_guard_start(fileno(screen->input));
	reset_prog_mode();
	cbreak();
	noecho();
	nonl();
	keypad(stdscr, true);
	nodelay(stdscr, true);
	set_escdelay(ESCAPE_DELAY_MS);
	curs_set(0);
	screen->colour = !*(getenv("NO_COLOR") ?: "") && has_colors() && start_color() == OK &&
			 use_default_colors() == OK;
	if (screen->colour) {
		init_pair(COLOUR_RED, COLOR_RED, -1);
		init_pair(COLOUR_GREEN, COLOR_GREEN, -1);
	}
	return 0;
}

void screen_close(struct screen *screen)
{
	endwin();
	terminal_guard_stop();
	delscreen(screen->curses);
	fclose(screen->input);
	free(screen->status);
}

void screen_status(struct screen *screen, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	free(screen->status);
	screen->status = xvasprintf(format, arguments);
	va_end(arguments);
}

static void show_messages(struct screen *screen)
{
	static const char prefix[] = "stacktally: ";
	const char *messages = terminal_guard_new_messages();

	if (!strncmp(messages, prefix, strlen(prefix)))
		screen_status(screen, "%.*s (l: all messages)",
			      (int)(strcspn(messages, "\n") - strlen(prefix)),
			      messages + strlen(prefix));
}

static int wait_for_event(struct screen *screen, int update_fd, const sigset_t *signals)
{
	enum {
		KEYBOARD,
		STOP,
		MESSAGES,
		UPDATE
	};
	struct pollfd fds[] = { { fileno(screen->input), POLLIN },
				{ screen->stop_fd, POLLIN },
				{ screen->messages_fd, POLLIN },
				{ update_fd, POLLIN } };

	ppoll(fds, ARRAY_SIZE(fds), NULL, signals);
	screen->quitting = (fds[KEYBOARD].revents & ~POLLIN) || fds[STOP].revents;
	if (fds[MESSAGES].revents)
		show_messages(screen);
	if (fds[KEYBOARD].revents)
		return getch();
	return fds[UPDATE].revents ? SCREEN_UPDATE : ERR;
}

int screen_key(struct screen *screen, int update_fd)
{
	sigset_t resize, usual;

	if (screen->quitting)
		return SCREEN_QUIT;
	/* Or one that comes between getch() and ppoll() would wait for the next key. */
	sigemptyset(&resize);
	sigaddset(&resize, SIGWINCH);
	pthread_sigmask(SIG_BLOCK, &resize, &usual);
	refresh();

	int key = getch();

	if (key == ERR)
		key = wait_for_event(screen, update_fd, &usual);
	pthread_sigmask(SIG_SETMASK, &usual, NULL);
	if (key == KEY_WITH_CONTROL('l'))
		clearok(curscr, true);
	if (key == ERR || key == KEY_RESIZE || key == KEY_WITH_CONTROL('l'))
		return SCREEN_REDRAW;
	if (key != SCREEN_UPDATE)
		free(TAKE(screen->status));
	if (key == '\r' || key == '\n')
		return KEY_ENTER;
	return key == '\b' || key == '\177' ? KEY_BACKSPACE : key;
}

void screen_line(struct screen *screen, int y, int scroll_x, bool highlighted)
{
	screen->y = y;
	screen->x = -scroll_x;
	screen->line_attributes = highlighted ? A_REVERSE : A_NORMAL;
	attrset(A_NORMAL);
	mvhline(y, 0, ' ' | screen->line_attributes, COLS);
}

static attr_t attributes_of(const struct screen *screen, enum colour colour)
{
	if (colour == COLOUR_BOLD)
		return screen->line_attributes | A_BOLD;
	if (screen->line_attributes)
		return screen->line_attributes;
	if (colour == COLOUR_DIM)
		return A_DIM;
	return screen->colour ? COLOR_PAIR(colour) : A_NORMAL;
}

/* Draws what fits before column @end. */
static void put(struct screen *screen, enum colour colour, const char *text, int end)
{
	AUTO_FREE char *printable = text_printable(text);
	size_t size = strlen(printable) + 1;
	AUTO_FREE wchar_t *wide = xcalloc(size, sizeof(*wide));

	mbstowcs(wide, printable, size);
	attrset(attributes_of(screen, colour));
	for (wchar_t *character = wide; *character; character++) {
		if (wcwidth(*character) < 0)
			*character = L'\xfffd';

		int width = wcwidth(*character);

		if (screen->x + width > end) {
			screen->x = MAX(screen->x, end);
			return;
		}
		if (screen->x >= !width)
			mvaddnwstr(screen->y, screen->x, character, 1);
		screen->x += width;
	}
}

void screen_print(struct screen *screen, enum colour colour, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	AUTO_FREE char *text = xvasprintf(format, arguments);
	va_end(arguments);

	put(screen, colour, text, COLS);
}

void screen_column(struct screen *screen, enum colour colour, const char *text, int width)
{
	bool cut = wording_width(text) > width;
	int end = screen->x + width;

	put(screen, colour, text, MIN(end - cut, COLS));
	if (cut)
		put(screen, COLOUR_DIM, "~", MIN(end, COLS));
	screen->x = end;
}

void screen_status_bar(struct screen *screen, const char *hints)
{
	screen_line(screen, LINES - 1, 0, true);
	screen_print(screen, screen->status ? COLOUR_BOLD : COLOUR_NONE, "%s",
		     screen->status ?: hints);
}
