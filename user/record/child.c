#include "record/child.h"

#include <errno.h>
#include <grp.h>
#include <poll.h>
#include <pwd.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/log.h"
#include "base/memory.h"
#include "base/quantity.h"
#include "worker/helper.h"

/* Signals and -d wait for as long as this. */
#define EXEC_PATIENCE_NS NS_PER_SECOND

static const struct passwd *find_user(const char *name)
{
	const struct passwd *user = getpwnam(name);
	uint64_t uid;

	return user || parse_integer(name, 0, UINT32_MAX, &uid) ? user : getpwuid(uid);
}

static int become(const struct passwd *user)
{
	if (initgroups(user->pw_name, user->pw_gid) || setgid(user->pw_gid) || setuid(user->pw_uid))
		return log_failure(errno, "cannot become %s: %s", user->pw_name, strerror(errno));
	setenv("HOME", user->pw_dir, true);
	setenv("USER", user->pw_name, true);
	setenv("LOGNAME", user->pw_name, true);
	return 0;
}

/*
 * The child first says which runtimes it expects. The channel then closes at exec, and a byte on it
 * tells the parent that the child failed instead.
 */
static _Noreturn void run_child(int channel, const struct child_options *options,
				const struct passwd *user, bool guesses)
{
	int status = EXIT_OWN_FAILURE;
	struct command_runtimes runtimes =
		guesses ? command_runtimes_map(options->argv) : (struct command_runtimes){};
	char go;

	send(channel, &runtimes, sizeof(runtimes), MSG_NOSIGNAL);
	if (read(channel, &go, 1) != 1)
		_exit(status);
	if (options->divert_output)
		dup2(STDERR_FILENO, STDOUT_FILENO);
	if (!user || !become(user)) {
		execvp(options->argv[0], options->argv);
		status = errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
		log_error("cannot run %s: %s%s", options->argv[0], strerror(errno),
			  status == EXIT_NOT_FOUND && getenv("SUDO_UID") ?
				  "\n  sudo has a PATH of its own: give the command's whole path." :
				  "");
	}
	send(channel, &go, 1, MSG_NOSIGNAL);
	_exit(status);
}

/* Returns -ESTALLED, with no message and no child, if the guess is stuck on a filesystem. */
static int fork_child(struct child *child, const struct child_options *options,
		      const struct passwd *user, sighandler_t on_child_exit, bool guesses)
{
	int channel[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, channel))
		return log_failure(errno, "cannot start the command: %s", strerror(errno));

	AUTO_CLOSE int ours = channel[0], theirs = channel[1];
	pid_t pid = fork();

	if (pid < 0)
		return log_failure(errno, "cannot start the command: %s", strerror(errno));
	if (pid == 0) {
		signal(SIGCHLD, on_child_exit);
		close(ours);
		run_child(theirs, options, user, guesses);
	}
	/* Or its death would go unseen. */
	close(TAKE_FD(theirs));

	struct helper guesser = { pid, ours, -1 };

	if (guesses && helper_await(&guesser, HELPER_PATIENCE_NS, UINT64_MAX)) {
		guesser.socket = TAKE_FD(ours);
		helper_stop(&guesser);
		return -ESTALLED;
	}
	*child = (struct child){ pid, syscall(SYS_pidfd_open, pid, 0), TAKE_FD(ours),
				 options->argv[0] };
	if (child->pidfd < 0)
		return log_failure(errno, "cannot watch the command: %s", strerror(errno));
	recv(child->channel, &child->runtimes, sizeof(child->runtimes), MSG_WAITALL);
	return 0;
}

int child_init(struct child *child, const struct child_options *options)
{
	const struct passwd *user = options->user ? find_user(options->user) : NULL;

	if (options->user && !user)
		return log_failure(ENOENT, "--run-as: there is no user '%s'", options->user);

	/* An ignored SIGCHLD would throw the exit status away. The command inherits what we did. */
	sighandler_t inherited = signal(SIGCHLD, SIG_DFL);
	int error = fork_child(child, options, user, inherited, true);

	if (error != -ESTALLED)
		return error;
	log_warning("a filesystem with the command, or a program that it names, does not answer");
	return fork_child(child, options, user, inherited, false);
}

static void wait_for_exit(struct child *child)
{
	int status = 0;

	waitpid(child->pid, &status, 0);
	child->exit_status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
	child->pid = 0;
}

void child_deinit(struct child *child)
{
	if (!child->name)
		return;
	if (child->channel >= 0) {
		close(child->channel);
		wait_for_exit(child);
	}
	close_indirect(&child->pidfd);
}

int child_exec(struct child *child)
{
	AUTO_CLOSE int channel = TAKE_FD(child->channel);
	char byte = 0;

	if (send(channel, &byte, 1, MSG_NOSIGNAL) == 1 &&
	    (helper_await(&(struct helper){ child->pid, channel }, EXEC_PATIENCE_NS, UINT64_MAX) ||
	     read(channel, &byte, 1) == 0))
		return 0;
	wait_for_exit(child);
	return -ECHILD;
}

bool child_reap(struct child *child, int timeout_ms)
{
	if (child->pid && poll(&(struct pollfd){ child->pidfd, POLLIN }, 1, timeout_ms) > 0)
		wait_for_exit(child);
	return !child->pid;
}
