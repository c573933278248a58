#include "worker/helper.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/containers.h"
#include "worker/protocol.h"

#define FIRST_UNUSED_FD (HELPER_LIFELINE_FD + 1)

static void set_descriptors(posix_spawn_file_actions_t *actions, int socket, int lifeline)
{
	posix_spawn_file_actions_init(actions);
	posix_spawn_file_actions_adddup2(actions, socket, HELPER_SOCKET_FD);
	posix_spawn_file_actions_adddup2(actions, lifeline, HELPER_LIFELINE_FD);
	posix_spawn_file_actions_addclosefrom_np(actions, FIRST_UNUSED_FD);
	/* Not the terminal, on which it could write anything. A container may have no /dev/null. */
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		posix_spawn_file_actions_adddup2(actions, HELPER_LIFELINE_FD, fd);
}

static void set_signals(posix_spawnattr_t *attributes)
{
	sigset_t all, blocked;

	/* A service manager signals the whole cgroup, and the recorder still has names to ask. */
	sigemptyset(&blocked);
	sigaddset(&blocked, SIGINT);
	sigaddset(&blocked, SIGTERM);
	sigaddset(&blocked, SIGHUP);
	sigfillset(&all);
	posix_spawnattr_init(attributes);
	posix_spawnattr_setsigmask(attributes, &blocked);
	posix_spawnattr_setsigdefault(attributes, &all);
	posix_spawnattr_setflags(attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK |
						     POSIX_SPAWN_SETSIGDEF);
}

static int spawn(pid_t *pid, const char **argv, const char *const *environment, int socket,
		 int lifeline)
{
	/* Out of the way of the number that the socket is about to take. */
	AUTO_CLOSE int moved_lifeline = fcntl(lifeline, F_DUPFD_CLOEXEC, FIRST_UNUSED_FD);
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;

	if (moved_lifeline < 0)
		return -errno;
	set_descriptors(&actions, socket, moved_lifeline);
	set_signals(&attributes);

	int error = posix_spawn(pid, "/proc/self/exe", &actions, &attributes, (char **)argv,
				(char **)environment);

	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	return -error;
}

int helper_start(struct helper *helper, const char *command, const char *const *arguments,
		 const char *const *environment)
{
	AUTO_ARRFREE const char **argv = NULL;
	int ends[2];
	pid_t pid = 0;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return -errno;

	AUTO_CLOSE int our_socket = ends[0];
	AUTO_CLOSE int its_socket = ends[1];

	if (pipe2(ends, O_CLOEXEC))
		return -errno;

	AUTO_CLOSE int its_lifeline = ends[0];
	AUTO_CLOSE int our_lifeline = ends[1];

	arrput(argv, "stacktally");
	arrput(argv, command);
	do
		arrput(argv, *arguments);
	while (*arguments++);

	int error = spawn(&pid, argv, environment, its_socket, its_lifeline);

	if (!error)
		*helper = (struct helper){ pid, TAKE_FD(our_socket), TAKE_FD(our_lifeline) };
	return error;
}

void helper_stop(struct helper *helper)
{
	if (!helper->pid)
		return;
	/* Without CAP_KILL the signal is refused, and the lifeline does the same. */
	kill(helper->pid, SIGKILL);
	close(helper->lifeline);
	close(helper->socket);
	TEMP_FAILURE_RETRY(waitpid(helper->pid, NULL, 0));
	*helper = (struct helper){};
}
