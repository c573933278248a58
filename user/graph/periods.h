/* The periods that stand out in a recording, and the functions that make them differ. */
#pragma once

#include "graph/selection.h"

/* The share of steady recordings in which a period is found, at most. */
#define PERIODS_FALSE_ALARM 0.001

enum period_kind {
	/* The same amount of work, in other functions. */
	PERIOD_CHANGE,
	PERIOD_BURST,
	PERIOD_PAUSE,
	/* Threads wait where they seldom do. */
	PERIOD_WAIT,
};

struct period_cause {
	const struct display_name *function;
	/* With its callees: its share of the period, and of the rest of the recording. */
	double percent, usual_percent;
};

/* One thing that happened, once or several times. */
struct period {
	enum period_kind kind;
	/* An stb_ds array, earliest first, and the place in it of the most striking. */
	struct interval *times;
	size_t strongest;
	double strength;
	/* The running threads' weight in each ms, then and in the rest. */
	double rate, usual_rate;
	/* An stb_ds array, most telling first. Of a pause without waits, what it lacks. */
	struct period_cause *causes;
};

/* An stb_ds array of up to @most, most striking first. Empty for a profile without times. */
struct period *periods_find(const struct selection *selection, size_t most);
void periods_destroy(struct period *periods);

const char *period_kind_name(enum period_kind kind);
/* The mean step from one of its times to the next; 0 if there is only one. */
double period_step_ms(const struct period *period);
