/* What ended a wait, as the BPF program and user space both see it. */
#pragma once

#include <linux/types.h>

enum waker_code {
	WAKER_NONE,
	WAKER_TIMEOUT,
	/* There was no room for its stacks. */
	WAKER_LOST,
	/* These two mark a waker's own count. Only its frames show whether it is an interrupt. */
	WAKER_IS_THREAD,
	WAKER_IS_IN_DOUBT,
};

/* Part of a count's key. All 0 without --wakers. */
struct wakeup {
	/* A waker_code, or the hash of the waker's count, which is in the same generation. */
	__u64 waker;
	/* Its address, and its frame if it may be in a file's data. */
	__u64 futex;
	__u64 futex_frame;
};

enum sweep_kind {
	SWEEP_WITHIN_WINDOW,
	SWEEP_ENDS_WINDOW,
	SWEEP_ENDS_RECORDING,
};
