#include "store/time_choice.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/containers.h"
#include "base/log.h"
#include "base/quantity.h"
#include "store/time_range.h"

#define BLANKS " \t"
#define HALF_DAY_MS (12 * 3600 * 1000LL)

enum time_form {
	FORM_OMITTED,
	FORM_SECONDS,
	FORM_PERCENT,
	FORM_CLOCK,
};

struct choice {
	const char *text;
	struct interval extent;
	/* @extent is made up, so times of different forms cannot be compared. */
	bool only_checks;
	/* @extent is on perf's clock, which counts from boot. */
	bool has_stamps;
	struct interval *periods;
};

static char *trim(char *text)
{
	char *end = text + strlen(text);

	while (end > text && strchr(BLANKS, end[-1]))
		*--end = '\0';
	return text + strspn(text, BLANKS);
}

static int64_t at_percent(struct interval extent, double percent)
{
	/* 3 * 0.1 is not 0.3, and yet both must give the same moment. */
	double rounded = round(percent * 1e9) / 1e9;

	return extent.start_ms + llround((double)(extent.end_ms - extent.start_ms) * rounded / 100);
}

/* Sets @time_ms only for seconds and percentages. */
static enum time_form read_offset(const char *text, struct interval extent, int64_t *time_ms)
{
	uint64_t nanoseconds;
	double percent;

	if (!*text)
		return FORM_OMITTED;
	if (strchr(text, '%') && !parse_percent(text, 100, &percent)) {
		*time_ms = at_percent(extent, percent);
		return FORM_PERCENT;
	}
	if (parse_duration(text, &nanoseconds))
		return FORM_CLOCK;
	*time_ms = extent.start_ms + llround((double)nanoseconds / NS_PER_MILLISECOND);
	return FORM_SECONDS;
}

/* A time of day means the one in or nearest to the recording, and the later of several. */
static int64_t latest_ms(struct interval extent)
{
	return MAX(extent.end_ms, (extent.start_ms + extent.end_ms) / 2 + HALF_DAY_MS);
}

static int refuse(const struct choice *choice)
{
	return log_failure(
		EINVAL,
		"--time: '%s' is not a period\n"
		"  Write START,STOP in seconds from the start or as clock times: 4,4.2 or\n"
		"  03:10,03:10:30. 10%%-20%% and 10%%/2 are both the second tenth.",
		choice->text);
}

static bool holds(struct interval extent, int64_t time_ms)
{
	return time_ms >= extent.start_ms && time_ms < extent.end_ms;
}

/* What @text means to perf, or @otherwise if it is not in seconds. */
static int64_t read_stamp(const char *text, int64_t otherwise)
{
	int64_t time_ms;

	return read_offset(text, (struct interval){}, &time_ms) == FORM_SECONDS ? time_ms :
										  otherwise;
}

/*
 * perf takes time stamps where we take seconds from the start. Refuses those that lie past the end
 * as seconds, and warns of those that could be either. @spelling is how to write them as stamps.
 */
static int check_for_stamps(struct interval extent, struct interval stamps, const char *spelling)
{
	int64_t length = extent.end_ms - extent.start_ms;
	bool stops_inside = holds(extent, stamps.end_ms);

	if (!extent.start_ms || stamps.start_ms >= extent.end_ms || stamps.end_ms < extent.start_ms)
		return 0;

	AUTO_FREE char *message =
		xasprintf("seconds count from the first sample, whose time stamp is %.3f\n"
			  "  For perf's time stamps, write %s",
			  (double)extent.start_ms / 1e3, spelling);

	if (stamps.start_ms > length || (stops_inside && stamps.end_ms > length))
		return log_failure(EINVAL, "%s", message);
	if (stops_inside || holds(extent, stamps.start_ms))
		log_warning("%s", message);
	return 0;
}

static int check_period_for_stamps(struct interval extent, const char *start, const char *stop)
{
	struct interval stamps = { read_stamp(start, INT64_MIN), read_stamp(stop, INT64_MAX) };
	AUTO_FREE char *spelling =
		xasprintf("--time %s%s,%s%s", stamps.start_ms == INT64_MIN ? "" : "@", start,
			  stamps.end_ms == INT64_MAX ? "" : "@", stop);

	return check_for_stamps(extent, stamps, spelling);
}

static int add_period(struct choice *choice, const char *start, const char *stop)
{
	struct interval period = ALL_TIME;
	enum time_form start_form = read_offset(start, choice->extent, &period.start_ms);
	enum time_form stop_form = read_offset(stop, choice->extent, &period.end_ms);
	int64_t latest = latest_ms(choice->extent);

	if ((start_form == FORM_CLOCK && strchr(start, '%')) ||
	    (stop_form == FORM_CLOCK && strchr(stop, '%')))
		return refuse(choice);
	if (start_form == FORM_CLOCK &&
	    time_parse(start, realtime_ms(), latest, false, &period.start_ms))
		return -EINVAL;
	if (stop_form == FORM_CLOCK &&
	    time_parse(stop, realtime_ms(), start_form == FORM_CLOCK ? period.start_ms : latest,
		       start_form == FORM_CLOCK, &period.end_ms))
		return -EINVAL;
	if (period.start_ms > period.end_ms && (start_form == stop_form || !choice->only_checks))
		return log_failure(EINVAL, "--time: '%s' ends before it starts", choice->text);
	arrput(choice->periods, period);
	return choice->has_stamps ? check_period_for_stamps(choice->extent, start, stop) : 0;
}

