/*
 * baseline empty|stackid HZ CMD...: samples CMD with the least that a BPF profiler can do, which is
 * nothing, or with the two bpf_get_stackid() calls that most make.
 */
#include <bpf/bpf.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define MOVE(to, from)                                      \
	{                                                   \
		BPF_ALU64 | BPF_MOV | BPF_X, to, from, 0, 0 \
	}
#define SET(to, value)                                       \
	{                                                    \
		BPF_ALU64 | BPF_MOV | BPF_K, to, 0, 0, value \
	}
#define SET_MAP(to, fd)                                              \
	{ BPF_LD | BPF_DW | BPF_IMM, to, BPF_PSEUDO_MAP_FD, 0, fd }, \
	{                                                            \
		0                                                    \
	}
#define CALL(helper)                                \
	{                                           \
		BPF_JMP | BPF_CALL, 0, 0, 0, helper \
	}
#define GET_STACK_ID(map, flags) \
	MOVE(1, 6), SET_MAP(2, map), SET(3, flags), CALL(BPF_FUNC_get_stackid)
#define RETURN_0                               \
	SET(0, 0),                             \
	{                                      \
		BPF_JMP | BPF_EXIT, 0, 0, 0, 0 \
	}
#define LOAD(code)                                                       \
	bpf_prog_load(BPF_PROG_TYPE_PERF_EVENT, "baseline", "GPL", code, \
		      sizeof(code) / sizeof(*(code)), NULL)

int main(int argc, char **argv)
{
	if (argc < 4)
		return 2;

	int stacks = bpf_map_create(BPF_MAP_TYPE_STACK_TRACE, "stacks", 4, 127 * 8, 16384, NULL);
	const struct bpf_insn empty[] = { RETURN_0 };
	const struct bpf_insn stackid[] = { MOVE(6, 1), GET_STACK_ID(stacks, 0),
					    GET_STACK_ID(stacks, BPF_F_USER_STACK), RETURN_0 };
	int program = strcmp(argv[1], "empty") ? LOAD(stackid) : LOAD(empty);
	struct perf_event_attr clock = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(clock),
		.sample_period = 1000000000 / strtol(argv[2], NULL, 10),
	};
	pid_t child = fork();

	if (!child)
		return execvp(argv[3], argv + 3);

	int event = syscall(SYS_perf_event_open, &clock, child, -1, -1, 0);

	if (program < 0 || event < 0 || ioctl(event, PERF_EVENT_IOC_SET_BPF, program)) {
		perror("baseline");
		return 1;
	}
	return waitpid(child, NULL, 0) != child;
}
