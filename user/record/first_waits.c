#include "record/first_waits.h"

#include <errno.h>

#include "base/log.h"
#include "base/memory.h"

#define THREADS_AT_A_TIME 4

void first_waits_list(struct sampler *sampler, void (*between)(void *context), void *context)
{
	AUTO_CLOSE int threads = sampler_open_first_waits(sampler);
	char taken[THREADS_AT_A_TIME];
	ssize_t size;

	while ((size = read(threads, taken, sizeof(taken))) > 0 || (size < 0 && errno == EAGAIN))
		between(context);
	if (size < 0)
		log_warning("threads that already wait are left out: cannot list them: %m");
	between(context);
}
