/* Exporting a profile for the tools that build its program. */
#pragma once

#include "format/feedback.h"
#include "profile/profile.h"
#include "worker/worker.h"

struct feedback_format {
	uint64_t (*write)(const struct feedback_sample *samples, FILE *out);
	/* What code lacks if the format cannot place it, and the way out. */
	const char *lack, *remedy;
	bool needs_dwarf;
};

extern const struct feedback_format feedback_autofdo, feedback_bolt;

/*
 * Describes the main program, or one of the files of @chosen_frames, which is by frame id or NULL.
 * Reads that file, since profiles have no mangled names. Words its own failure.
 */
int feedback_export(const struct feedback_format *format, const struct profile *profile,
		    size_t column, const bool *chosen_frames, struct worker_options options,
		    FILE *out);
