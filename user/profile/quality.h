/* How far a profile can be trusted: what was lost, cut short or left unnamed. */
#pragma once

#include "profile/profile.h"

/* Counts in the profile's facts. Those ending in a dot are followed by a cause. */
#define COUNT_TAKEN "taken"
#define COUNT_LOST "lost."
#define COUNT_TRUNCATED "truncated."
#define COUNT_WALKED_IN_KERNEL "walked.kernel"
#define COUNT_WALKED_FROM_COPY "walked.copy"
/* What --min-block left out. */
#define COUNT_SHORT_WAITS "short_waits"
#define COUNT_SHORT_WAIT_NS "short_wait_ns"
/* Of files, not samples. */
#define COUNT_TABLES_REFUSED "tables_refused"

#define CAUSE_MAPS_FULL "maps_full"
#define CAUSE_USER_TOO_DEEP "too_deep"
#define CAUSE_KERNEL_TOO_DEEP "kernel_too_deep"
#define CAUSE_NO_FRAME_POINTER "no_frame_pointer"
#define CAUSE_BAD_FRAME "bad_frame"
#define CAUSE_UNREADABLE "unreadable"
#define CAUSE_32_BIT "32_bit"
#define CAUSE_COPY_REFUSED "copy_refused"
#define CAUSE_COPY_TOO_SHORT "copy_too_short"
#define CAUSE_TOO_MANY_FILES "too_many_files"
#define CAUSE_UNCHECKED "unchecked"

/* All in samples. */
struct quality {
	uint64_t recorded;
	uint64_t lost;
	uint64_t truncated;
	/* Those whose innermost frame has no name, or whose JIT code has none. */
	uint64_t unnamed;
};

struct quality profile_quality(const struct profile *profile);

/* False for [unknown], [kernel] and stand-ins such as "libfoo.so+0x1a40". */
bool frame_is_named(const struct profile *profile, const struct frame *frame);

/* The place of the outermost JIT frame if that has no name; otherwise @stack.depth. */
size_t stack_find_unnamed_jit(const struct profile *profile, struct stack stack);
