/* Preloaded, it gives any machine hardware events, by opening the CPU clock in their place. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <sys/syscall.h>

long syscall(long number, ...)
{
	long (*real)(long, ...) = dlsym(RTLD_NEXT, "syscall");
	struct perf_event_attr event;
	va_list list;

	va_start(list, number);

	void *first = va_arg(list, void *);
	long rest[5];

	for (int i = 0; i < 5; i++)
		rest[i] = va_arg(list, long);
	va_end(list);
	if (number == SYS_perf_event_open) {
		event = *(struct perf_event_attr *)first;
		if (event.type == PERF_TYPE_HARDWARE) {
			event.type = PERF_TYPE_SOFTWARE;
			event.config = PERF_COUNT_SW_CPU_CLOCK;
		}
		first = &event;
	}
	return real(number, first, rest[0], rest[1], rest[2], rest[3], rest[4]);
}
