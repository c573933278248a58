/* Time in nanoseconds. */
#pragma once

#include <stdint.h>
#include <time.h>

#define NS_PER_MICROSECOND 1000ULL
#define NS_PER_MILLISECOND 1000000ULL
#define NS_PER_SECOND 1000000000ULL

static inline uint64_t clock_read_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

static inline uint64_t monotonic_ns(void)
{
	return clock_read_ns(CLOCK_MONOTONIC);
}

static inline int64_t realtime_ms(void)
{
	return clock_read_ns(CLOCK_REALTIME) / NS_PER_MILLISECOND;
}
