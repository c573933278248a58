#include "capture/host.h"

#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <dirent.h>
#include <errno.h>
#include <linux/capability.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/utsname.h>

#include "base/log.h"
#include "base/memory.h"
#include "base/text.h"
#include "capture/kernel_types.h"

#define MOST_NAMES_LISTED 100
#define INITIAL_USER_NAMESPACE_INODE 0xeffffffd

char *host_read_line(const char *path)
{
	AUTO_FCLOSE FILE *file = fopen(path, "re");
	AUTO_FREE char *line = NULL;

	if (!file || getline(&line, &(size_t){ 0 }, file) < 0)
		return NULL;
	line[strcspn(line, "\n")] = '\0';
	return TAKE(line);
}

long host_sysctl(const char *name, long fallback)
{
	AUTO_FREE char *path = xasprintf("/proc/sys/kernel/%s", name);
	AUTO_FREE char *line = host_read_line(path);

	return line ? strtol(line, NULL, 10) : fallback;
}

char *host_list_folder(int parent_fd, const char *path, int (*keep)(const struct dirent *entry))
{
	AUTO_FREE struct dirent **entries = NULL;
	int count = scandirat(parent_fd, path, &entries, keep, alphasort);
	char *list = count < 0 ? NULL : xstrdup("");

	for (int i = 0; i < count; i++) {
		if (i <= MOST_NAMES_LISTED)
			text_append(&list, "%s%s", i ? ", " : "",
				    i < MOST_NAMES_LISTED ? entries[i]->d_name : "and more");
		free(entries[i]);
	}
	return list;
}

size_t host_online_cpus(void)
{
	return sysconf(_SC_NPROCESSORS_ONLN);
}

bool host_has_capability(int capability)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {};

	syscall(SYS_capget, &header, sets);
	return sets[CAP_TO_INDEX(capability)].effective >> (capability % 32) & 1;
}

bool host_has_btf(void)
{
	return access(KERNEL_BTF_PATH, R_OK) == 0;
}

bool host_is_locked_down(void)
{
	AUTO_FREE char *modes = host_read_line("/sys/kernel/security/lockdown");

	return modes && strstr(modes, "[confidentiality]");
}

bool host_in_user_namespace(void)
{
	struct stat status;

	return !stat("/proc/self/ns/user", &status) &&
	       status.st_ino != INITIAL_USER_NAMESPACE_INODE;
}

bool host_can_probe_bpf(void)
{
	return !host_missing_capabilities() && !host_in_user_namespace();
}

const char *host_missing_bpf_helper(void)
{
	/* The youngest of those that every recording calls. */
	static const struct {
		enum bpf_func_id id;
		const char *name;
	} helpers[] = {
		{ BPF_FUNC_loop, "bpf_loop" },
		{ BPF_FUNC_task_pt_regs, "bpf_task_pt_regs" },
		{ BPF_FUNC_get_current_task_btf, "bpf_get_current_task_btf" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(helpers) && host_can_probe_bpf(); i++) {
		if (!libbpf_probe_bpf_helper(BPF_PROG_TYPE_PERF_EVENT, helpers[i].id, NULL))
			return helpers[i].name;
	}
	return NULL;
}

bool kernel_passes_prev_state(const struct btf *types)
{
	int id = btf__find_by_name_kind(types, "btf_trace_sched_switch", BTF_KIND_TYPEDEF);

	if (id < 0)
		return false;

	const struct btf_type *pointer = btf__type_by_id(types, btf__type_by_id(types, id)->type);

	/* It follows the probe's own data, preempt, prev and next. */
	return btf_vlen(btf__type_by_id(types, pointer->type)) > 4;
}

bool host_passes_prev_state(void)
{
	struct btf *types = kernel_types_read();
	bool passes = types && kernel_passes_prev_state(types);

	btf__free(types);
	log_debug("a waiting thread's state is read from %s", passes ? "prev_state" : "its task");
	return passes;
}

bool host_preempts_call_programs(void)
{
	struct btf *types = kernel_types_read();
	bool preempts = !types || btf__find_by_name_kind(types, "trace_call_bpf_faultable",
							 BTF_KIND_FUNC) >= 0;

	btf__free(types);
	return preempts;
}

long kernel_release_parse(const char *release, const char *version, const char *signature)
{
	long parts[3] = {};

	/*
	 * Debian and Ubuntu keep a 0 in the release's third place, and give the true one elsewhere.
	 */
	if (strstr(version, "Debian "))
		release = strstr(version, "Debian ") + strlen("Debian ");
	else if (signature && strrchr(signature, ' '))
		release = strrchr(signature, ' ') + 1;
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		char *end;

		parts[i] = strtol(release, &end, 10);
		if (*end != '.')
			break;
		release = end + 1;
	}
	return KERNEL_RELEASE(parts[0], parts[1], parts[2]);
}

