/* A period that stands out, as people and scripts read it. Strings are the caller's. */
#pragma once

#include "graph/periods.h"
#include "view/json_value.h"

/* Seconds from the recording's start. */
double period_seconds(const struct selection *selection, int64_t time_ms);
json_object *period_json_seconds(double seconds);

/* "4.000-4.200 s: a change of 200 ms, 5 times, every 1.00 s" */
char *period_headline(const struct selection *selection, const struct period *period);

/* "stall 99% (usually 0%)" */
char *period_cause_text(const struct period_cause *cause);

/*
 * The command that compares @time with the rest, or that shows it. @arguments are the files and
 * filters as they were typed.
 */
char *period_command(const struct selection *selection, struct interval time, const char *command,
		     const char *arguments);

/* Of the time at @place among @period's. It has a command unless @arguments is NULL. */
json_object *period_json(const struct selection *selection, const struct period *period,
			 size_t place, const char *arguments);
