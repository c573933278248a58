/* A summary in words: one screen. */
#pragma once

#include "graph/summary.h"
#include "view/listing.h"

#define SUMMARY_LINES 40
#define SUMMARY_COLUMNS 120

/*
 * Fills the empty @listing with lines that have no figures. A place's first line has its weight,
 * and leads to its function if it is one. @arguments is what selects the same samples on a command
 * line, quoted for a shell; with NULL, no commands are suggested.
 */
void summary_text_fill(struct listing *listing, const struct summary *summary,
		       const char *arguments);

void summary_text_print(const struct terminal *terminal, const struct summary *summary,
			const char *arguments);
