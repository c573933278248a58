#include "record/copy_allowance.h"

#include "base/clock.h"
#include "base/memory.h"

static uint64_t earned_in(const struct copy_allowance *allowance, uint64_t elapsed_ns)
{
	return MIN(elapsed_ns, NS_PER_SECOND) * allowance->bytes_per_second / NS_PER_SECOND;
}

uint64_t copy_allowance_renew(struct copy_allowance *allowance, uint64_t progress, uint64_t now_ns)
{
	uint64_t earned = earned_in(allowance, now_ns - allowance->renewed_ns);

	allowance->allowed = MIN(allowance->allowed + earned, progress + allowance->backlog_bytes);
	allowance->renewed_ns = now_ns;
	return allowance->allowed;
}

bool copy_allowance_is_low(const struct copy_allowance *allowance)
{
	return allowance->allowed < allowance->spent + allowance->backlog_bytes / 2;
}

bool copy_allowance_was_ample(const struct copy_allowance *allowance,
			      const struct copy_allowance *before, uint64_t elapsed_ns)
{
	return allowance->spent < before->allowed &&
	       allowance->spent - before->spent < earned_in(allowance, elapsed_ns) / 2;
}
