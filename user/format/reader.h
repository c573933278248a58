/* The readers that load.c chooses among, and what they share. */
#pragma once

#include "format/input.h"
#include "profile/profile.h"

/* Each reads all of @input into a fresh @profile, and words its own failure. */
int pprof_read(struct input *input, struct profile *profile);
int folded_read(struct input *input, struct profile *profile);
int perf_script_read(struct input *input, struct profile *profile);

/* Whether a line could be one of that format's. Both may write to it. */
bool folded_recognize(char *line);
bool perf_script_recognize(char *line);

#define CAUSE_WEIGHT_OVERFLOW "the weights add up to more than 63 bits can hold"
#define CAUSE_TOO_DEEP "a stack of more than %d frames, which is the limit"

/* Names a frame that has no name, after its mapping and address where it has those. */
void reader_name_by_address(struct profile *profile, struct frame *frame);

/* Lines of a text file that were understood, and those that were not. */
struct line_tally {
	uint64_t understood;
	uint64_t skipped;
	uint64_t first_skipped;
};

/* Counts the line last read as skipped. Fails where the file cannot be of @format, or is cut off.
 */
int line_tally_skip(struct line_tally *tally, const struct input *input, const char *format);

/* Warns of skipped lines, or fails where they outweigh the rest. */
int line_tally_finish(const struct line_tally *tally, const struct input *input,
		      const char *format);
