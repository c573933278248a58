/* What a timer interrupt costs here, which in a VM can be more than the time between two. */
#pragma once

#include <stdint.h>

/*
 * Spins for up to 4 ms under a slow timer on this thread alone. Returns 0 where that cannot be
 * opened, and as soon as the cost is known to be at most @harmless_ns.
 */
uint64_t interrupt_cost_ns(uint64_t harmless_ns);
