/* Sets of CPUs, written as the kernel and perf write them: "0,2-5". */
#pragma once

#include <stdbool.h>

#define CPU_LIMIT 8192

struct cpu_list {
	bool has[CPU_LIMIT];
};

/* Returns 0 or -EINVAL. */
int cpu_list_parse(const char *text, struct cpu_list *list);
/* For the caller to free. */
char *cpu_list_format(const struct cpu_list *list);
unsigned int cpu_list_count(const struct cpu_list *list);

/* How many CPUs the calling thread may run on, up to @most. */
unsigned int usable_cpus(unsigned int most);
