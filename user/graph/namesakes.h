/* Which of the frames that share a name are of one function. */
#pragma once

#include <stdbool.h>

#include "graph/path_table.h"

/* What some frames say about their function. Ids are 0, and texts "", for what is unknown. */
struct definition {
	const char *name, *signature, *path;
	uint32_t dso, build, file, start_line;
	input_set inputs;
	/* Those that have any code of its DSO. */
	input_set dso_inputs;
	/* The span of its physical frames. It is empty where @low is above @high. */
	uint64_t low, high;
	/* Up to this line, its file is seen to be the same in all inputs. */
	uint32_t unchanged_lines;
	bool is_script, in_library;
	/* @path is where it is declared, and not only where some of its lines are. */
	bool has_exact_file;
	/* It is of a recording without start lines, so @path may be included in another's body. */
	bool may_be_included;
	/* The view itself keeps it apart from its namesakes in other DSOs. */
	bool is_apart_by_dso;
	/* For namesakes_join(). */
	struct definition *joined;
	input_set joined_inputs;
	uint64_t version;
};

/*
 * Works out which of @definitions, which have one name, are one function. Reorders the array.
 * With @comparing, namesakes that one side cannot tell apart are one function on the other too.
 */
void namesakes_join(struct definition **definitions, size_t count, bool comparing);

/* The definition that stands for all of its function. */
struct definition *definition_function(struct definition *definition);
