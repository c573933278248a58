/* What this process and its helpers cost the machine. */
#pragma once

#include <stdint.h>

struct footprint {
	/* Proportional set sizes plus BPF maps, each byte once. */
	uint64_t memory_bytes;
	/* Of this process alone. */
	uint64_t descriptors;
	uint64_t cpu_ns;
};

struct footprint footprint_measure(void);
