/* How large a recording's maps and queues are. */
#pragma once

#include "record/options.h"

/* Fills in what @options leaves to the default, and what the host does not allow. */
void record_options_settle(struct record_options *options);

struct sampler_options record_sampler_options(const struct record_options *options,
					      enum scope_kind scope);

/* What stack copies may cost in a second. */
uint64_t record_copy_rate(void);
/* Whether more samples would need copies, while the first tables are built, than can have them. */
bool record_needs_warm_up(const struct record_options *options);
