#include "graph/summary.h"

#include <string.h>

#include "base/containers.h"
#include "graph/summary_choice.h"
#include "graph/summary_places.h"
#include "graph/summary_wakers.h"
#include "profile/labels.h"

#define NEARLY_ALL_PERCENT 97
#define STACKS_TO_CHOOSE_FROM 10000

static enum sample_state state_of(const struct summary *summary, uint32_t sample)
{
	const struct profile *profile = summary->selection->profile;

	if (!summary->has_waits)
		return SAMPLE_RUNNING;
	return label_state(profile, profile_sample(profile, sample)->labels, SAMPLE_SLEEPING);
}

static enum section_kind charge_sample(const struct summary *summary,
				       const struct stack_reader *reader, uint32_t sample,
				       struct charge *charge)
{
	enum sample_state state = state_of(summary, sample);

	if (state == SAMPLE_RUNNABLE)
		return SECTION_RUNNABLE;
	if (state == SAMPLE_RUNNING) {
		*charge = charge_running(reader, sample);
		return SECTION_RUNNING;
	}
	*charge = charge_waiting(reader, sample);
	return charge->wait == WAIT_IDLE && state != SAMPLE_DISK ? SECTION_IDLE : SECTION_BLOCKED;
}

static bool has_thread_states(const struct selection *selection)
{
	const struct profile *profile = selection->source;

	if (!strcmp(selection->event, SAMPLE_TYPE_OFF_CPU))
		return true;
	for (label_set_id labels = 0; labels < profile->label_sets.count; labels++) {
		if (profile_find_label(profile, labels, LABEL_STATE))
			return true;
	}
	return false;
}

static bool weighs_cpu_time(const struct summary *summary)
{
	const char *event = summary->selection->event;

	return selection_is_time(summary->selection) &&
	       (!strcmp(event, SAMPLE_TYPE_CPU) || strstr(event, "-clock") ||
		(summary->has_waits && !strcmp(event, SAMPLE_TYPE_WALL)));
}

/* By frame id. A function is one place, though it is inlined here and called there. */
static display_name_id *identify_functions(const struct selection *selection)
{
	size_t count = selection->profile->frames.count;
	display_name_id *functions =
		xmemdup(name_table_of_frames(selection->name_table, GRANULARITY_FUNCTION),
			count * sizeof(*functions));
	CLEANUP(interner_deinit) struct interner texts = {};
	AUTO_ARRFREE const struct display_name **firsts = NULL;

	for (frame_id frame = 0; frame < count; frame++) {
		const struct display_name *name =
			name_table_get(selection->name_table, functions[frame]);
		uint32_t id = interner_add(&texts, name->text, strlen(name->text));

		if (id >= arrlenu(firsts))
			arrput(firsts, name);
		else if (!strcmp(firsts[id]->dso, name->dso))
			functions[frame] = firsts[id]->id;
	}
	return functions;
}

static bool is_running(const struct summary *summary, uint32_t sample)
{
	return state_of(summary, sample) == SAMPLE_RUNNING;
}

/*
 * Choosing takes several passes, so among very many running stacks it looks only at the heavy ones
 * and at evenly spaced weight of the others. What is reported is then added up from all.
 */
static void choose_places(const struct summary *summary, const struct stack_reader *reader,
			  struct place_choice *choices)
{
	const struct selection *selection = summary->selection;
	uint32_t count = selection->profile->samples.count;
	struct charge *charges[SECTION_COUNT] = {};
	int64_t running = 0, skipped = 0;

	for (uint32_t sample = 0; count > STACKS_TO_CHOOSE_FROM && sample < count; sample++)
		running +=
			is_running(summary, sample) ? selection_tally(selection, sample).weight : 0;

	int64_t step = MAX(running / STACKS_TO_CHOOSE_FROM, 1);

	for (uint32_t sample = 0; sample < count; sample++) {
		int64_t weight = selection_tally(selection, sample).weight;
		struct charge charge;

		if (weight < step && is_running(summary, sample)) {
			skipped += weight;
			weight = skipped - skipped % step;
			skipped -= weight;
		}
		if (!weight)
			continue;

		enum section_kind kind = charge_sample(summary, reader, sample, &charge);

		charge.tally.weight = weight;
		if (kind != SECTION_RUNNABLE)
			arrput(charges[kind], charge);
	}
	for (enum section_kind kind = 0; kind < SECTION_COUNT; kind++)
		place_choice_init(&choices[kind], reader, charges[kind]);
}

static int compare_places(const void *left, const void *right)
{
	const struct summary_place *a = left, *b = right;

	return tally_compare(a->tally, b->tally) ?: display_name_compare(a->name, b->name);
}

