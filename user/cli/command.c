#include "cli/command.h"

#include "base/log.h"
#include "base/memory.h"
#include "cli/perf_usage.h"

static const struct argp_option verbosity_options[] = {
	{ "verbose", 'v', NULL, 0, "Say more on standard error", -1 },
	{ "quiet", 'q', NULL, 0, "Say only warnings and errors", -1 },
	{},
};

static error_t parse_verbosity(int key, UNUSED char *argument, UNUSED struct argp_state *state)
{
	if (key != 'v' && key != 'q')
		return ARGP_ERR_UNKNOWN;
	log_set_level(key == 'v' ? LOG_LEVEL_DEBUG : LOG_LEVEL_WARNING);
	return 0;
}

void command_parse(const struct argp *argp, int argc, char **argv, unsigned int flags, void *input)
{
	const struct argp verbosity = { verbosity_options, parse_verbosity };
	const struct argp_child children[] = { { argp }, { &verbosity }, {} };
	/* With no parser of its own, argp hands @input to the first child. */
	const struct argp root = { .children = children };

	perf_usage_check(&root, argc, argv, flags);
	argp_err_exit_status = EXIT_USAGE;
	if (argp_parse(&root, argc, argv, flags, NULL, input))
		exit(EXIT_USAGE);
}
