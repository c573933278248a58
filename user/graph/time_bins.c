#include "graph/time_bins.h"

#include "base/containers.h"
#include "profile/labels.h"

/* So much weight in each bin from @start up to @end. */
struct bin_piece {
	uint32_t start, end;
	float weight;
};

int64_t selection_event_weight(const struct selection *selection,
			       const struct timeline_event *event)
{
	if (event->column == selection->column)
		return event->weight;
	return strcmp(selection->event, SAMPLE_TYPE_SAMPLES) ? 0 : event->count;
}

static enum thread_state state_of(const struct profile *profile, label_set_id labels)
{
	enum sample_state state = label_state(profile, labels, SAMPLE_RUNNING);

	if (state == SAMPLE_RUNNING)
		return THREAD_RUNNING;
	return state == SAMPLE_RUNNABLE ? THREAD_RUNNABLE : THREAD_BLOCKED;
}

/* Returns how many pieces it takes: a partial bin, whole bins, and another partial one. */
static size_t split(const struct time_bins *bins, struct interval interval, double weight,
		    struct bin_piece pieces[static 3])
{
	int64_t width = bins->width_ms, last = (int64_t)bins->count * width - 1;
	int64_t from = MIN(MAX(interval.start_ms - bins->start_ms, 0), last);
	int64_t to = MAX(MIN(interval.end_ms - bins->start_ms, last + 1), from + 1);
	double rate = weight / (double)(to - from);
	size_t count = 0;

	while (from < to) {
		int64_t bin = from / width;
		int64_t whole_bins = from % width ? 0 : (to - from) / width;
		int64_t length = MIN(to, (bin + 1) * width) - from;

		pieces[count++] = (struct bin_piece){ bin, bin + (whole_bins ?: 1),
						      (float)(rate * (double)length) };
		from += length * (whole_bins ?: 1);
	}
	return count;
}

static size_t split_event(const struct time_bins *bins, const struct timeline_event *event,
			  struct bin_piece pieces[static 3])
{
	struct interval interval = { event->start_ms, timeline_event_end_ms(event) };
	int64_t weight = selection_event_weight(bins->selection, event);

	return weight ? split(bins, interval, (double)weight, pieces) : 0;
}

static void group_pieces(struct time_bins *bins)
{
	const struct profile *profile = bins->selection->profile;
	uint32_t samples = profile->samples.count;
	uint32_t *starts = bins->piece_starts = xcalloc(samples + 1, sizeof(*starts));
	struct bin_piece pieces[3];

	array_for_each(event, profile->timeline.events) {
		starts[event->sample] += split_event(bins, event, pieces);
		bins->weights[event->sample] +=
			(double)selection_event_weight(bins->selection, event);
	}
	for (uint32_t sample = 0; sample < samples; sample++)
		starts[sample + 1] += starts[sample];
	bins->pieces = xcalloc(starts[samples] + 1, sizeof(*bins->pieces));
	array_for_each(event, profile->timeline.events) {
		for (size_t i = split_event(bins, event, pieces); i--;)
			bins->pieces[--starts[event->sample]] = pieces[i];
	}
}

static void mark_recorded(struct time_bins *bins)
{
	struct bin_piece pieces[3];

	array_for_each(interval, bins->selection->profile->timeline.recorded) {
		double length = (double)(interval->end_ms - interval->start_ms);

		for (size_t i = split(bins, *interval, length / (double)bins->width_ms, pieces);
		     i--;) {
			for (uint32_t bin = pieces[i].start; bin < pieces[i].end; bin++)
				bins->recorded[bin] += pieces[i].weight;
		}
	}
}

void time_bins_init(struct time_bins *bins, const struct selection *selection, size_t most,
		    int64_t least_ms)
{
	const struct profile *profile = selection->profile;
	struct interval extent = timeline_extent(profile);
	int64_t length = extent.end_ms - extent.start_ms;

	*bins = (struct time_bins){ selection, extent.start_ms };
	bins->width_ms = MAX(least_ms, (length + (int64_t)most - 1) / (int64_t)most);
	bins->count = (length + bins->width_ms - 1) / bins->width_ms;
	bins->recorded = xcalloc(bins->count, sizeof(*bins->recorded));
	bins->states = xcalloc(profile->samples.count + 1, sizeof(*bins->states));
	bins->weights = xcalloc(profile->samples.count + 1, sizeof(*bins->weights));
	for (uint32_t sample = 0; sample < profile->samples.count; sample++)
		bins->states[sample] = state_of(profile, profile_sample(profile, sample)->labels);
	mark_recorded(bins);
	group_pieces(bins);
}

void time_bins_deinit(struct time_bins *bins)
{
	free(bins->recorded);
	free(bins->states);
	free(bins->piece_starts);
	free(bins->pieces);
	free(bins->weights);
}

float *time_bins_sum(const struct time_bins *bins, const uint32_t *samples, double unit)
{
	AUTO_FREE double *steps = xcalloc(bins->count + 1, sizeof(*steps));
	float *sums = xmalloc(bins->count * sizeof(*sums));
	double level = 0;

	array_for_each(sample, samples) {
		const struct bin_piece *piece = &bins->pieces[bins->piece_starts[*sample]];

		for (; piece < &bins->pieces[bins->piece_starts[*sample + 1]]; piece++) {
			steps[piece->start] += piece->weight;
			steps[piece->end] -= piece->weight;
		}
	}
	for (size_t bin = 0; bin < bins->count; bin++) {
		level += steps[bin];
		/* What is left of an empty bin is rounding. */
		sums[bin] = level > 1e-4 ? (float)(level / unit) : 0;
	}
	return sums;
}

uint32_t *time_bins_samples(const struct time_bins *bins, unsigned int states)
{
	uint32_t *samples = NULL;

	for (uint32_t sample = 0; sample < bins->selection->profile->samples.count; sample++) {
		if (bins->weights[sample] > 0 && states & 1U << bins->states[sample])
			arrput(samples, sample);
	}
	return samples;
}

struct interval time_bins_interval(const struct time_bins *bins, size_t start, size_t end)
{
	return (struct interval){ bins->start_ms + (int64_t)start * bins->width_ms,
				  MIN(bins->start_ms + (int64_t)end * bins->width_ms,
				      timeline_extent(bins->selection->profile).end_ms) };
}
