/* Limits stack copies, both in bytes a second and in bytes that wait for the unwind thread. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Set the first two fields and leave the rest zero. */
struct copy_allowance {
	uint64_t bytes_per_second;
	uint64_t backlog_bytes;

	/* What all copies so far have cost, and what they may. */
	uint64_t spent;
	uint64_t allowed;
	uint64_t renewed_ns;
};

/* @progress is unwind_thread_progress(). Returns what is allowed. */
uint64_t copy_allowance_renew(struct copy_allowance *allowance, uint64_t progress, uint64_t now_ns);

/* Whether it should be renewed soon. */
bool copy_allowance_is_low(const struct copy_allowance *allowance);

/* Whether it was more than enough in the @elapsed_ns since it stood as @before. */
bool copy_allowance_was_ample(const struct copy_allowance *allowance,
			      const struct copy_allowance *before, uint64_t elapsed_ns);
