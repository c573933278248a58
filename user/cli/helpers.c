/* The hidden commands that stacktally's helper processes run. */
#include <sys/stat.h>

#include "base/log.h"
#include "base/memory.h"
#include "cli/command.h"
#include "worker/debuginfod.h"
#include "worker/protocol.h"
#include "worker/server.h"

static bool started_as_helper(const char *title)
{
	struct stat status;

	if (!fstat(HELPER_SOCKET_FD, &status) && S_ISSOCK(status.st_mode))
		return true;
	log_error("`%s` is for stacktally's own use", title);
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

COMMAND(parse_files, 0, NULL, run_parse_files);
COMMAND(fetch_debug_file, 0, NULL, run_fetch_debug_file);
