/* Prints what process/ makes of a path or a name, for tests/live/test_container_names.py. */
#include <locale.h>
#include <string.h>

#include "base/memory.h"
#include "container/cgroup.h"
#include "container/describer.h"
#include "worker/protocol.h"
#include "worker/sandbox.h"
#include "worker/server.h"

/* The sanitizers cannot run in the worker's sandbox, so these take its place. */
int sandbox_tie_to_recorder(void)
{
	return 0;
}

int sandbox_drop_privileges(void)
{
	return 0;
}

int sandbox_restrict_system_calls(void)
{
	return 0;
}

static int print_path(int fd)
{
	AUTO_FREE char *link = xasprintf("/proc/self/fd/%d", fd);
	AUTO_FREE char *path = realpath(link, NULL);

	if (!path)
		return EXIT_FAILURE;
	puts(path);
	return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
	CLEANUP(container_deinit) struct container container = { 0 };
	CLEANUP(describer_deinit) struct describer describer = { 0 };

	setlocale(LC_CTYPE, "C.UTF-8");
	if (argc == 2 && !strcmp(argv[1], HELPER_DESCRIBE))
		return describer_serve();
	if (argc == 2 && !strcmp(argv[1], HELPER_PARSE))
		return worker_serve(NULL, 0);
	if (argc != 3)
		return EXIT_FAILURE;
	if (!strcmp(argv[1], "cgroup"))
		return print_path(cgroup_open(argv[2]));
	if (strcmp(argv[1], "describe"))
		return print_path(
			container_open_cgroup(&describer, argv[2], !strcmp(argv[1], "quietly")));
	describer_describe(&describer, argv[2], false, &container);
	printf("%s\n%s\n%s\n", container.name ?: "", container.id ?: "", container.pod ?: "");
	return EXIT_SUCCESS;
}
