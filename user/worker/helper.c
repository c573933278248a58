#include "worker/helper.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/containers.h"
#include "worker/channel.h"
#include "worker/protocol.h"

#define FIRST_UNUSED_FD (HELPER_LIFELINE_FD + 1)
#define LOOKS_PER_PATIENCE 8
#define EXIT_PATIENCE_NS (100 * NS_PER_MILLISECOND)
#define EXIT_LIMIT_NS (2 * NS_PER_SECOND)
#define MOST_STUCK 16

/* Children belong to the whole process, so this list does too. */
static struct {
	pthread_mutex_t lock;
	pid_t *pids;
} stuck = { PTHREAD_MUTEX_INITIALIZER };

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

int helper_start_with_debug_dirs(struct helper *helper, const char *command,
				 const struct worker_options *options)
{
	AUTO_ARRFREE const char **arguments = NULL;

	for (size_t i = 0; i < options->debug_dir_count; i++)
		arrput(arguments, options->debug_dirs[i]);
	arrput(arguments, NULL);
	return helper_start(helper, command, arguments, (const char *[]){ NULL });
}

/* One that is stopped, as by a debugger, waits for no filesystem. */
static bool is_runnable_or_stopped(pid_t pid)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/stat", pid);
	AUTO_FCLOSE FILE *file = fopen(path, "re");
	char state;

	return file && fscanf(file, "%*s (%*[^)]) %c", &state) == 1 && strchr("RTt", state);
}

static uint64_t cpu_time_ns(pid_t pid)
{
	clockid_t clock;

	return clock_getcpuclockid(pid, &clock) ? 0 : clock_read_ns(clock);
}

/* Adds the CPU time of @pid and of its children, for which it may be waiting, to @used_ns. */
static bool family_can_run(pid_t pid, uint64_t *used_ns)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/task/%d/children", pid, pid);
	AUTO_FCLOSE FILE *children = fopen(path, "re");
	char number[16];
	bool can_run = false;

	do {
		*used_ns += cpu_time_ns(pid);
		can_run |= is_runnable_or_stopped(pid);
	} while (children && fscanf(children, "%15s", number) == 1 &&
		 (pid = (pid_t)strtol(number, NULL, 10)));
	return can_run;
}

/* Looks are counted, and not time, since we may be stopped or suspended ourselves. */
static int await_readable(int fd, pid_t pid, uint64_t patience_ns, uint64_t deadline_ns)
{
	uint64_t used_ns = 0;

	for (int blocked = 0; blocked < LOOKS_PER_PATIENCE;) {
		uint64_t now = monotonic_ns();

		if (now >= deadline_ns)
			return -ETIMEDOUT;

		uint64_t wait_ns = MIN(patience_ns / LOOKS_PER_PATIENCE, deadline_ns - now);

		if (poll(&(struct pollfd){ fd, POLLIN }, 1, wait_ns / NS_PER_MILLISECOND + 1) > 0)
			return 0;

		uint64_t before_ns = TAKE_LEAVING(used_ns, 0);
		bool can_run = family_can_run(pid, &used_ns);

		blocked = can_run || (before_ns && used_ns != before_ns) ? 0 : blocked + 1;
	}
	return -ESTALLED;
}

int helper_await(const struct helper *helper, uint64_t patience_ns, uint64_t deadline_ns)
{
	return await_readable(helper->socket, helper->pid, patience_ns, deadline_ns);
}

/* Returns how many are left, having added @killed unless that is 0. */
static size_t reap(pid_t killed)
{
	pthread_mutex_lock(&stuck.lock);
	if (killed)
		arrput(stuck.pids, killed);
	for (ptrdiff_t i = arrlen(stuck.pids); i--;) {
		if (waitpid(stuck.pids[i], NULL, WNOHANG))
			arrdelswap(stuck.pids, i);
	}

	size_t left = arrlenu(stuck.pids);

	pthread_mutex_unlock(&stuck.lock);
	return left;
}

void helper_stop(struct helper *helper)
{
	if (!helper->pid)
		return;
	close(helper->socket);

	AUTO_CLOSE int pidfd = (int)syscall(SYS_pidfd_open, helper->pid, 0);

	/* Without CAP_KILL the signal is refused, and the lifeline does the same. */
	kill(helper->pid, SIGKILL);
	close(helper->lifeline);
	await_readable(pidfd, helper->pid, EXIT_PATIENCE_NS, monotonic_ns() + EXIT_LIMIT_NS);
	reap(helper->pid);
	*helper = (struct helper){};
}

int helper_call(helper_function *function, const void *context, struct message *answer)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return -errno;

	AUTO_CLOSE int ours = ends[0], theirs = ends[1];
	pid_t pid = fork();

	if (pid < 0)
		return -errno;
	if (pid == 0) {
		/* Whoever reads our output must not wait for this process. */
		for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
			dup2(theirs, fd);

		struct message result = function(context);

		_exit(channel_send(theirs, &result, CHANNEL_NO_DEADLINE) != 0);
	}

	struct helper child = { pid, TAKE_FD(ours), TAKE_FD(theirs) };
	int error = helper_await(&child, HELPER_PATIENCE_NS, UINT64_MAX) ?:
			    channel_receive(child.socket, answer, PATH_MAX,
					    monotonic_ns() + HELPER_PATIENCE_NS);

	helper_stop(&child);
	return error ?: answer->value;
}

static struct message check_folder(const void *path)
{
	struct stat status;
	int error = stat(path, &status) ? -errno : S_ISDIR(status.st_mode) ? 0 : -ENOTDIR;

	return (struct message){ .value = error, .fd = -1 };
}

int helper_check_folder(const char *path)
{
	AUTO_MESSAGE struct message answer = EMPTY_MESSAGE;

	return helper_call(check_folder, path, &answer);
}

bool helper_too_many_are_stuck(void)
{
	return reap(0) >= MOST_STUCK;
}
