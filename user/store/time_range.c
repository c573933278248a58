#include "store/time_range.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/quantity.h"

/* A bare number this large is a Unix time that lacks its @, not thirty years ago. */
#define LONGEST_AGO_NS (1000000000 * NS_PER_SECOND)

/* A date and a time of day, either of which may have been left out. */
struct written_time {
	struct tm fields;
	int64_t fraction_ms;
	bool has_date;
	bool has_zone;
	long zone_offset;
	/* Such as CET, which must then be what the local zone is called; or "". */
	const char *zone_name;
};

struct time_text time_spell(int64_t ms)
{
	time_t seconds = ms / 1000;
	struct time_text result = {};
	struct tm fields;

	if (localtime_r(&seconds, &fields))
		strftime(result.text, sizeof(result.text), "%F %T %Z", &fields);
	return result;
}

/* Steps over what matches @format, and otherwise changes nothing. */
static bool take(const char **text, const char *format, struct tm *fields)
{
	struct tm trial = *fields;
	const char *end = strptime(*text, format, &trial);

	if (end) {
		*text = end;
		*fields = trial;
	}
	return end;
}

static void add_days(struct tm *fields, int days)
{
	fields->tm_mday += days;
	timegm(fields);
}

static void set_today(struct written_time *time, int64_t now_ms)
{
	time_t now = now_ms / 1000 + time->zone_offset;
	struct tm today;

	(time->has_zone ? gmtime_r : localtime_r)(&now, &today);
	time->fields.tm_year = today.tm_year;
	time->fields.tm_mon = today.tm_mon;
	time->fields.tm_mday = today.tm_mday;
}

static bool take_time_of_day(const char **text, struct written_time *time)
{
	if (!take(text, " %H:%M", &time->fields))
		return false;
	if (take(text, ":%S", &time->fields) && **text == '.') {
		time->fraction_ms = llround(MIN(strtod(*text, NULL), 1) * 1000);
		*text += 1 + strspn(*text + 1, "0123456789");
	}
	return true;
}

/* @text is in capitals, with no blanks at its ends. */
static bool read_written_time(const char *text, int64_t now_ms, struct written_time *time)
{
	struct tm zone = {};
	bool yesterday = take(&text, "YESTERDAY", &zone);
	bool named_day = yesterday || take(&text, "TODAY", &zone);
	bool dated = !named_day && (take(&text, "%Y-%m-%dT", &time->fields) ||
				    take(&text, "%Y-%m-%d", &time->fields));

	time->has_date = named_day || dated;
	if (!take_time_of_day(&text, time) && !time->has_date)
		return false;
	time->has_zone = take(&text, " UTC", &zone) || take(&text, " %z", &zone);
	time->zone_offset = zone.tm_gmtoff;
	time->zone_name = text + strspn(text, " ");
	if (!time->has_zone &&
	    (!strcmp(time->zone_name, tzname[0]) || !strcmp(time->zone_name, tzname[1])))
		text = "";
	if (!dated) {
		set_today(time, now_ms);
		add_days(&time->fields, -yesterday);
	}
	/* Otherwise 26-03-01 would be in the year 26. */
	return !*text && time->fields.tm_year >= 69;
}

/* Returns how many instants are called so: none or two around a change of daylight saving time. */
static int find_instants(const struct written_time *time, int64_t *ms)
{
	int found = 0;

	for (int daylight_saving = 0; daylight_saving <= !time->has_zone; daylight_saving++) {
		struct tm fields = time->fields;

		fields.tm_isdst = daylight_saving;

		time_t seconds = time->has_zone ? timegm(&fields) : mktime(&fields);
		bool exists = fields.tm_isdst == daylight_saving &&
			      fields.tm_mday == time->fields.tm_mday &&
			      fields.tm_hour == time->fields.tm_hour &&
			      (!*time->zone_name || !strcmp(time->zone_name, fields.tm_zone));

		if (exists || !found)
			*ms = (seconds - time->zone_offset) * 1000 + time->fraction_ms;
		found += exists;
	}
	return found;
}

static bool read_relative_time(const char *text, int64_t now_ms, int64_t *ms)
{
	const char *ago = strstr(text, " AGO");
	AUTO_FREE char *length =
		xstrndup(text, ago && !ago[4] ? (size_t)(ago - text) : strlen(text));
	uint64_t nanoseconds = 0;

	if (*text == '@' && !ago && !parse_duration(text + 1, &nanoseconds)) {
		*ms = nanoseconds / NS_PER_MILLISECOND;
		return true;
	}
	if (strcmp(text, "NOW") != 0 && (parse_duration(length + (*length == '-'), &nanoseconds) ||
					 nanoseconds >= LONGEST_AGO_NS))
		return false;
	*ms = now_ms - (int64_t)(nanoseconds / NS_PER_MILLISECOND);
	return true;
}

static char *trimmed_capitals(const char *text)
{
	char *copy = xstrdup(text + strspn(text, " \t"));
	size_t length = strlen(copy);

	while (length && isspace((unsigned char)copy[length - 1]))
		copy[--length] = '\0';
	for (size_t i = 0; i < length; i++)
		copy[i] = toupper((unsigned char)copy[i]);
	return copy;
}

int time_parse(const char *typed, int64_t now_ms, int64_t anchor_ms, bool looks_ahead, int64_t *ms)
{
	AUTO_FREE char *text = trimmed_capitals(typed);
	struct written_time time = {};

	tzset();
	if (read_relative_time(text, now_ms, ms))
		return 0;
	if (!read_written_time(text, now_ms, &time))
		return log_failure(
			EINVAL,
			"'%s' is not a time\n"
			"  Write 10m (ago), 03:10, 'yesterday 03:10', '2026-03-01 03:10', "
			"2026-03-01T03:10:00Z or @1772334600.",
			typed);
	if (!time.has_date)
		set_today(&time, anchor_ms);

	int instants = find_instants(&time, ms);

	if (!time.has_date && (looks_ahead ? *ms < anchor_ms : *ms > anchor_ms)) {
		add_days(&time.fields, looks_ahead ? 1 : -1);
		instants = find_instants(&time, ms);
	}
	if (!instants)
		return log_failure(
			EINVAL, "'%s' does not exist: the calendar or the clock skips it", typed);
	if (instants > 1)
		return log_failure(EINVAL,
				   "'%s' comes twice, as daylight saving time ends\n"
				   "  Add its offset from UTC, such as +02:00.",
				   typed);
	return 0;
}

int time_range_parse(const char *since, const char *until, int64_t now_ms, int64_t latest_ms,
		     struct time_range *range)
{
	*range = TIME_RANGE_ALL;
	if ((since && time_parse(since, now_ms, latest_ms, false, &range->since_ms)) ||
	    (until && time_parse(until, now_ms, since ? range->since_ms : latest_ms, since,
				 &range->until_ms)))
		return -EINVAL;
	range->ends_now = since && !until && range->since_ms <= now_ms;
	if (range->ends_now)
		range->until_ms = now_ms + 1;
	if (range->since_ms >= range->until_ms)
		return log_failure(EINVAL, "the time from %s until %s is empty",
				   time_spell(range->since_ms).text,
				   time_spell(range->until_ms).text);
	return 0;
}
