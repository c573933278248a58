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

/* Reads the program, since profiles have no mangled names. Words its own failure. */
int feedback_export(const struct feedback_format *format, const struct profile *profile,
		    size_t column, struct worker_options options, FILE *out);
