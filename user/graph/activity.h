/* How busy each command, or each thread, was over time. */
#pragma once

#include "graph/time_bins.h"

struct activity_row {
	/* NULL for the row of everything, and for that of the rows that did not fit. */
	const struct display_name *command;
	/* 0 in a row for a whole command. */
	int64_t tid;
	double weight;
	/* By bin. */
	float *weights;
};

struct activity {
	struct time_bins bins;
	/* It shows waits, since nothing else was recorded. Otherwise it shows running alone. */
	bool is_of_waits;
	struct activity_row all;
	/* An stb_ds array, heaviest first: by thread where there is only one command. */
	struct activity_row *rows;
};

/* Up to @columns bins and @most_rows rows. The profile must have times. */
void activity_init(struct activity *activity, const struct selection *selection, size_t columns,
		   size_t most_rows, bool by_thread);
void activity_deinit(struct activity *activity);
