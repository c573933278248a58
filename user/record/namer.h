/* The thread that turns batches into profiles, so that slow DWARF never holds up a drain. */
#pragma once

#include "profile/profile.h"
#include "record/batch.h"
#include "record/options.h"

struct namer;

/* Takes over each window's profile. It is called on the namer's thread. */
struct profile_sink {
	void (*deliver)(void *context, struct profile *profile);
	void *context;
};

struct namer *namer_create(const struct record_options *options, struct sources *sources,
			   struct profile_sink sink);
/* Works off what it was given first. */
void namer_destroy(struct namer *namer);

/* Takes over @batch, and releases its retired sources. */
void namer_add_batch(struct namer *namer, struct batch *batch);

/* The summed bytes of the batches that it is done with. */
uint64_t namer_progress(const struct namer *namer);
