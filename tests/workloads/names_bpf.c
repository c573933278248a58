/* Loads a BPF program called "busy_filter", pins it at argv[1], and runs it for a second. */
#include <linux/bpf.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define LENGTH 2000

static struct bpf_insn code[LENGTH];
static union bpf_attr load = { .prog_type = BPF_PROG_TYPE_SOCKET_FILTER,
			       .insn_cnt = LENGTH,
			       .prog_name = "busy_filter" };
static union bpf_attr pin, run;
static char packet[64];

int main(int argc, char **argv)
{
	code[0] = (struct bpf_insn){ .code = BPF_ALU64 | BPF_MOV | BPF_K, .imm = 1 };
	for (int i = 1; i < LENGTH - 1; i++)
		code[i] = (struct bpf_insn){ .code = BPF_ALU64 | BPF_MUL | BPF_K, .imm = 3 };
	code[LENGTH - 1].code = BPF_JMP | BPF_EXIT;
	load.insns = (uintptr_t)code;
	load.license = (uintptr_t) "MIT";
	pin.bpf_fd = run.test.prog_fd = syscall(SYS_bpf, BPF_PROG_LOAD, &load, sizeof(load));
	pin.pathname = (uintptr_t)argv[1];
	if (argc != 2 || syscall(SYS_bpf, BPF_OBJ_PIN, &pin, sizeof(pin)))
		return 1;
	run.test.data_in = (uintptr_t)packet;
	run.test.data_size_in = sizeof(packet);
	run.test.repeat = 10000;
	/* The verifier may have taken a second itself. */
	for (clock_t end = clock() + CLOCKS_PER_SEC; clock() < end;) {
		if (syscall(SYS_bpf, BPF_PROG_TEST_RUN, &run, sizeof(run)))
			return 1;
	}
	return 0;
}
