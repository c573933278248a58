#include "base/cpu_list.h"

#include <errno.h>
#include <sched.h>
#include <string.h>

#include "base/memory.h"
#include "base/quantity.h"
#include "base/text.h"

int cpu_list_parse(const char *text, struct cpu_list *list)
{
	AUTO_FREE char *copy = xstrdup(text);

	*list = (struct cpu_list){};
	for (char *rest = copy, *range; (range = strsep(&rest, ","));) {
		const char *start = strsep(&range, "-");
		uint64_t first, last;

		if (parse_integer(start, 0, CPU_LIMIT - 1, &first) ||
		    parse_integer(range ? range : start, first, CPU_LIMIT - 1, &last))
			return -EINVAL;
		memset(&list->has[first], true, last - first + 1);
	}
	return 0;
}

char *cpu_list_format(const struct cpu_list *list)
{
	char *text = xstrdup("");

	for (int first = 0, last = 0; first < CPU_LIMIT; first = ++last) {
		if (!list->has[first])
			continue;
		while (last + 1 < CPU_LIMIT && list->has[last + 1])
			last++;

		text_append(&text, "%s%d", *text ? "," : "", first);
		if (last > first)
			text_append(&text, "-%d", last);
	}
	return text;
}

unsigned int cpu_list_count(const struct cpu_list *list)
{
	unsigned int count = 0;

	for (int cpu = 0; cpu < CPU_LIMIT; cpu++)
		count += list->has[cpu];
	return count;
}

/* The call fails where the machine has more than a set can hold. */
unsigned int usable_cpus(unsigned int most)
{
	cpu_set_t cpus;

	return sched_getaffinity(0, sizeof(cpus), &cpus) ?
		       most :
		       MIN((unsigned int)CPU_COUNT(&cpus), most);
}
