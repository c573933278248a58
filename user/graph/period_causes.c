#include "graph/period_causes.h"

#include <math.h>

#include "base/containers.h"
#include "graph/summary_roles.h"

#define MOST_CAUSES 3
/* A function that explains this much of what the best one does may be named in its place. */
#define NEARLY_AS_MUCH 0.85
/* Of what the first cause explains. */
#define LEAST_FURTHER_PART 0.15
#define LEAST_FURTHER_FACTOR 1.5
/* A change that comes with so much more work is a burst. */
#define BURST_FACTOR 1.5

/* The weight in the period, and in the rest. */
struct split {
	double inside, outside;
};

struct suspect {
	struct split all, unexplained;
	/* Its depth in the stacks, times their weight. */
	double depths;
	uint32_t last_sample;
};

struct explanation {
	const struct selection *selection;
	const display_name_id *names;
	struct code_role *roles;
	/* By sample. */
	struct split *splits;
	bool *is_explained;
	struct split total;
	/* The excess of a split is sign * (inside - scale * outside). */
	double sign, scale;
};

static double part_inside(const struct interval *times, const struct timeline_event *event)
{
	struct interval own = { event->start_ms, timeline_event_end_ms(event) };
	size_t count = arrlenu(times);
	int64_t inside_ms = 0;

	for (size_t i = intervals_first_ending_after(times, count, own.start_ms);
	     i < count && times[i].start_ms < own.end_ms; i++) {
		struct interval common = interval_overlap(own, times[i]);

		inside_ms += common.end_ms - common.start_ms;
	}
	return (double)inside_ms / event->length_ms;
}

static double length_ms(const struct interval *intervals)
{
	int64_t sum = 0;

	array_for_each(interval, intervals)
		sum += interval->end_ms - interval->start_ms;
	return (double)sum;
}

static void add_split(struct split *sum, struct split amount)
{
	sum->inside += amount.inside;
	sum->outside += amount.outside;
}

static double excess(const struct explanation *explanation, struct split split)
{
	return explanation->sign * (split.inside - explanation->scale * split.outside);
}

/* By display name, for the caller to free. */
static struct suspect *sum_functions(const struct explanation *explanation)
{
	const struct selection *selection = explanation->selection;
	struct suspect *suspects =
		xcalloc(name_table_size(selection->name_table), sizeof(*suspects));

	for (uint32_t sample = 0; sample < selection->profile->samples.count; sample++) {
		struct split split = explanation->splits[sample];
		struct stack stack = selection_stack(selection, sample);

		for (size_t depth = 0; depth < stack.depth && split.inside + split.outside > 0;
		     depth++) {
			struct suspect *suspect =
				&suspects[explanation->names[stack.frames[depth]]];

			if (TAKE_LEAVING(suspect->last_sample, sample + 1) == sample + 1)
				continue;
			add_split(&suspect->all, split);
			suspect->depths += (double)depth * (split.inside + split.outside);
			if (!explanation->is_explained[sample])
				add_split(&suspect->unexplained, split);
		}
	}
	return suspects;
}

/* Higher for what says more: a real function, of the program's own, and not inlined. */
static int rank_of(const struct explanation *explanation, display_name_id id)
{
	const struct display_name *name = name_table_get(explanation->selection->name_table, id);
	struct code_role role = explanation->roles[name->frame];

	return code_role_is_shown(role) ? 2 * (1 + role.owner) + !role.inlined : role.named;
}

static double mean_depth(const struct suspect *suspect)
{
	return suspect->depths / (suspect->all.inside + suspect->all.outside);
}

