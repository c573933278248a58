#include "cli/child_options.h"

#include <string.h>

void child_options_take_command(struct argp_state *state, struct child_options *options)
{
	options->argv = &state->argv[state->next - 1];
	state->next = state->argc;
}

void child_options_check(struct argp_state *state, const struct child_options *options)
{
	/* An empty "$@" must not turn into the whole machine. */
	if (!options->argv &&
	    (options->user || state->quoted || !strcmp(state->argv[state->argc - 1], "--")))
		argp_error(state, "the command is missing after --");
}
