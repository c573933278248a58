#include "cli/symbol_options.h"

#include <errno.h>
#include <string.h>

#include "base/containers.h"
#include "base/log.h"
#include "base/quantity.h"
#include "worker/helper.h"
#include "worker/worker.h"

enum {
	OPTION_DEBUG_DIR = 0x5100,
	OPTION_DEBUGINFOD,
	OPTION_DWARF,
	OPTION_NO_DWARF,
	OPTION_SYMBOL_TIMEOUT,
};

static const struct argp_option options[] = {
	{ "debug-dir", OPTION_DEBUG_DIR, "DIR", 0,
	  "Also look for debug files in DIR; may be repeated" },
	{ "debuginfod", OPTION_DEBUGINFOD, "URLS", OPTION_ARG_OPTIONAL,
	  "Fetch missing debug files from these servers (default: $DEBUGINFOD_URLS)" },
	{ "dwarf", OPTION_DWARF, NULL, 0, "Read source lines and inlined calls" },
	{ "no-dwarf", OPTION_NO_DWARF, NULL, 0, "Take names from symbol tables only" },
	{ "n", .flags = OPTION_ALIAS | OPTION_HIDDEN },
	{ "no", .flags = OPTION_ALIAS | OPTION_HIDDEN },
	{ "no-", .flags = OPTION_ALIAS | OPTION_HIDDEN },
	{ "symbol-timeout", OPTION_SYMBOL_TIMEOUT, "DURATION", 0,
	  "Settle for less from a file that takes longer to read (default: 30s)" },
	{},
};

void symbol_options_add_debug_dir(struct argp_state *state, struct worker_options *worker,
				  const char *path)
{
	const char **dirs = (const char **)worker->debug_dirs;
	int error = helper_check_folder(path);

	/* It is kept, since it may answer later. */
	if (error == -ESTALLED)
		log_warning("--debug-dir %s: its filesystem does not answer", path);
	else if (error)
		argp_failure(state, argp_err_exit_status, -error, "--debug-dir %s", path);
	arrput(dirs, path);
	worker->debug_dirs = dirs;
	worker->debug_dir_count = arrlen(dirs);
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct worker_options *worker = state->input;

	switch (key) {
	case OPTION_DEBUG_DIR:
		symbol_options_add_debug_dir(state, worker, argument);
		return 0;
	case OPTION_DEBUGINFOD:
		worker->debuginfod = true;
		worker->debuginfod_urls = argument ?: getenv("DEBUGINFOD_URLS");
		if (!worker->debuginfod_urls || !strstr(worker->debuginfod_urls, "://"))
			argp_error(state,
				   "--debuginfod has no server to ask\n"
				   "  Give --debuginfod=https://HOST or set DEBUGINFOD_URLS, "
				   "which sudo drops.");
		return 0;
	case OPTION_DWARF:
	case OPTION_NO_DWARF:
		worker->dwarf = key == OPTION_DWARF;
		return 0;
	case OPTION_SYMBOL_TIMEOUT:
		if (parse_duration(argument, &worker->time_limit_ns) || !worker->time_limit_ns)
			argp_error(state, "--symbol-timeout takes a duration such as 2m, not '%s'",
				   argument);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

const struct argp symbol_options_argp = { options, parse_option };
