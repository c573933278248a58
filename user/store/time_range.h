/* A stretch of time, as people type it after --since and --until. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define TIME_RANGE_ALL ((struct time_range){ INT64_MIN, INT64_MAX })

/* In milliseconds since the epoch. An open end is as in TIME_RANGE_ALL. */
struct time_range {
	int64_t since_ms;
	int64_t until_ms;
	/* No end was typed, so it is the present. */
	bool ends_now;
};

struct time_text {
	char text[48];
};

/*
 * A time of day is the nearest one before @anchor_ms or, if it @looks_ahead, after. Words its own
 * failure.
 */
int time_parse(const char *typed, int64_t now_ms, int64_t anchor_ms, bool looks_ahead, int64_t *ms);

/*
 * Either text may be NULL. A time of day is the last such time up to @latest_ms, or for @until
 * the first one after @since. A range that began in the past and has no @until ends now. Words its
 * own failure.
 */
int time_range_parse(const char *since, const char *until, int64_t now_ms, int64_t latest_ms,
		     struct time_range *range);

static inline bool time_range_is_closed(const struct time_range *range)
{
	return range->since_ms != INT64_MIN && range->until_ms != INT64_MAX;
}

/* In local time, to the second. */
struct time_text time_spell(int64_t ms);
