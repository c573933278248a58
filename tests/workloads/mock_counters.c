/*
 * Preloaded, it opens the CPU clock in place of any PMU's event, and prints what was asked for.
 * The CPU in LACKING_CPU refuses, as another kind of core does.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>

long syscall(long number, ...)
{
	long (*real)(long, ...) = dlsym(RTLD_NEXT, "syscall");
	struct perf_event_attr clock, *event;
	long rest[5];
	va_list list;

	va_start(list, number);
	event = va_arg(list, void *);
	for (int i = 0; i < 5; i++)
		rest[i] = va_arg(list, long);
	va_end(list);
	if (number == SYS_perf_event_open && event->type != PERF_TYPE_SOFTWARE) {
		fprintf(stderr, "asked %u %#llx %#llx user=%d kernel=%d branches=%#llx\n",
			event->type, event->config, event->config1, !event->exclude_user,
			!event->exclude_kernel, event->branch_sample_type);
		if ((int)rest[1] == atoi(getenv("LACKING_CPU") ?: "-2")) {
			errno = ENOENT;
			return -1;
		}
		clock = *event;
		clock.type = PERF_TYPE_SOFTWARE;
		clock.config = PERF_COUNT_SW_CPU_CLOCK;
		clock.sample_type = clock.branch_sample_type = 0;
		event = &clock;
	}
	return real(number, event, rest[0], rest[1], rest[2], rest[3], rest[4]);
}
