#include "record/doctor.h"

#include <linux/capability.h>
#include <sched.h>
#include <sys/utsname.h>

#include "base/containers.h"
#include "capture/host.h"
#include "capture/nmi.h"
#include "container/cgroup.h"
#include "record/recorder.h"

#define USUAL_FREQUENCY 999
#define USUAL_KERNEL_DEPTH 127

static struct check judge(const char *subject, char *finding, bool fine, enum verdict otherwise,
			  const char *remedy)
{
	return (struct check){ subject, fine ? VERDICT_OK : otherwise, finding,
			       fine ? NULL : remedy };
}

static struct check check_kernel(void)
{
	const char *helper = host_missing_bpf_helper();
	struct utsname host;

	uname(&host);
	if (helper)
		return judge("kernel",
			     xasprintf("%s lacks the BPF helper %s", host.release, helper), false,
			     VERDICT_FAILURE, NEWER_KERNEL_REMEDY);

	const char *caveat =
		host_can_probe_bpf() ? "" : " (probing its BPF helpers takes privileges)";

	return judge(
		"kernel", xasprintf("%s%s", host.release, caveat),
		!kernel_user_reads_freeze(host_kernel_release()), VERDICT_WARNING,
		"Reading user memory from BPF can freeze it, so only frame pointers are followed. "
		"Update to 6.1.36, 6.3.10 or later.");
}

static struct check check_btf(void)
{
	bool has = host_has_btf();

	return judge("BTF", xstrdup(has ? "present" : "no " KERNEL_BTF_PATH), has, VERDICT_FAILURE,
		     "Mount /sys, or boot a kernel built with CONFIG_DEBUG_INFO_BTF=y.");
}

static struct check check_lockdown(void)
{
	bool locked = host_is_locked_down();

	return judge("lockdown",
		     xstrdup(locked ? "confidentiality" : "allows BPF to read the kernel"), !locked,
		     VERDICT_FAILURE, "Boot with lockdown=integrity.");
}

static struct check check_privileges(void)
{
	const char *missing = host_missing_capabilities();

	if (missing)
		return judge("privileges", xasprintf("this process lacks %s", missing), false,
			     VERDICT_FAILURE, "Run it with sudo, or grant those capabilities.");
	if (host_in_user_namespace())
		return judge("privileges", xstrdup("only inside a user namespace"), false,
			     VERDICT_FAILURE, "Run it on the host, with --container or --cgroup.");
	return judge("privileges", xstrdup("may use BPF and perf events"), true, VERDICT_OK, NULL);
}

static struct check check_file_access(void)
{
	bool fine =
		host_has_capability(CAP_SYS_PTRACE) &&
		(host_has_capability(CAP_DAC_READ_SEARCH) ||
		 host_has_capability(CAP_DAC_OVERRIDE)) &&
		(host_has_capability(CAP_CHECKPOINT_RESTORE) || host_has_capability(CAP_SYS_ADMIN));

	return judge("file access",
		     xstrdup(fine ? "may open what any process maps" :
				    "other users', containers' or deleted files may go unnamed"),
		     fine, VERDICT_WARNING,
		     "Run it with sudo, or grant CAP_SYS_PTRACE, CAP_DAC_READ_SEARCH and "
		     "CAP_CHECKPOINT_RESTORE.");
}

static struct check check_sysctl(const char *name, long least, long most, enum verdict otherwise,
				 const char *remedy)
{
	long value = host_sysctl(name, -1);

	return judge("sysctl", xasprintf("kernel.%s is %ld", name, value),
		     value >= least && value <= most, otherwise, remedy);
}

static struct check check_kernel_symbols(void)
{
	AUTO_FREE char *first = host_read_line("/proc/kallsyms");
	long restriction = host_sysctl("kptr_restrict", 0);
	bool open_to_all = !restriction && host_sysctl("perf_event_paranoid", 2) <= 1;
	bool fine = first && (open_to_all || (restriction < 2 && host_has_capability(CAP_SYSLOG)));

	return judge("kallsyms",
		     xasprintf("%s (kernel.kptr_restrict is %ld)", fine ? "readable" : "hidden",
			       restriction),
		     fine, VERDICT_WARNING,
		     "Kernel frames will show as [kernel]. Run it with sudo or CAP_SYSLOG, and "
		     "`sysctl kernel.kptr_restrict=1`.");
}

static struct check check_hardware_events(void)
{
	struct event cycles = { .frequency = USUAL_FREQUENCY };

	event_parse("cycles", &cycles);

	AUTO_CLOSE int fd = event_open(&cycles, sched_getcpu(), false);

	if (fd < 0)
		return judge("PMU",
			     xstrdup("cycles cannot be sampled; " DEFAULT_EVENT " needs no PMU"),
			     true, VERDICT_OK, NULL);

	bool panics = host_nmi_faults_panic();

	return judge(
		"PMU",
		xstrdup(panics ?
				"reading user memory in an NMI can panic this KVM guest (CVE-2026-99178)" :
				"cycles can be sampled"),
		!panics, VERDICT_WARNING,
		"Hardware events get only the innermost user frame. " NMI_FAULT_REMEDY);
}

static struct check check_cgroups(void)
{
	char *mount = cgroup_find_mount();

	return judge(
		"cgroup v2", mount ? mount : xstrdup("not mounted"), mount, VERDICT_WARNING,
		"--cgroup and --container need it. Boot with systemd.unified_cgroup_hierarchy=1.");
}

/* The scope is this process, and sampling is never switched on. */
static struct check check_sampler(void)
{
	struct record_options options = { .event_count = 1, .default_frequency = 1 };
	struct recorder *recorder = NULL;

	arrput(options.scope.pids, getpid());
	event_parse(DEFAULT_EVENT, options.events);

	int error = recorder_create(&options, (struct profile_sink){}, &recorder);

	recorder_destroy(recorder);
	arrfree(options.scope.pids);
	return judge("sampler", xstrdup(error ? "refused" : "loads and attaches"), !error,
		     VERDICT_FAILURE, "The message on standard error has the cause.");
}

struct check *doctor_run(void)
{
	long most_paranoid = host_has_capability(CAP_SYS_ADMIN) ? LONG_MAX : 2;
	const struct check all[] = {
		check_kernel(),
		check_btf(),
		check_lockdown(),
		check_privileges(),
		check_file_access(),
		check_sysctl("perf_event_paranoid", -1, most_paranoid, VERDICT_WARNING,
			     "Some kernels then refuse all but root. Run it with sudo, or "
			     "`sysctl kernel.perf_event_paranoid=2`."),
		check_sysctl(
			"perf_event_max_sample_rate", USUAL_FREQUENCY, LONG_MAX, VERDICT_WARNING,
			"-F is held to that. `sysctl kernel.perf_event_max_sample_rate=100000`."),
		check_sysctl(
			"perf_event_max_stack", USUAL_KERNEL_DEPTH, LONG_MAX, VERDICT_WARNING,
			"Kernel stacks are cut there. `sysctl kernel.perf_event_max_stack=127`."),
		check_kernel_symbols(),
		check_hardware_events(),
		check_cgroups(),
	};
	struct check *checks = NULL;
	bool hopeless = false;

	for (size_t i = 0; i < ARRAY_SIZE(all); i++) {
		arrput(checks, all[i]);
		hopeless |= all[i].verdict == VERDICT_FAILURE;
	}
	if (!hopeless)
		arrput(checks, check_sampler());
	return checks;
}

void doctor_destroy(struct check *checks)
{
	array_for_each(check, checks)
		free(check->finding);
	arrfree(checks);
}
