#include "cli/period.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/containers.h"
#include "cli/filter_options.h"
#include "graph/time_slice.h"
#include "store/time_choice.h"
#include "store/time_range.h"

/* A window's ticks may reach this far beyond the times in its name. */
#define WINDOW_MARGIN_MS 250
/* A shorter period is blurred by a tenth or more. */
#define LEAST_TICKS 10

struct type_total {
	char *name;
	bool is_time;
	double all, untimed;
};

struct cutting {
	const struct period_options *options;
	struct interval extent;
	bool is_on_the_clock, has_times;
	/* stb_ds arrays. With --at, the one period is the moment. */
	struct interval *periods;
	struct type_total *totals;
};

void period_options_check(const struct period_options *options)
{
	if (options->time && options->at)
		usage_error("give either --time or --at");
	if ((options->time && time_choice_check_periods(options->time)) ||
	    (options->at && time_choice_check_moment(options->at)))
		exit(EXIT_USAGE);
}

static int refuse_untimed(void)
{
	return log_failure(
		ENODATA,
		"the profile has no times\n"
		"  This needs a recording made without --no-timeline or --memory. Folded stacks,\n"
		"  other tools' pprof and the files of an older stacktally have none.");
}

int period_require_times(const struct profile *profile)
{
	return timeline_exists(profile) ? 0 : refuse_untimed();
}

static void cutting_deinit(struct cutting *cutting)
{
	array_for_each(total, cutting->totals)
		free(total->name);
	arrfree(cutting->totals);
	arrfree(cutting->periods);
}

static int choose_periods(struct cutting *cutting)
{
	const struct period_options *options = cutting->options;
	struct interval extent = cutting->extent;
	bool has_stamps = !cutting->is_on_the_clock;
	int64_t moment;

	if (options->time)
		return time_choice_periods(options->time, extent, has_stamps, &cutting->periods);
	if (time_choice_moment(options->at, extent, has_stamps, &moment))
		return -EINVAL;
	moment -= moment == extent.end_ms;
	if (moment >= extent.start_ms && moment < extent.end_ms)
		arrput(cutting->periods, ((struct interval){ moment, moment + 1 }));
	return 0;
}

static int choose_periods_of(struct cutting *cutting, const struct profile *profile)
{
	cutting->extent =
		(struct interval){ timeline_origin_ms(profile), timeline_extent(profile).end_ms };
	cutting->is_on_the_clock = profile->start_ns;
	return period_require_times(profile) ?: choose_periods(cutting);
}

static struct type_total *total_of(struct cutting *cutting, const struct profile *profile,
				   struct sample_type type)
{
	const char *name = profile_string(profile, type.name);
	bool is_time = !strcmp(profile_string(profile, type.unit), UNIT_NANOSECONDS);

	array_for_each(total, cutting->totals) {
		if (!strcmp(total->name, name))
			return total;
	}
	arrput(cutting->totals, ((struct type_total){ xstrdup(name), is_time }));
	return &arrlast(cutting->totals);
}

static void count_untimed(struct cutting *cutting, const struct profile *profile)
{
	cutting->has_times |= timeline_exists(profile);
	for (size_t column = 0; column < profile_type_count(profile); column++) {
		struct type_total *total = total_of(cutting, profile, profile->types[column]);

		if (!strcmp(total->name, SAMPLE_TYPE_SAMPLES))
			continue;
		total->untimed += (double)timeline_untimed_weight(profile, column);
		for (uint32_t sample = 0; sample < profile->samples.count; sample++)
			total->all += (double)profile_sample_values(profile, sample)[column];
	}
}

static struct profile *cut(void *context, const struct profile *profile)
{
	struct cutting *cutting = context;
	struct profile *part;

	count_untimed(cutting, profile);
	if (cutting->options->at && cutting->periods)
		part = time_slice_at(profile, cutting->periods->start_ms);
	else
		part = time_slice(profile, cutting->periods, arrlenu(cutting->periods));
	part->timeline.origin_ms = cutting->extent.start_ms;
	return part;
}

static char *describe_extent(const struct cutting *cutting)
{
	struct interval extent = cutting->extent;
	double seconds = (double)(extent.end_ms - extent.start_ms) / 1e3;

	if (!cutting->is_on_the_clock)
		return xasprintf("It lasts %.3f s, and seconds count from its first sample.",
				 seconds);
	return xasprintf("It lasts %.3f s, from %s to %s.", seconds,
			 time_spell(extent.start_ms).text, time_spell(extent.end_ms).text);
}

static int refuse_period(const struct cutting *cutting)
{
	AUTO_FREE char *extent = describe_extent(cutting);

	return log_failure(ENOENT, "the recording has nothing of that time\n  %s", extent);
}