/* "10%/2" or "10%-20%" */
static int add_percent_period(struct choice *choice, char *text)
{
	char *mark = strpbrk(text, "/-");
	uint64_t position;
	double percent;

	if (!mark)
		return refuse(choice);

	bool is_slice = *mark == '/';

	*mark = '\0';
	if (!strchr(text, '%') || parse_percent(trim(text), 100, &percent))
		return refuse(choice);
	if (!is_slice)
		return strchr(mark + 1, '%') ? add_period(choice, trim(text), trim(mark + 1)) :
					       refuse(choice);
	if (parse_integer(trim(mark + 1), 1, UINT32_MAX, &position) || !percent ||
	    percent * (double)(position - 1) >= 100)
		return refuse(choice);
	arrput(choice->periods,
	       ((struct interval){ at_percent(choice->extent, percent * (double)(position - 1)),
				   at_percent(choice->extent, percent * (double)position) }));
	return 0;
}

static int add_pair(struct choice *choice, char *text)
{
	char *comma = strchr(text, ',');

	if (!comma || strchr(comma + 1, ','))
		return refuse(choice);
	*comma = '\0';
	return add_period(choice, trim(text), trim(comma + 1));
}

static bool lists_percent_periods(const char *text)
{
	const char *sign = strchr(text, '%');

	if (!sign)
		return false;
	sign += 1 + strspn(sign + 1, BLANKS);
	return *sign == '/' || *sign == '-';
}

/* As in perf, commas part percentages, and blanks part pairs. A clock time may have blanks too. */
static int read_periods(struct choice *choice)
{
	AUTO_FREE char *copy = xstrdup(choice->text);
	bool in_percent = lists_percent_periods(copy);
	const char *separators = in_percent ? "," : BLANKS;
	char *rest = NULL;
	int error = 0;

	if (!in_percent && strchr(copy, ',') == strrchr(copy, ','))
		return add_pair(choice, copy);
	for (char *item = strtok_r(copy, separators, &rest); item && !error;
	     item = strtok_r(NULL, separators, &rest))
		error = in_percent ? add_percent_period(choice, item) : add_pair(choice, item);
	return error;
}

/* A tick may reach past an end of the recording, and must not be left between two periods. */
static int64_t opened(int64_t time_ms, struct interval extent)
{
	return time_ms <= extent.start_ms ? INT64_MIN :
	       time_ms >= extent.end_ms	  ? INT64_MAX :
					    time_ms;
}

static int compare_starts(const void *left, const void *right)
{
	const struct interval *a = left, *b = right;

	return (a->start_ms > b->start_ms) - (a->start_ms < b->start_ms);
}

int time_choice_periods(const char *text, struct interval extent, bool has_stamps,
			struct interval **periods)
{
	struct choice choice = { text, extent, .has_stamps = has_stamps };
	int error = read_periods(&choice);
	AUTO_ARRFREE struct interval *typed = choice.periods;

	if (error)
		return error;
	qsort(typed, arrlenu(typed), sizeof(*typed), compare_starts);
	array_for_each(each, typed) {
		struct interval period = { opened(each->start_ms, extent),
					   opened(each->end_ms, extent) };

		if (arrlen(*periods) && period.start_ms <= arrlast(*periods).end_ms)
			arrlast(*periods).end_ms = MAX(arrlast(*periods).end_ms, period.end_ms);
		else if (period.start_ms < period.end_ms)
			arrput(*periods, period);
	}
	return 0;
}

int time_choice_moment(const char *text, struct interval extent, bool has_stamps, int64_t *time_ms)
{
	AUTO_FREE char *copy = xstrdup(text);
	enum time_form form = read_offset(trim(copy), extent, time_ms);

	if (form == FORM_SECONDS && has_stamps) {
		AUTO_FREE char *spelling = xasprintf("--at @%s", trim(copy));
		int64_t stamp = *time_ms - extent.start_ms;

		return check_for_stamps(extent, (struct interval){ stamp, stamp }, spelling);
	}
	if (form == FORM_SECONDS || form == FORM_PERCENT)
		return 0;
	return time_parse(text, realtime_ms(), latest_ms(extent), false, time_ms);
}

static struct interval last_half_day(void)
{
	int64_t now = realtime_ms();

	return (struct interval){ now - HALF_DAY_MS, now };
}

int time_choice_check_periods(const char *text)
{
	struct choice choice = { text, last_half_day(), .only_checks = true };
	int error = read_periods(&choice);

	arrfree(choice.periods);
	return error;
}

int time_choice_check_moment(const char *text)
{
	return time_choice_moment(text, last_half_day(), false, &(int64_t){ 0 });
}
