/*
 * When a profile's weight was spent. An event ties a part of one sample row's weight to an
 * interval, over which it is spread evenly: one tick for a sample, and its whole length for a wait.
 *
 * The rows' values stay the truth. Events may account for less than a row holds, and never for
 * more: the rest is weight without a time. Times are in milliseconds since the epoch, or on the
 * clock of the tool that recorded them where the profile has no start.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Events beyond one for each row, at 32 bytes each. Past this the resolution halves. */
#define TIMELINE_BUDGET (1U << 21)
/* A tick of 12 days. An event's length must still hold a few. */
#define TIMELINE_MOST_HALVINGS 30

struct profile;

/* It holds its start and not its end. */
struct interval {
	int64_t start_ms, end_ms;
};

#define ALL_TIME ((struct interval){ INT64_MIN, INT64_MAX })

struct timeline_event {
	int64_t start_ms;
	/* Its part of the row's value in @column. */
	int64_t weight;
	/* At least 1. */
	uint32_t length_ms;
	/* The row, from profile_add_row(). Its labels give the thread and the state. */
	uint32_t sample;
	/* Its part of the row's value in the type "samples", which is never @column. May be 0. */
	uint32_t count;
	uint32_t column;
};

/* A zeroed timeline is that of a profile without times. */
struct timeline {
	/* An stb_ds array, in no order. */
	struct timeline_event *events;
	/* An stb_ds array of when the recorder ran: sorted, and with gaps between the entries. */
	struct interval *recorded;
	/* How often the resolution was halved. */
	unsigned int halvings;
	/* Takes the place of TIMELINE_BUDGET, unless it is 0. */
	size_t budget;
	/* Of a period: where the recording that it was cut from starts. Files do not keep it. */
	int64_t origin_ms;
	/* It is of an agent's windows, of which the next command may find others. */
	bool origin_moves;
	/* By row and column, a guess at the place of the latest event. An stb_ds array. */
	uint32_t *latest;
};

void timeline_deinit(struct timeline *timeline);

/* Says that the recorder ran then. A profile has times only once this was called. */
void timeline_add_recorded(struct profile *profile, struct interval interval);

/*
 * Gives a time to weight that the caller adds to the row itself. Events come in any order, but
 * a row's are best given in order of time: they then keep a finer resolution. A sample
 * may leave its length 0. One that stands for several, after thinning, has their count and weight.
 */
void timeline_add(struct profile *profile, struct timeline_event event);

/*
 * Adds @from's times to @into. @rows has the row in @into of each of @from's, or TIMELINE_NO_ROW
 * for one that is dropped; NULL drops all. @columns is the same for types, or NULL where they are
 * alike.
 */
#define TIMELINE_NO_ROW UINT32_MAX
void timeline_copy(struct profile *into, const struct profile *from, const uint32_t *rows,
		   const size_t *columns);

bool timeline_exists(const struct profile *profile);
/* From the first recorded moment to the last. */
struct interval timeline_extent(const struct profile *profile);
/* What "seconds from the start" count from. */
int64_t timeline_origin_ms(const struct profile *profile);
/* The length of a tick. */
uint32_t timeline_resolution_ms(const struct profile *profile);

/* The events in order of their start, as a new stb_ds array. */
struct timeline_event *timeline_sorted_events(const struct profile *profile);

/*
 * What of @event lies in @interval; its length is 0 where nothing does. The parts in adjoining
 * intervals add up exactly, in weight and in count.
 */
struct timeline_event timeline_event_part(const struct timeline_event *event,
					  struct interval interval);

/* Laid out as the profile's values: how much of each has a time. The caller frees. */
int64_t *timeline_timed_values(const struct profile *profile);
/* The sum of @column that has no time. */
int64_t timeline_untimed_weight(const struct profile *profile, size_t column);

/* From the first start to the last end in an stb_ds array that is not empty. */
struct interval intervals_extent(const struct interval *intervals);

/* Of sorted intervals that do not overlap; @count where there is none. */
size_t intervals_first_ending_after(const struct interval *intervals, size_t count,
				    int64_t time_ms);

/* Its end is not after its start where they have nothing in common. */
static inline struct interval interval_overlap(struct interval a, struct interval b)
{
	return (struct interval){ a.start_ms > b.start_ms ? a.start_ms : b.start_ms,
				  a.end_ms < b.end_ms ? a.end_ms : b.end_ms };
}

static inline int64_t timeline_event_end_ms(const struct timeline_event *event)
{
	return event->start_ms + event->length_ms;
}