/* A place that got nothing is NULL in @sums. */
static struct summary_place *finish_places(const struct stack_reader *reader,
					   struct place_sums **sums, size_t count)
{
	struct summary_place *places = NULL;

	for (size_t i = 0; i < count; i++) {
		if (sums[i])
			arrput(places, place_sums_finish(sums[i], reader));
	}
	if (places)
		qsort(places, arrlenu(places), sizeof(*places), compare_places);
	while (arrlenu(places) > SUMMARY_MOST_PLACES) {
		struct summary_place last = arrpop(places);

		summary_place_deinit(&last);
	}
	return places;
}

static void add_up(struct summary *summary, const struct stack_reader *reader,
		   const struct place_choice *choices)
{
	const struct selection *selection = summary->selection;
	const struct profile *profile = selection->profile;
	AUTO_SUMS struct sums label_sets = {};
	struct place_sums **sums[SECTION_COUNT];

	for (enum section_kind kind = 0; kind < SECTION_COUNT; kind++)
		sums[kind] = xcalloc(arrlenu(choices[kind].places.items) + 1, sizeof(void *));
	for (uint32_t sample = 0; sample < profile->samples.count; sample++) {
		struct tally tally = selection_tally(selection, sample);
		struct charge charge;

		if (!tally.weight)
			continue;

		enum section_kind kind = charge_sample(summary, reader, sample, &charge);

		tally_add(&summary->sections[kind].tally, tally);
		sums_add(&label_sets, (struct sum_key){ profile_sample(profile, sample)->labels },
			 tally);
		if (kind == SECTION_RUNNABLE)
			continue;
		if (kind == SECTION_RUNNING)
			tally_add(&summary->layers[charge_layer(reader, &charge)], tally);

		uint32_t place = place_choice_assign(&choices[kind], reader, &charge);

		if (place == NO_PLACE)
			continue;
		sums[kind][place] = sums[kind][place] ?: place_sums_create();
		place_sums_add(sums[kind][place], reader, &charge);
	}
	for (enum section_kind kind = 0; kind < SECTION_COUNT; kind++) {
		summary->sections[kind].places =
			finish_places(reader, sums[kind], arrlenu(choices[kind].places.items));
		free(sums[kind]);
	}
	summary->processes = sums_count_label(profile, &label_sets, LABEL_PID);
	summary->commands = sums_group_by_label(selection, &label_sets, LABEL_COMM);
	summary->containers = sums_group_by_label(selection, &label_sets, LABEL_CONTAINER);
}

struct summary *summary_create(const struct selection *selection)
{
	struct summary *summary = xcalloc(1, sizeof(*summary));

	summary->selection = selection;
	summary->has_waits = has_thread_states(selection);
	summary->has_cpu_time = weighs_cpu_time(summary);
	summary->diagnosis = diagnosis_create(selection->source);

	AUTO_FREE struct code_role *roles = code_roles_create(selection, summary->has_waits);
	AUTO_FREE display_name_id *functions = identify_functions(selection);
	const struct stack_reader reader = { selection, roles, functions };
	struct place_choice choices[SECTION_COUNT];

	choose_places(summary, &reader, choices);
	add_up(summary, &reader, choices);
	if (summary->has_waits)
		summary->wakeups = summary_wakeups_create(&reader);
	for (enum section_kind kind = 0; kind < SECTION_COUNT; kind++)
		place_choice_deinit(&choices[kind]);
	summary->periods = periods_find(selection, 1);
	return summary;
}

void summary_destroy(struct summary *summary)
{
	if (!summary)
		return;
	for (enum section_kind kind = 0; kind < SECTION_COUNT; kind++) {
		array_for_each(place, summary->sections[kind].places)
			summary_place_deinit(place);
		arrfree(summary->sections[kind].places);
	}
	summary_wakeups_destroy(summary->wakeups);
	periods_destroy(summary->periods);
	arrfree(summary->commands);
	arrfree(summary->containers);
	diagnosis_deinit(&summary->diagnosis);
	free(summary);
}

bool summary_has_one_command(const struct summary *summary)
{
	return !summary->commands ||
	       percent_of(summary->commands->tally.weight, summary->selection->kept.weight) >=
		       NEARLY_ALL_PERCENT;
}

double summary_cores(const struct summary *summary)
{
	int64_t wall_ns = summary->selection->source->duration_ns;

	if (!summary->has_cpu_time || wall_ns <= 0)
		return 0;
	return (double)summary->sections[SECTION_RUNNING].tally.weight / (double)wall_ns;
}
