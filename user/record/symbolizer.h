/* The thread that turns batches into profiles, so that slow DWARF never holds up a drain. */
#pragma once

#include "profile/profile.h"
#include "record/batch.h"
#include "record/options.h"
#include "record/runtime_finder.h"

struct symbolizer;

/* Takes over each window's profile. It is called on the symbolizer's thread. */
struct profile_sink {
	void (*deliver)(void *context, struct profile *profile);
	void *context;
};

struct symbolizer *symbolizer_create(const struct record_options *options, struct sources *sources,
				     struct runtime_finder *runtime_finder,
				     struct profile_sink sink);
/* Works off what it was given first. */
void symbolizer_destroy(struct symbolizer *symbolizer);

/* Takes over @batch, and releases its retired sources. */
void symbolizer_add_batch(struct symbolizer *symbolizer, struct batch *batch);

/* The summed bytes of the batches that it is done with. */
uint64_t symbolizer_progress(const struct symbolizer *symbolizer);