long host_kernel_release(void)
{
	AUTO_FREE char *signature = host_read_line("/proc/version_signature");
	struct utsname names;

	uname(&names);
	return kernel_release_parse(names.release, names.version, signature);
}

/*
 * From 5.19 the hardened usercopy check takes the vmap lock, which the interrupted code may hold.
 * "mm: Fix copy_from_user_nofault()" ended that in 6.4, 6.3.10 and 6.1.36.
 */
bool kernel_user_reads_freeze(long release)
{
	return (release >= KERNEL_RELEASE(5, 19, 0) && release < KERNEL_RELEASE(6, 1, 36)) ||
	       (release >= KERNEL_RELEASE(6, 2, 0) && release < KERNEL_RELEASE(6, 3, 10));
}

const char *host_missing_capabilities(void)
{
	bool bpf = host_has_capability(CAP_BPF), perfmon = host_has_capability(CAP_PERFMON);

	if (host_has_capability(CAP_SYS_ADMIN) || (bpf && perfmon))
		return NULL;
	if (!bpf && !perfmon)
		return "CAP_BPF and CAP_PERFMON";
	return bpf ? "CAP_PERFMON" : "CAP_BPF";
}

/* The cause, then the way out on a line of its own. */
static char *describe_refusal(int error)
{
	const char *missing = host_missing_capabilities(), *helper = host_missing_bpf_helper();
	long paranoid = host_sysctl("perf_event_paranoid", 0);
	bool denied = error == EPERM || error == EACCES;

	if (missing)
		return xasprintf("permission denied (this process lacks %s)\n  Run it with sudo.",
				 missing);
	if (host_in_user_namespace())
		return xstrdup("capabilities inside a user namespace do not count\n"
			       "  Run it on the host, with --container or --cgroup.");
	if (helper)
		return xasprintf("this kernel lacks the BPF helper %s\n  " NEWER_KERNEL_REMEDY,
				 helper);
	if (!host_has_btf())
		return xstrdup(
			"this kernel has no BTF (" KERNEL_BTF_PATH ")\n"
			"  Mount /sys, or boot a kernel built with CONFIG_DEBUG_INFO_BTF=y.");
	if (host_is_locked_down())
		return xstrdup("kernel lockdown is in confidentiality mode\n"
			       "  Boot with lockdown=integrity.");
	if (denied && paranoid > 2 && !host_has_capability(CAP_SYS_ADMIN))
		return xasprintf("permission denied (kernel.perf_event_paranoid is %ld)\n"
				 "  Run it with sudo, or set that sysctl to 2.",
				 paranoid);
	if (error == EMFILE)
		return xstrdup("too many open files\n  Raise `ulimit -n`.");
	return xasprintf(
		"%s\n  A security policy or the kernel's verifier refused it; -v says more.",
		strerror(error));
}

int host_explain_refusal(const char *action, int error)
{
	AUTO_FREE char *cause = describe_refusal(error);

	return log_failure(error, "cannot %s: %s `stacktally doctor` checks the rest of this host.",
			   action, cause);
}
