/* The system call that glibc has no function for. */
#pragma once

#include <errno.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

/* In no group, and closed at exec. Returns the descriptor or a negative errno. */
static inline int perf_event_open(struct perf_event_attr attributes, pid_t task, int cpu,
				  unsigned long flags)
{
	attributes.size = sizeof(attributes);

	int fd = syscall(SYS_perf_event_open, &attributes, task, cpu, -1,
			 flags | PERF_FLAG_FD_CLOEXEC);

	return fd < 0 ? -errno : fd;
}
