/* Any jitdump can be read, and a name that holds for any time holds at the end. */
#include <string.h>
#include <sys/mman.h>

#include "base/memory.h"
#include "profile/profile.h"
#include "symbol/jit_dump.h"

#define ADDRESSES 128UL
#define NOW_NS 1000

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool read_zeroes(uint64_t address, void *bytes, size_t size)
{
	memset(bytes, 0, size);
	return address % 2 == 0;
}

static bool is_named(const struct source_frame *frame)
{
	return frame->name && strcmp(frame->name, FRAME_NAME_UNKNOWN) != 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_CLOSE int fd = memfd_create("dump", 0);
	struct source_frame frames[2 * ADDRESSES];
	struct address_range times[2 * ADDRESSES] = {};
	uint64_t addresses[2 * ADDRESSES];

	if (write(fd, data, size) != (ssize_t)size)
		abort();

	struct jit_dump *dump = jit_dump_create(fd, NOW_NS, read_zeroes);

	if (!dump)
		return 0;
	for (size_t i = 0; i < ADDRESSES; i++) {
		addresses[i] = addresses[ADDRESSES + i] = i;
		times[i] = (struct address_range){ UINT64_MAX - 2, UINT64_MAX - 1 };
		if (i % 2)
			times[i] = (struct address_range){ i, 2 * i };
	}
	jit_dump_name(dump, addresses, times, 2 * ADDRESSES, frames);
	for (size_t i = 0; i < ADDRESSES; i++) {
		const struct source_frame *timed = &frames[i], *untimed = &frames[ADDRESSES + i];

		if (!timed->name != !untimed->name ||
		    (timed->file && strlen(timed->file) >= size) ||
		    (i % 2 == 0 && is_named(untimed) && timed->name != untimed->name))
			abort();
	}
	jit_dump_destroy(dump);
	return 0;
}
