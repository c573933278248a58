/* The filters that every command which shows a profile takes. */
#pragma once

#include <argp.h>

#include "base/log.h"
#include "cli/command.h"
#include "graph/selection.h"

struct filter_options {
	/* Owns what its filter points to. */
	struct selection_options selection;
	double percent_limit;
	bool has_percent_limit;
};

/* A child parser whose input is a zeroed struct filter_options. */
extern const struct argp filter_options_argp;

void filter_options_deinit(struct filter_options *options);

/* Selects @profile's default sample type, and warns if nothing is left. Words its failures. */
int filter_options_select(const struct filter_options *options, const struct profile *profile,
			  struct selection **selection);

/* Says why @options left nothing of @profile. */
void filter_options_warn_empty(const struct filter_options *options, const struct profile *profile);

/* These exit with EXIT_USAGE on a bad value. A pattern replaces the one in @pattern. */
void option_pattern(regex_t **pattern, const char *option, const char *text);
#define usage_error(...) (log_error(__VA_ARGS__), exit(EXIT_USAGE))

void pattern_destroy(regex_t *pattern);
