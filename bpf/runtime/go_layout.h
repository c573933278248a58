/* Where a Go program keeps a goroutine's pprof labels. Shared by BPF and user space. */
#pragma once

#include "bpf/thread_local_types.h"

struct go_layout {
	/* The g that the thread runs, which may be the scheduler's or a signal handler's. */
	struct tls_variable g;
	/* Offsets of g.m, m.curg and g.labels. */
	__u32 g_thread;
	__u32 thread_goroutine;
	__u32 g_labels;
	/* Before Go 1.24. Since, they are a slice. */
	__u32 labels_are_map;
};
