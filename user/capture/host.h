/* What this kernel and this process allow. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define KERNEL_RELEASE(major, minor, patch) ((major)*1000000L + (minor)*1000L + (patch))
#define NEWER_KERNEL_REMEDY "Boot Linux 5.17 or later, or a kernel with its BPF helpers backported."
#define KERNEL_BTF_PATH "/sys/kernel/btf/vmlinux"

struct btf;
struct dirent;

/* A number under /proc/sys/kernel, or @fallback where there is none. */
long host_sysctl(const char *name, long fallback);

/* The first line of a file, for the caller to free; NULL if it cannot be read. */
char *host_read_line(const char *path);

/* The names in a folder that @keep accepts, for a message: sorted, with commas. NULL on failure. */
char *host_list_folder(int parent_fd, const char *path, int (*keep)(const struct dirent *entry));

size_t host_online_cpus(void);

bool host_has_capability(int capability);
/* The names of those that sampling needs and this process lacks, or NULL. */
const char *host_missing_capabilities(void);
bool host_has_btf(void);
bool host_is_locked_down(void);
bool host_in_user_namespace(void);

/* Whether this process is privileged enough for the kernel to tell it what BPF can do. */
bool host_can_probe_bpf(void);

/*
 * The name of a BPF helper that sampling needs and the kernel lacks, or NULL. It asks the kernel,
 * since distributions backport them: RHEL 9 calls itself 5.14.
 */
const char *host_missing_bpf_helper(void);

/* Whether sched_switch has that argument, as from Linux 5.18 and wherever it was backported. */
bool host_passes_prev_state(void);
bool kernel_passes_prev_state(const struct btf *types);

/* Whether a program on a single system call's tracepoint can be preempted, as from Linux 7.2. */
bool host_preempts_call_programs(void);

/* The upstream release that the running kernel is based on. Only for what is unsafe to probe. */
long host_kernel_release(void);

/* From uname's release and version fields, and Ubuntu's /proc/version_signature or NULL. */
long kernel_release_parse(const char *release, const char *version, const char *signature);

/* Whether reading user memory in an interrupt can deadlock a kernel of this release. */
bool kernel_user_reads_freeze(long release);

/* Words why the kernel refused to @action with @error, and returns -@error. */
int host_explain_refusal(const char *action, int error);
