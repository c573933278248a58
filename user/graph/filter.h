/* Which samples, and which part of each stack, a view is about. A zeroed filter keeps all. */
#pragma once

#include <regex.h>

#include "graph/function_names.h"

enum label_filter {
	FILTER_COMM,
	FILTER_PID,
	FILTER_TID,
	FILTER_CGROUP,
	FILTER_CONTAINER,
	FILTER_STATE,
	LABEL_FILTER_COUNT,
};

struct label_value {
	char *name, *value;
};

/* The text and the dso of a display name. */
struct function_in_dso {
	const char *text, *dso;
};

/*
 * Lists are stb_ds arrays of exact names, and patterns are searched in bare function names. The
 * filter borrows both. Stacks go through the fields in the order in which they stand here. A
 * waker's frames choose no samples, and are touched only by the fields that remove frames.
 */
struct filter {
	char **labels[LABEL_FILTER_COUNT];
	/* An stb_ds array. Of each name in it, a sample must have one of the values. */
	struct label_value *label_values;
	bool no_inline;
	/* As @no_inline, by mapping id. */
	const bool *no_inline_in;
	regex_t *focus, *ignore;
	regex_t *from;
	/* As @from, but it picks one of namesakes. */
	struct function_in_dso from_function;
	char **from_dsos;
	regex_t *ignore_callees;
	/*
	 * These remove frames, and drop a sample that has none left. As in pprof, the patterns are
	 * also searched in the paths of a frame's source file and of its program or library.
	 */
	regex_t *hide, *show;
	bool script_frames;
	size_t max_stack;
	/* Only frames that pass both lists make rows. A sample that has none is dropped. */
	char **dsos, **symbols;
	/* Holds the two lists against the innermost frame alone, for views of Self. */
	bool self_only;
};

bool filter_is_active(const struct filter *filter);

/* The label that the filter asks about and no sample of @profile has, or NULL. */
const char *filter_missing_label(const struct filter *filter, const struct profile *profile);

/*
 * A new profile with what is kept, in all its sample types. Its ids are not @profile's, so @names
 * is changed from the names of @profile to those of the result.
 */
struct profile *filter_apply(const struct filter *filter, const struct profile *profile,
			     struct function_names *names);

/* By frame id, whether it passes @dsos and @symbols; NULL if both are empty. The caller frees. */
bool *filter_row_frames(const struct filter *filter, const struct profile *profile,
			const struct function_names *names);

/* By frame id, whether its function's name matches; NULL if @pattern is. The caller frees. */
bool *frames_matching(const struct profile *profile, const regex_t *pattern);
