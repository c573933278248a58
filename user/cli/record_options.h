/* The options of every command that records: the scope, the event, and how stacks are walked. */
#pragma once

#include <argp.h>

#include "cli/event_options.h"

struct child;

struct record_arguments {
	/* Set .default_frequency, .timeline and .names.dwarf before parsing. */
	struct record_options options;
	bool all_cpus;
	struct event_arguments events;
};

/* A child parser whose input is a struct record_arguments. */
extern const struct argp record_arguments_argp;

void record_arguments_deinit(struct record_arguments *arguments);

/* @child, which is to run @path, becomes the scope unless an option has named one. */
void record_arguments_add_command(struct record_arguments *arguments, const struct child *child,
				  const char *path);

/* The value of @option, which must be above zero; otherwise it ends the program as argp does. */
uint64_t option_duration(struct argp_state *state, const char *option, const char *text);
uint64_t option_size(struct argp_state *state, const char *option, const char *text);
