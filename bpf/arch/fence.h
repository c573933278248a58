/*
 * Other CPUs see the accesses before fence() ahead of those after it. The exception is a plain
 * store before and a load after: make that store atomic.
 *
 * Without a fence, count on these alone:
 * - An access comes after the load that gave its address.
 * - An exchange, a compare-and-swap that succeeds, and an atomic operation whose result is used are
 *   fences. One whose result is not used orders nothing.
 * - Whoever finds an entry in a hash map, a map of maps or a ring sees it as it was put there.
 */
#pragma once

#include "bpf/arch/arch.h"
#include ARCH_HEADER(fence.h)
