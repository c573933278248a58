#include "graph/selection.h"

#include <errno.h>
#include <string.h>

#include "base/log.h"
#include "graph/time_slice.h"
#include "profile/facts.h"
#include "profile/labels.h"
#include "profile/quality.h"
#include "profile/wakers.h"

static struct tally read_tally(const struct selection *selection, const struct profile *profile,
			       uint32_t sample)
{
	const int64_t *values = profile_sample_values(profile, sample);
	struct tally tally = { .weight = values[selection->column] };

	if (selection->is_memory)
		tally.count = tally.weight / BYTES_PER_CHOSEN_PAGE;
	else if (tally.weight && selection->count_column >= 0)
		tally.count = values[selection->count_column];

	const struct label *thinning =
		selection->is_thinned ?
			profile_find_label(profile, profile_sample(profile, sample)->labels,
					   LABEL_THINNING) :
			NULL;

	if (thinning && thinning->number > 1)
		tally.thinning_variance = (double)tally.count * (double)(thinning->number - 1);
	return tally;
}

static int sum_samples(const struct selection *selection, const struct profile *profile,
		       struct tally *sum)
{
	*sum = (struct tally){};
	for (uint32_t sample = 0; sample < profile->samples.count; sample++) {
		struct tally tally = read_tally(selection, profile, sample);

		sum->thinning_variance += tally.thinning_variance;
		if (tally.weight < 0 || tally.count < 0)
			return log_failure(
				ERANGE,
				"the profile has negative '%s' values, as a difference of two has\n"
				"  Give the two profiles to `stacktally diff`.",
				selection->event);
		if (__builtin_add_overflow(sum->weight, tally.weight, &sum->weight) ||
		    __builtin_add_overflow(sum->count, tally.count, &sum->count))
			return log_failure(ERANGE, "the sum of the '%s' values exceeds 63 bits",
					   selection->event);
	}
	return 0;
}

/* Where several events met the same stack, its one count cannot be split among them. */
static int find_count_column(const struct profile *profile, int column)
{
	int samples = profile_find_type(profile, SAMPLE_TYPE_SAMPLES);
	int branches = profile_find_type(profile, SAMPLE_TYPE_BRANCHES);

	if (column == samples || column == branches)
		return column;
	for (int other = 0; samples >= 0 && other < (int)profile_type_count(profile); other++) {
		if (other == column || other == samples || other == branches)
			continue;
		for (uint32_t sample = 0; sample < profile->samples.count; sample++) {
			const int64_t *values = profile_sample_values(profile, sample);

			/* A sample of one event may also be in a sum, as of two kinds of core. */
			if (values[column] && values[other] &&
			    label_event_column(profile, profile_sample(profile, sample)->labels) <
				    0)
				return -1;
		}
	}
	return samples;
}

static uint32_t *find_waiter_depths(const struct profile *profile)
{
	string_id woken_by = profile_woken_by(profile);
	uint32_t *depths = woken_by ? xcalloc(profile->stacks.count, sizeof(*depths)) : NULL;

	for (stack_id id = 0; depths && id < profile->stacks.count; id++)
		depths[id] = stack_of_waiter(profile, profile_stack(profile, id), woken_by).depth;
	return depths;
}

int selection_create(const struct profile *profile, const struct selection_options *options,
		     struct selection **result)
{
	AUTO_SELECTION struct selection *selection = xcalloc(1, sizeof(*selection));
	struct sample_type type = profile->types[options->column];

	if (options->time.start_ms < options->time.end_ms)
		profile = selection->sliced = time_slice(profile, &options->time, 1);
	selection->source = selection->profile = profile;
	selection->column = options->column;
	selection->event = profile_string(profile, type.name);
	selection->unit = profile_string(profile, type.unit);
	selection->is_thinned = profile_count(profile, COUNT_THINNED) != 0;
	selection->is_memory = memory_is_column(profile, options->column);
	selection->count_column = selection->is_memory ?
					  profile_find_type(profile, SAMPLE_TYPE_SAMPLES) :
					  find_count_column(profile, (int)options->column);

	int error = sum_samples(selection, profile, &selection->whole);

	if (error)
		return error;
	selection->kept = selection->whole;

	struct function_names *names = &selection->function_names;

	if (options->compared_names)
		*names = function_names_copy(options->compared_names, profile->frames.count);
	else
		function_names_init(names, profile, UNIQUE_IN_DSO);
	if (filter_is_active(&options->filter)) {
		selection->profile = selection->filtered =
			filter_apply(&options->filter, profile, names);
		selection->row_frames =
			filter_row_frames(&options->filter, selection->profile, names);
		error = sum_samples(selection, selection->profile, &selection->kept);
		if (error)
			return error;
	}
	selection->total = options->relative ? selection->kept : selection->whole;
	selection->waiter_depths = find_waiter_depths(selection->profile);
	selection->name_table =
		name_table_create(selection->profile, names, options->compared_names);
	*result = TAKE(selection);
	return 0;
}

void selection_destroy(struct selection *selection)
{
	if (!selection)
		return;
	name_table_destroy(selection->name_table);
	function_names_deinit(&selection->function_names);
	free(selection->row_frames);
	free(selection->waiter_depths);
	profile_destroy(selection->filtered);
	profile_destroy(selection->sliced);
	free(selection);
}

bool selection_is_time(const struct selection *selection)
{
	return strcmp(selection->unit, UNIT_NANOSECONDS) == 0;
}

bool selection_is_size(const struct selection *selection)
{
	return strcmp(selection->unit, UNIT_BYTES) == 0;
}

struct tally selection_tally(const struct selection *selection, uint32_t sample)
{
	return read_tally(selection, selection->profile, sample);
}

struct stack selection_stack_with_waker(const struct selection *selection, uint32_t sample)
{
	const struct profile *profile = selection->profile;

	return stack_or_unknown(profile_stack(profile, profile_sample(profile, sample)->stack));
}

struct stack selection_stack(const struct selection *selection, uint32_t sample)
{
	stack_id id = profile_sample(selection->profile, sample)->stack;
	struct stack stack = profile_stack(selection->profile, id);

	if (selection->waiter_depths)
		stack.depth = selection->waiter_depths[id];
	return stack_or_unknown(stack);
}

struct stack selection_waker_stack(const struct selection *selection, uint32_t sample)
{
	return stack_of_waker(selection_stack_with_waker(selection, sample),
			      selection_stack(selection, sample));
}
