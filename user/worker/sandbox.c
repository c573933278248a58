#include "worker/sandbox.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "arch/host.h"
#include "base/memory.h"
#include "worker/protocol.h"

#define NOBODY 65534
#define MEMORY_LIMIT (4ULL << 30)

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define ON(name, action) BPF_JUMP(BPF_JMP | BPF_JEQ, name, 0, 1), BPF_STMT(BPF_RET, action)
#define ALLOW(name) ON(name, SECCOMP_RET_ALLOW)

static void limit_memory(void)
{
	rlim_t bytes = MIN(MEMORY_LIMIT, 1ULL * sysconf(_SC_PHYS_PAGES) * getpagesize() / 2);
	AUTO_CLOSE int score = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
	struct rlimit inherited;

	if (!getrlimit(RLIMIT_DATA, &inherited))
		bytes = MIN(bytes, inherited.rlim_cur);
	setrlimit(RLIMIT_DATA, &(struct rlimit){ bytes, bytes });
	setrlimit(RLIMIT_CORE, &(struct rlimit){});
	/* Where memory runs out sooner, the kernel should take us and not the user's programs. */
	if (score >= 0)
		dprintf(score, "1000");
}

/* PR_SET_PDEATHSIG would follow the thread that started us. SIGIO comes when the pipe closes. */
int sandbox_tie_to_recorder(void)
{
	return fcntl(HELPER_LIFELINE_FD, F_SETOWN, getpid()) ||
	       fcntl(HELPER_LIFELINE_FD, F_SETSIG, SIGKILL) ||
	       fcntl(HELPER_LIFELINE_FD, F_SETFL, O_ASYNC);
}

static bool may_not_change_identity(void)
{
	/* EINVAL: a user namespace in which nobody has no number. */
	return errno == EPERM || errno == EINVAL;
}

int sandbox_drop_privileges(void)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {};

	prctl(PR_SET_NAME, "stacktally-work");
	limit_memory();
	if ((setgroups(0, NULL) && !may_not_change_identity()) ||
	    (setresgid(NOBODY, NOBODY, NOBODY) && !may_not_change_identity()) ||
	    (setresuid(NOBODY, NOBODY, NOBODY) && !may_not_change_identity()))
		return -errno;
	/*
	 * Not dumpable: other processes of the same user cannot look into the files that we hold.
	 */
	if (syscall(SYS_capset, &header, none) || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	    prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) || chdir("/") || sandbox_tie_to_recorder())
		return -errno;
	return 0;
}

int sandbox_restrict_system_calls(void)
{
	struct sock_filter filter[] = {
		LOAD(arch),
		BPF_JUMP(BPF_JMP | BPF_JEQ, host_arch.audit_arch, 1, 0),
		BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS),
		LOAD(nr),
		ALLOW(SYS_read),
		ALLOW(SYS_pread64),
		ALLOW(SYS_lseek),
		ALLOW(SYS_fstat),
		ALLOW(SYS_newfstatat),
		ALLOW(SYS_dup),
		ALLOW(SYS_close),
		ALLOW(SYS_recvmsg),
		ALLOW(SYS_sendmsg),
		ALLOW(host_arch.poll_system_call),
		ALLOW(SYS_brk),
		ALLOW(SYS_mmap),
		ALLOW(SYS_mremap),
		ALLOW(SYS_munmap),
		ALLOW(SYS_madvise),
		ALLOW(SYS_futex),
		ALLOW(SYS_sysinfo),
		ALLOW(SYS_getrandom),
		ALLOW(SYS_clock_gettime),
		ALLOW(SYS_restart_syscall),
		ALLOW(SYS_rt_sigreturn),
		ALLOW(SYS_exit_group),
		BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | EPERM),
	};

	/* EINVAL: a kernel built without seccomp. */
	if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
		  &(struct sock_fprog){ ARRAY_SIZE(filter), filter }) &&
	    errno != EINVAL)
		return -errno;
	return 0;
}