static void warn_if_coarse(const struct profile *part)
{
	uint32_t tick_ms = timeline_resolution_ms(part);

	if (tick_ms > 1 && part->duration_ns < LEAST_TICKS * (int64_t)NS_PER_MILLISECOND * tick_ms)
		log_warning("times are kept only to %" PRIu32
			    " ms, so this includes work from that far around it",
			    tick_ms);
}

static void report_omissions(const struct cutting *cutting, const struct profile *part)
{
	AUTO_FREE char *extent = describe_extent(cutting);

	if (!timeline_exists(part))
		log_warning("the recording has nothing of that time\n  %s", extent);
	else if (cutting->options->at && !part->samples.count)
		log_warning(
			"no thread was sampled at that moment\n  Give a period with --time. A recording with --wall also knows of threads that do not run.");
	else
		warn_if_coarse(part);
	array_for_each(total, cutting->totals) {
		if (total->untimed <= 0)
			continue;

		AUTO_FREE char *amount =
			total->is_time ? xasprintf("%.3f ms", total->untimed / NS_PER_MILLISECOND) :
					 xasprintf("%.0f", total->untimed);

		log_warning("%s of '%s' (%.2f%% of what was read) has no time, and is in no period",
			    amount, total->name, 100 * total->untimed / total->all);
	}
}

static bool is_near_a_period(const struct cutting *cutting, struct interval window)
{
	array_for_each(period, cutting->periods) {
		if (period->start_ms < window.end_ms + WINDOW_MARGIN_MS &&
		    period->end_ms > window.start_ms - WINDOW_MARGIN_MS)
			return true;
	}
	return false;
}

static int load_chosen(struct cutting *cutting, struct profile_file *files,
		       struct profile **profile)
{
	AUTO_PROFILE struct profile *merged = NULL;

	/* Each is cut before the merge, which could coarsen the times of a long period. */
	if (cutting->options->time)
		return profile_load_parts(files, arrlenu(files), cut, cutting, profile);

	int error = profile_load(files, arrlenu(files), &merged);

	if (!error)
		*profile = cut(cutting, merged);
	return error;
}

static int load_windows(struct cutting *cutting, struct profile_file *files,
			const struct interval *windows, struct profile **profile)
{
	AUTO_ARRFREE struct profile_file *chosen = NULL;

	cutting->is_on_the_clock = true;
	cutting->extent = intervals_extent(windows);

	int error = choose_periods(cutting);

	for (size_t i = 0; !error && i < arrlenu(windows); i++) {
		if (!is_near_a_period(cutting, windows[i]))
			continue;
		arrput(chosen, files[i]);
		files[i].profile = NULL;
	}
	if (!error)
		error = chosen ? load_chosen(cutting, chosen, profile) : refuse_period(cutting);
	array_for_each(file, chosen)
		profile_destroy(file->profile);
	return error ?: cutting->has_times ? 0 : refuse_untimed();
}

static int load_whole(struct cutting *cutting, struct profile_file *files, size_t count,
		      struct profile **profile)
{
	AUTO_PROFILE struct profile *whole = NULL;
	int error = profile_load(files, count, &whole) ?: choose_periods_of(cutting, whole);

	if (!error)
		*profile = cut(cutting, whole);
	return error;
}

int period_load(const struct period_options *options, struct profile_file *files, size_t count,
		const struct interval *windows, struct profile **profile)
{
	CLEANUP(cutting_deinit) struct cutting cutting = { options };
	AUTO_PROFILE struct profile *part = NULL;
	int error = windows ? load_windows(&cutting, files, windows, &part) :
			      load_whole(&cutting, files, count, &part);

	if (error)
		return error;
	report_omissions(&cutting, part);
	*profile = TAKE(part);
	return 0;
}

int period_split(const char *time, const struct profile *profile, struct profile **period,
		 struct profile **rest)
{
	CLEANUP(cutting_deinit) struct cutting cutting = { &(struct period_options){ time } };
	AUTO_ARRFREE struct interval *others = NULL;
	int error = choose_periods_of(&cutting, profile);
	int64_t start_ms = INT64_MIN;

	if (error)
		return error;
	array_for_each(each, cutting.periods) {
		if (start_ms < each->start_ms)
			arrput(others, ((struct interval){ start_ms, each->start_ms }));
		start_ms = each->end_ms;
	}
	if (start_ms < INT64_MAX)
		arrput(others, ((struct interval){ start_ms, INT64_MAX }));
	*period = cut(&cutting, profile);
	*rest = time_slice(profile, others, arrlenu(others));
	report_omissions(&cutting, *period);
	return 0;
}
