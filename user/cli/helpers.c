/* The hidden commands that stacktally's helper processes run. */
#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/stat.h>

#include "base/log.h"
#include "base/memory.h"
#include "cli/command.h"
#include "container/describer.h"
#include "process/opener_server.h"
#include "worker/debuginfod.h"
#include "worker/protocol.h"
#include "worker/server.h"

#define MOST_PARENT_FDS 16384

static bool started_as_helper(const char *title)
{
	struct stat status;

	if (!fstat(HELPER_SOCKET_FD, &status) && S_ISSOCK(status.st_mode))
		return true;
	log_error("`%s` is for stacktally's own use", title);
	return false;
}

static bool is_same_file(const char *path, const char *other_path)
{
	struct stat one, other;

	return !stat(path, &one) && !stat(other_path, &other) && one.st_dev == other.st_dev &&
	       one.st_ino == other.st_ino;
}

/* Its own, since one that it had inherited would not be marked close-on-exec. */
static bool parent_made_lifeline(pid_t parent, int fd)
{
	AUTO_FREE char *theirs = xasprintf("/proc/%d/fd/%d", parent, fd);
	AUTO_FREE char *ours = xasprintf("/proc/self/fd/%d", HELPER_LIFELINE_FD);
	AUTO_FREE char *info_path = xasprintf("/proc/%d/fdinfo/%d", parent, fd);
	AUTO_FCLOSE FILE *info = is_same_file(theirs, ours) ? fopen(info_path, "re") : NULL;
	char flags[16];

	return info && fscanf(info, "pos: %*s flags: %15s", flags) == 1 &&
	       (strtoul(flags, NULL, 8) & O_CLOEXEC);
}

/* Given capabilities with setcap, these commands would otherwise open any file for any caller. */
static bool may_keep_privileges(void)
{
	pid_t parent = getppid();
	AUTO_FREE char *program = xasprintf("/proc/%d/exe", parent);

	if (!getauxval(AT_SECURE))
		return true;
	if (!is_same_file(program, "/proc/self/exe"))
		return false;
	for (int fd = 0; fd < MOST_PARENT_FDS; fd++) {
		if (parent_made_lifeline(parent, fd))
			return true;
	}
	return false;
}

static int run_parse_files(int argc, char **argv)
{
	if (!started_as_helper(argv[0]))
		return EXIT_USAGE;
	return worker_serve((const char *const *)argv + 1, argc - 1);
}

static int run_fetch_debug_file(int argc, char **argv)
{
	if (!started_as_helper(argv[0]) || argc != 2)
		return EXIT_USAGE;
	return debuginfod_serve(argv[1]);
}

static int run_open_files(int argc, char **argv)
{
	if (!started_as_helper(argv[0]) || !may_keep_privileges())
		return EXIT_USAGE;
	opener_serve((const char *const *)argv + 1, argc - 1);
}

static int run_describe_containers(UNUSED int argc, char **argv)
{
	return started_as_helper(argv[0]) && may_keep_privileges() ? describer_serve() : EXIT_USAGE;
}

COMMAND(open_files, 0, NULL, run_open_files);
COMMAND(describe_containers, 0, NULL, run_describe_containers);
COMMAND(parse_files, 0, NULL, run_parse_files);
COMMAND(fetch_debug_file, 0, NULL, run_fetch_debug_file);
