#include "capture/probe.h"

#include <errno.h>
#include <inttypes.h>
#include <sched.h>

#include "base/containers.h"
#include "base/log.h"
#include "capture/perf_event.h"
#include "capture/pmu.h"

#define SEMAPHORE_SHIFT 32
/* The kernel's own ENOTSUPP. */
#define NOT_SUPPORTED 524

static int attach(struct perf_event_attr attributes, pid_t task, int program_fd, uint64_t cookie,
		  struct attachment **attachments)
{
	struct attachment attachment;

	attributes.disabled = true;

	/* The program runs on all CPUs, whichever the event is on. */
	int fd = perf_event_open(attributes, task ?: -1, task ? -1 : sched_getcpu(), 0);
	int error = attachment_init(&attachment, fd, program_fd, cookie);

	if (!error)
		arrput(*attachments, attachment);
	return error;
}

static int explain_refusal(const struct event *event, int error)
{
	if (error == EACCES || error == EPERM)
		return log_failure(
			error, "cannot set %s: %s\n  Probes take CAP_SYS_ADMIN: run it with sudo.",
			event->name, strerror(error));
	return log_failure(error, "cannot set %s: %s", event->name, strerror(error));
}

static int explain_kprobe_failure(const struct event *event, int error)
{
	const char *symbol = event_probe_name(event);

	if (error == ENOENT)
		return log_failure(
			error,
			"this kernel has no function %s: it is missing, was inlined away, or is in a module that is not loaded\n"
			"  Look in /proc/kallsyms for a copy with a suffix, such as %s.isra.0, or for its caller.",
			symbol, symbol);
	if (error == EADDRNOTAVAIL)
		return log_failure(
			error,
			"this kernel has several functions called %s\n  Probe one of their callers.",
			symbol);
	if (error == EINVAL || error == EILSEQ)
		return log_failure(
			error,
			"the kernel does not let %s be probed\n"
			"  tracefs lists those that it does in available_filter_functions.",
			symbol);
	return explain_refusal(event, error);
}

static int attach_uprobes(const struct event *event, uint32_t type, pid_t task, int program_fd,
			  uint64_t cookie, struct attachment **attachments)
{
	AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", event->file->fd);
	const struct probe_finding *finding = &event->file->finding;

	for (size_t i = 0; i < finding->site_count; i++) {
		const struct probe_site *site = &finding->sites[i];
		int error = attach(
			(struct perf_event_attr){ .type = type,
						  .config = site->semaphore << SEMAPHORE_SHIFT,
						  .uprobe_path = (uintptr_t)path,
						  .probe_offset = site->offset },
			task, program_fd, cookie, attachments);

		if (error == -NOT_SUPPORTED || error == -EOPNOTSUPP || error == -ENOEXEC)
			return log_failure(
				EOPNOTSUPP,
				"cannot set %s: the kernel cannot probe the instruction at offset 0x%" PRIx64
				"\n  Probe one of its callers.",
				event->name, site->offset);
		/* A task that has ended has nothing left to count. */
		if (error && error != -ESRCH)
			return explain_refusal(event, -error);
	}
	return 0;
}

int probe_attach(const struct event *event, size_t number, pid_t task, int program_fd,
		 struct attachment **attachments)
{
	const char *pmu = event->probe == PROBE_KERNEL ? "kprobe" : "uprobe";
	uint64_t cookie = number | (uint64_t)task << COOKIE_TASK_SHIFT;
	uint32_t type;

	if (pmu_type(pmu, &type))
		return log_failure(ENOTSUP, "this kernel has no %ss\n  It needs CONFIG_%s_EVENTS.",
				   pmu, event->probe == PROBE_KERNEL ? "KPROBE" : "UPROBE");
	if (event->probe != PROBE_KERNEL)
		return attach_uprobes(event, type, task, program_fd, cookie, attachments);

	int error = attach(
		(struct perf_event_attr){ .type = type,
					  .kprobe_func = (uintptr_t)event_probe_name(event) },
		0, program_fd, number, attachments);

	return error ? explain_kprobe_failure(event, -error) : 0;
}
