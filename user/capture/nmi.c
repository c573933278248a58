#include "capture/nmi.h"

#include <fnmatch.h>
#include <string.h>

#include "arch/host.h"
#include "base/memory.h"
#include "capture/host.h"

bool event_can_come_in_nmi(const struct event *event)
{
	/* The handler of the PMU's interrupt passes through these. */
	if (event->type == PERF_TYPE_TRACEPOINT)
		return !fnmatch("@(nmi|msr):*", event->name, FNM_EXTMATCH);
	if (event->probe == PROBE_KERNEL)
		return !fnmatch("*@(nmi|pmu|perf_|_msr)*", event_probe_name(event), FNM_EXTMATCH);
	return event_is_hardware(event);
}

/* Other series count as unfixed, since we do not know which of their releases have the fix. */
static bool has_fix(long release)
{
	return (release >= KERNEL_RELEASE(6, 1, 193) && release < KERNEL_RELEASE(6, 2, 0)) ||
	       (release >= KERNEL_RELEASE(6, 12, 115) && release < KERNEL_RELEASE(6, 13, 0)) ||
	       release >= KERNEL_RELEASE(7, 3, 4);
}

bool kernel_mistakes_nmi_faults(long release, const char *command_line)
{
	AUTO_FREE char *copy = xstrdup(command_line ?: "");
	char *rest = copy;

	/* What follows -- is for init. */
	for (const char *word; (word = strsep(&rest, " ")) && strcmp(word, "--") != 0;) {
		if (!fnmatch("no[-_]kvmapf", word, 0))
			return false;
	}
	return !has_fix(release);
}

bool host_nmi_faults_panic(void)
{
	AUTO_FREE char *command_line = host_read_line("/proc/cmdline");

	return kernel_mistakes_nmi_faults(host_kernel_release(), command_line) &&
	       host_arch.has_async_page_faults && host_arch.has_async_page_faults();
}
