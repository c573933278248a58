/* Periods and moments within a recording, as people type them after --time and --at. */
#pragma once

#include "profile/timeline.h"

/*
 * Appends what @text chooses of a recording that spans @extent to an stb_ds array: sorted intervals
 * that do not touch. One that reaches an end of @extent is open there. Words its own failure.
 * With @has_stamps, @extent is in perf's time stamps, and seconds that can only be such are
 * refused.
 */
int time_choice_periods(const char *text, struct interval extent, bool has_stamps,
			struct interval **periods);

int time_choice_moment(const char *text, struct interval extent, bool has_stamps, int64_t *time_ms);

/* These find what is wrong with @text whatever the recording. */
int time_choice_check_periods(const char *text);
int time_choice_check_moment(const char *text);