/* Callers explain as much as their callees, so the innermost of the best is taken. -1 for none. */
static ptrdiff_t best_suspect(const struct explanation *explanation, const struct suspect *suspects,
			      double least_excess)
{
	size_t count = name_table_size(explanation->selection->name_table);
	ptrdiff_t best = -1;
	double most = 0;

	for (size_t id = 0; id < count; id++)
		most = fmax(most, excess(explanation, suspects[id].unexplained));
	for (size_t id = 0; id < count && most > least_excess; id++) {
		if (excess(explanation, suspects[id].unexplained) < NEARLY_AS_MUCH * most)
			continue;

		int order = best < 0 ? 1 : rank_of(explanation, id) - rank_of(explanation, best);

		if (order > 0 ||
		    (!order && mean_depth(&suspects[id]) > mean_depth(&suspects[best])))
			best = (ptrdiff_t)id;
	}
	return best;
}

static void mark_explained(struct explanation *explanation, display_name_id function)
{
	const struct selection *selection = explanation->selection;

	for (uint32_t sample = 0; sample < selection->profile->samples.count; sample++) {
		struct stack stack = selection_stack(selection, sample);

		for (size_t depth = 0; depth < stack.depth; depth++)
			explanation->is_explained[sample] |=
				explanation->names[stack.frames[depth]] == function;
	}
}

static void add_causes(struct period *period, struct explanation *explanation)
{
	struct split total = explanation->total;
	double least_excess = 0;

	while (arrlen(period->causes) < MOST_CAUSES) {
		AUTO_FREE struct suspect *suspects = sum_functions(explanation);
		ptrdiff_t best = best_suspect(explanation, suspects, least_excess);

		if (best < 0)
			return;

		struct split all = suspects[best].all;
		struct period_cause cause = {
			name_table_get(explanation->selection->name_table, best),
			total.inside ? 100 * all.inside / total.inside : 0,
			total.outside ? 100 * all.outside / total.outside : 0
		};

		/* A common function's share wanders by as much as a rare one's cause weighs. */
		if (period->causes && explanation->sign > 0 &&
		    all.inside < LEAST_FURTHER_FACTOR * explanation->scale * all.outside)
			return;
		if (!period->causes)
			least_excess = LEAST_FURTHER_PART *
				       excess(explanation, suspects[best].unexplained);
		arrput(period->causes, cause);
		mark_explained(explanation, best);
	}
}

void period_explain(struct period *period, const struct time_bins *bins)
{
	const struct selection *selection = bins->selection;
	const struct profile *profile = selection->profile;
	AUTO_FREE struct split *splits = xcalloc(profile->samples.count, sizeof(*splits));
	AUTO_FREE bool *is_explained = xcalloc(profile->samples.count, sizeof(*is_explained));
	AUTO_FREE struct code_role *roles = code_roles_create(selection, false);
	struct explanation explanation = {
		selection,    name_table_of_frames(selection->name_table, GRANULARITY_FUNCTION),
		roles,	      splits,
		is_explained, .sign = 1
	};
	double inside_ms = length_ms(period->times);
	double outside_ms = fmax(length_ms(profile->timeline.recorded) - inside_ms, 1);
	struct split states[THREAD_STATES] = {};

	array_for_each(event, profile->timeline.events) {
		double weight = (double)selection_event_weight(selection, event);
		double inside = weight * part_inside(period->times, event);
		struct split split = { inside, weight - inside };

		add_split(&states[bins->states[event->sample]], split);
		add_split(&explanation.total, split);
		/* Of a change in what runs, the threads that wait for it are not the cause. */
		if (period->kind >= PERIOD_PAUSE || bins->states[event->sample] != THREAD_BLOCKED)
			add_split(&splits[event->sample], split);
	}
	period->rate = states[THREAD_RUNNING].inside / inside_ms;
	period->usual_rate = states[THREAD_RUNNING].outside / outside_ms;
	explanation.scale = inside_ms / outside_ms;
	if (period->kind == PERIOD_CHANGE && period->rate >= BURST_FACTOR * period->usual_rate)
		period->kind = PERIOD_BURST;
	else if (period->kind == PERIOD_CHANGE && period->rate > 0 && period->usual_rate > 0)
		explanation.scale *= period->rate / period->usual_rate;
	else if (period->kind == PERIOD_PAUSE && !states[THREAD_BLOCKED].inside)
		explanation.sign = -1;
	add_causes(period, &explanation);
}
