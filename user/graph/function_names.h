/*
 * What each frame's function is called, so that two functions never have one name, and one function
 * has one name in all inputs. A name without a namesake stays as it is.
 */
#pragma once

#include "profile/profile.h"

/* Zeroed, it is empty. */
struct function_names {
	/* By frame id. NULL where the frame's own name will do. */
	const char **texts;
	/* By frame id. Equal for the copies of a program or library in different checkouts. */
	uint32_t *files;
	/* Of a pair, as dso_table_unmatched_inlines() gives it. A copy lacks it. */
	bool *unmatched_inlines;
	struct interner storage;
};

enum name_scope {
	/* For views that keep the functions of different programs and libraries apart themselves.
	 */
	UNIQUE_IN_DSO,
	/* For folded stacks, which have only the text. */
	UNIQUE_IN_PROFILE,
};

void function_names_init(struct function_names *names, const struct profile *profile,
			 enum name_scope scope);
/* Fills both of @names, so that the functions of two builds can be matched by their texts. */
void function_names_init_pair(struct function_names *names, const struct profile *before,
			      const struct profile *after);
void function_names_deinit(struct function_names *names);

/* The names of a profile's @count frames. The copy borrows the texts. */
struct function_names function_names_copy(const struct function_names *names, size_t count);

/* Makes them the names of a copy of their profile, in which frame i of @count is @new_ids[i]. */
void function_names_renumber(struct function_names *names, const frame_id *new_ids, size_t count,
			     size_t new_count);
