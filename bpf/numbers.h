/* Arithmetic for both BPF and user space. */
#pragma once

#include <linux/types.h>

/* A number times this has a fair hash of it in its top bits. */
#define GOLDEN_RATIO 0x9e3779b97f4a7c15ULL

static inline __u64 smaller(__u64 a, __u64 b)
{
	return a < b ? a : b;
}

static inline __u64 larger(__u64 a, __u64 b)
{
	return a > b ? a : b;
}
