#include "tui/rescue.h"

#include <curses.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/wait.h>
#include <term.h>
#include <termios.h>

#include "base/memory.h"

#define MESSAGE_BYTES 32768
#define SIGNAL_STACK_BYTES 65536

/* Signal handlers and atexit() take no argument, and a process has one terminal. */
static struct {
	atomic_bool armed;
	int terminal_fd, messages_fd, real_stderr, lifeline;
	pid_t heir;
	struct termios modes;
	char farewell[256];
	char messages[MESSAGE_BYTES + 1];
	size_t message_size;
	char signal_stack[SIGNAL_STACK_BYTES];
} rescue;

bool terminal_moves_cursor(void)
{
	int error;

	if (setupterm(NULL, STDOUT_FILENO, &error) != OK)
		return false;

	bool moves = cursor_address;

	del_curterm(cur_term);
	return moves;
}

static void write_text(int fd, const char *text)
{
	UNUSED ssize_t written = write(fd, text, strlen(text));
}

const char *rescue_new_messages(void)
{
	const size_t half = MESSAGE_BYTES / 2;

	if (rescue.message_size > half) {
		const char *oldest = rescue.messages + rescue.message_size - half;

		oldest = strchrnul(oldest, '\n');
		rescue.message_size = strlen(oldest);
		memmove(rescue.messages, oldest, rescue.message_size + 1);
	}

	char *end = rescue.messages + rescue.message_size;
	ssize_t size = read(rescue.messages_fd, end, half);

	rescue.message_size += MAX(size, 0);
	rescue.messages[rescue.message_size] = '\0';
	return end;
}

const char *rescue_all_messages(void)
{
	return rescue.messages;
}

static void restore_terminal(void)
{
	write_text(STDOUT_FILENO, rescue.farewell);
	tcsetattr(rescue.terminal_fd, TCSANOW, &rescue.modes);
}

static void dismiss_heir(void)
{
	if (rescue.heir > 0) {
		kill(rescue.heir, SIGKILL);
		waitpid(rescue.heir, NULL, 0);
	}
	close(rescue.lifeline);
}

/* Safe in a signal handler. */
static void finish(bool restores)
{
	if (!atomic_exchange(&rescue.armed, false))
		return;
	dismiss_heir();
	/* After Ctrl-Z the terminal is as it was, and the shell's. */
	if (restores && !isendwin())
		restore_terminal();
	if (rescue.messages_fd < 0)
		return;
	dup2(rescue.real_stderr, STDERR_FILENO);
	while (*rescue_new_messages())
		continue;
	write_text(STDERR_FILENO, rescue.messages);
	close(rescue.messages_fd);
	close(rescue.real_stderr);
}

static void on_exit_call(void)
{
	finish(true);
}

/* It runs once: the signal then does what it would have done. */
static void on_fatal_signal(int number)
{
	finish(true);
	raise(number);
}

static void catch_fatal_signals(void)
{
	static const int fatal[] = { SIGHUP,  SIGINT,  SIGQUIT, SIGILL,	 SIGTRAP, SIGABRT,
				     SIGBUS,  SIGFPE,  SIGUSR1, SIGSEGV, SIGUSR2, SIGPIPE,
				     SIGALRM, SIGTERM, SIGXCPU, SIGXFSZ, SIGSYS };
	struct sigaction action = { .sa_handler = on_fatal_signal,
				    .sa_flags = SA_RESETHAND | SA_ONSTACK };

	sigaltstack(&(stack_t){ rescue.signal_stack, 0, sizeof(rescue.signal_stack) }, NULL);
	sigfillset(&action.sa_mask);
	for (size_t i = 0; i < ARRAY_SIZE(fatal); i++) {
		struct sigaction old;

		if (!sigaction(fatal[i], NULL, &old) && old.sa_handler == SIG_DFL)
			sigaction(fatal[i], &action, NULL);
	}
}

/* No handler runs for SIGKILL, which is how the kernel ends a program when memory runs out. */
static _Noreturn void outlive(int lifeline)
{
	struct termios now;
	sigset_t all;
	char byte;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	dup2(rescue.terminal_fd, STDERR_FILENO);
	dup2(lifeline, STDIN_FILENO);
	closefrom(STDERR_FILENO + 1);
	if (read(STDIN_FILENO, &byte, 1) == 0) {
		write_text(STDOUT_FILENO, rescue.farewell);
		/* Curses' modes, and not yet those of a shell's line editor. */
		if (!tcgetattr(STDERR_FILENO, &now) && !(now.c_oflag & ONLCR))
			tcsetattr(STDERR_FILENO, TCSANOW, &rescue.modes);
	}
	_exit(EXIT_SUCCESS);
}

static void start_heir(void)
{
	int ends[2] = { -1, -1 };

	rescue.heir = pipe2(ends, O_CLOEXEC) ? -1 : fork();
	if (rescue.heir == 0)
		outlive(ends[0]);
	close(ends[0]);
	rescue.lifeline = ends[1];
}

/* A full pipe drops messages rather than hold up the thread that has them. */
static void divert_messages(void)
{
	int ends[2];

	rescue.messages_fd = -1;
	if (!isatty(STDERR_FILENO) || pipe2(ends, O_CLOEXEC | O_NONBLOCK))
		return;
	rescue.messages_fd = ends[0];
	rescue.real_stderr = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
	dup2(ends[1], STDERR_FILENO);
	close(ends[1]);
}

int rescue_arm(int terminal_fd)
{
	rescue.terminal_fd = terminal_fd;
	tcgetattr(terminal_fd, &rescue.modes);
	/* CAN first: the end may come in the middle of an escape sequence. */
	snprintf(rescue.farewell, sizeof(rescue.farewell), "\030\033[m%s%s%s", keypad_local ?: "",
		 cursor_normal ?: "", exit_ca_mode ?: "\r\n");
	start_heir();
	divert_messages();
	rescue.armed = true;
	catch_fatal_signals();
	atexit(on_exit_call);
	return rescue.messages_fd;
}

void rescue_disarm(void)
{
	finish(false);
}
