/* The thread that turns batches into profiles, so that slow DWARF never holds up a drain. */
#pragma once

#include "profile/profile.h"
#include "record/batch.h"
#include "record/options.h"
#include "record/runtime_finder.h"

struct symbolizer;

/* These are called on the symbolizer's thread. */
struct profile_sink {
	/* Takes over each window's profile. */
	void (*deliver)(void *context, struct profile *profile);
	void *context;
	/* If set, sees the open window after each timed drain. */
	void (*preview)(void *context, const struct profile *profile);
	/* If set, is told whenever drains have been added to the open window. */
	void (*note_growth)(void *context);
};

struct symbolizer *symbolizer_create(const struct record_options *options, struct sampler *sampler,
				     struct sources *sources, struct runtime_finder *runtime_finder,
				     struct profile_sink sink);
/* Works off what it was given first. */
void symbolizer_destroy(struct symbolizer *symbolizer);

/* Takes over @batch, and releases its retired sources. */
void symbolizer_add_batch(struct symbolizer *symbolizer, struct batch *batch);

/* The summed bytes of the batches that it is done with. */
uint64_t symbolizer_progress(const struct symbolizer *symbolizer);
