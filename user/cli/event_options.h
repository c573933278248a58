/* -e, -F and -c: which events to record, and how often each. */
#pragma once

#include <argp.h>

#include "record/options.h"

struct event_arguments {
	/* The events' names point into these. An stb_ds array. */
	char **texts;
	uint64_t frequency;
	uint64_t period;
};

/* These two end the program as argp does, on a mistake. @list is the value of one -e. */
void event_arguments_add(struct argp_state *state, struct event_arguments *arguments,
			 const char *list);
void event_arguments_complete(struct argp_state *state, const struct event_arguments *arguments,
			      struct record_options *options);

void event_arguments_deinit(struct event_arguments *arguments);
