/* The layout of a flame graph: boxes whose places are fractions of its width. */
#pragma once

#include "graph/call_tree.h"
#include "graph/change.h"

enum flame_role {
	/* The box at depth 0. */
	FLAME_ALL,
	FLAME_COMMAND,
	FLAME_FUNCTION,
	/*
	 * Siblings too narrow to draw. Without it, their weight would look like the parent's own.
	 */
	FLAME_PRUNED,
};

struct flame_box {
	enum flame_role role;
	/* For a command or a function. It belongs to a selection's name table. */
	const struct display_name *display_name;
	/* A function that is FRAME_NAME_WOKEN_BY, or stands on it. */
	bool of_waker;
	uint32_t depth;
	double left, width;
	/* A single profile is the @after of a change whose other fields are 0. */
	struct change total;
};

/*
 * Both return an stb_ds array for the caller to free, parents before children and the widest
 * sibling leftmost; NULL where there is nothing to draw. @min_width is a fraction. With
 * callers first, a waker's stack stands on its waiter's.
 */

/* With callers first, the stacks of several commands stand on a box for each. */
struct flame_box *flame_lay_out(const struct selection *waiters, enum call_order order,
				double min_width);

/* A box is as wide as its two sides together, so what vanished shows as well as what is new. */
struct flame_box *flame_lay_out_changes(const struct comparison *comparison, enum call_order order,
					double min_width);
