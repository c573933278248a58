/* -e, -F, -c and -j: which events to record, and how often each. */
#pragma once

#include <argp.h>

#include "record/options.h"

#define BRANCH_FILTERS "any, any_call, any_ret, call, ind_call, ind_jmp, cond, u and k"

struct event_arguments {
	/* The events' names point into these. An stb_ds array. */
	char **texts;
	uint64_t frequency;
	uint64_t period;
	uint64_t branch_filter;
};

/* These three end the program as argp does, on a mistake. @list is the value of one option. */
void event_arguments_add(struct argp_state *state, struct event_arguments *arguments,
			 const char *list);
void event_arguments_add_branches(struct argp_state *state, struct event_arguments *arguments,
				  const char *list);
void event_arguments_complete(struct argp_state *state, const struct event_arguments *arguments,
			      struct record_options *options);

void event_arguments_deinit(struct event_arguments *arguments);
