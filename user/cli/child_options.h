/* The command at the end of `record` and `top`. */
#pragma once

#include <argp.h>

#include "record/child.h"

/* For ARGP_KEY_ARG: this word and all after it are the command. */
void child_options_take_command(struct argp_state *state, struct child_options *options);
/* For ARGP_KEY_END. It ends the program as argp does. */
void child_options_check(struct argp_state *state, const struct child_options *options);
