/* Names, weights and the facts of a selection, as people read them. Strings are the caller's. */
#pragma once

#include "graph/selection.h"
#include "graph/sort_key.h"
#include "view/terminal.h"

struct text_options {
	bool full_names;
	/* Columns for Self's sample count and weight. */
	bool show_count, show_weight;
};

/* Shortened unless @full_names, marked if inlined, and safe for a terminal. */
char *wording_name(const struct display_name *display_name, bool full_names);
/* The same, after "[k] " or "[.] " if @key's values are functions. */
char *wording_cell(const struct sort_key *key, const struct display_name *display_name,
		   bool full_names);

/* Such as "1.50 MB". Each unit is 1,024 times the last. */
char *wording_size(int64_t bytes);
/* "12.3 ms" where @selection weighs time, a size where it weighs bytes, else the bare number. */
char *wording_weight(const struct selection *selection, int64_t weight);

/* Lines that say what was sampled, how much, and how far it can be trusted. */
char *wording_summary(const struct selection *selection);
/* Those lines, each after "# " and @prefix. */
void wording_print_summary(const struct terminal *terminal, const char *prefix,
			   const struct selection *selection);
/* For one of several events that are shown together, so it does not name the others. */
void wording_print_side_summary(const struct terminal *terminal, const struct selection *selection);

/* The columns that printable @text takes on a terminal. */
int wording_width(const char *text);

/* perf's colours for a share of the total. */
enum colour wording_heat(double percent);
