#include "tui/terminal_guard.h"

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
	atomic_bool active;
	int terminal_fd, messages_fd, real_stderr, watchdog_pipe;
	pid_t watchdog;
	struct termios modes;
	char reset_sequence[256];
	char messages[MESSAGE_BYTES + 1];
	size_t message_size;
	char signal_stack[SIGNAL_STACK_BYTES];
} guard;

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

const char *terminal_guard_new_messages(void)
{
	const size_t half = MESSAGE_BYTES / 2;

	if (guard.message_size > half) {
		const char *oldest = guard.messages + guard.message_size - half;

		oldest = strchrnul(oldest, '\n');
		guard.message_size = strlen(oldest);
		memmove(guard.messages, oldest, guard.message_size + 1);
	}

	char *end = guard.messages + guard.message_size;
	ssize_t size = read(guard.messages_fd, end, half);

	guard.message_size += MAX(size, 0);
	guard.messages[guard.message_size] = '\0';
	return end;
}

const char *terminal_guard_all_messages(void)
{
	return guard.messages;
}

static void restore_terminal(void)
{
	write_text(STDOUT_FILENO, guard.reset_sequence);
	tcsetattr(guard.terminal_fd, TCSANOW, &guard.modes);
}

static void stop_watchdog(void)
{
	if (guard.watchdog > 0) {
		kill(guard.watchdog, SIGKILL);
		waitpid(guard.watchdog, NULL, 0);
	}
	close(guard.watchdog_pipe);
}

/* Safe in a signal handler. */
static void finish(bool restores)
{
	if (!atomic_exchange(&guard.active, false))
		return;
	stop_watchdog();
	/* After Ctrl-Z the terminal is as it was, and the shell's. */
	if (restores && !isendwin())
		restore_terminal();
	if (guard.messages_fd < 0)
		return;
	dup2(guard.real_stderr, STDERR_FILENO);
	while (*terminal_guard_new_messages())
		continue;
	write_text(STDERR_FILENO, guard.messages);
	close(guard.messages_fd);
	close(guard.real_stderr);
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

	sigaltstack(&(stack_t){ guard.signal_stack, 0, sizeof(guard.signal_stack) }, NULL);
	sigfillset(&action.sa_mask);
	for (size_t i = 0; i < ARRAY_SIZE(fatal); i++) {
		struct sigaction old;

		if (!sigaction(fatal[i], NULL, &old) && old.sa_handler == SIG_DFL)
			sigaction(fatal[i], &action, NULL);
	}
}

/* No handler runs for SIGKILL, which is how the kernel ends a program when memory runs out. */
static _Noreturn void run_watchdog(int watchdog_pipe)
{
	struct termios now;
	sigset_t all;
	char byte;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	dup2(guard.terminal_fd, STDERR_FILENO);
	dup2(watchdog_pipe, STDIN_FILENO);
	closefrom(STDERR_FILENO + 1);
	if (read(STDIN_FILENO, &byte, 1) == 0) {
		write_text(STDOUT_FILENO, guard.reset_sequence);
		/* Curses' modes, and not yet those of a shell's line editor. */
		if (!tcgetattr(STDERR_FILENO, &now) && !(now.c_oflag & ONLCR))
			tcsetattr(STDERR_FILENO, TCSANOW, &guard.modes);
	}
	_exit(EXIT_SUCCESS);
}

static void start_watchdog(void)
{
	int ends[2] = { -1, -1 };

	guard.watchdog = pipe2(ends, O_CLOEXEC) ? -1 : fork();
	if (guard.watchdog == 0)
		run_watchdog(ends[0]);
	close(ends[0]);
	guard.watchdog_pipe = ends[1];
}

/* A full pipe drops messages rather than hold up the thread that has them. */
static void capture_stderr(void)
{
	int ends[2];

	guard.messages_fd = -1;
	if (!isatty(STDERR_FILENO) || pipe2(ends, O_CLOEXEC | O_NONBLOCK))
		return;
	guard.messages_fd = ends[0];
	guard.real_stderr = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
	dup2(ends[1], STDERR_FILENO);
	close(ends[1]);
}

int terminal_guard_start(int terminal_fd)
{
	guard.terminal_fd = terminal_fd;
	tcgetattr(terminal_fd, &guard.modes);
	/* CAN first: the end may come in the middle of an escape sequence. */
	snprintf(guard.reset_sequence, sizeof(guard.reset_sequence), "\030\033[m%s%s%s",
		 keypad_local ?: "", cursor_normal ?: "", exit_ca_mode ?: "\r\n");
	start_watchdog();
	capture_stderr();
	guard.active = true;
	catch_fatal_signals();
	atexit(on_exit_call);
	return guard.messages_fd;
}

void terminal_guard_stop(void)
{
	finish(false);
}
