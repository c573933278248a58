/*
 * Stands in for a CPU's branch records. ROUNDS times it puts six where its parent's BPF program has
 * the kernel put them, and waits for a sample to take them.
 */
#define _GNU_SOURCE
#include <bpf/bpf.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "bpf/event_types.h"
#include "spin.h"

NOINLINE void left(void)
{
	spin(100000);
}

NOINLINE void right(void)
{
	spin(200000);
}

static int find_map(void)
{
	int parent = syscall(SYS_pidfd_open, getppid(), 0);

	for (int number = 0; number < 1024; number++) {
		int fd = syscall(SYS_pidfd_getfd, parent, number, 0);
		struct bpf_map_info info = {};

		if (!bpf_obj_get_info_by_fd(fd, &info, &(__u32){ sizeof(info) }) &&
		    !strcmp(info.name, "branch_records"))
			return fd;
		close(fd);
	}
	exit(1);
}

int main(int argc, char **argv)
{
	const struct branch_record call = { (__u64)left, (__u64)right };
	const struct branch_records fed = { 6,
					    { call,
					      call,
					      call,
					      { (__u64)right, (__u64)main },
					      { (__u64)main, 0xffffffff81000000 },
					      { 8, 8 } } };
	struct branch_records remaining;
	int map = find_map(), cpu = sched_getcpu();

	for (int round = 0; round < atoi(argv[argc - 1]); round++) {
		bpf_map_update_elem(map, &cpu, &fed, BPF_ANY);
		do
			left();
		while (!bpf_map_lookup_elem(map, &cpu, &remaining) && remaining.count);
	}
	return 0;
}
