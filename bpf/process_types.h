/* What the BPF program tells user space of processes' lives. */
#pragma once

/* Of a longer command line, half is from each end. */
#define MAX_ARGUMENT_BYTES 4096

enum process_change {
	/* It was there before the recording. */
	PROCESS_LISTED,
	PROCESS_FORKED,
	PROCESS_EXECUTED,
	PROCESS_EXITED,
};

struct process_record {
	/* The kernel's times. */
	__u64 start_ns;
	__u64 now_ns;
	__u32 pid;
	__u32 parent_pid;
	__u32 change;
	/* Of the whole command line, or 0. If set, this is part of an arguments_record. */
	__u32 argument_bytes;
	char comm[16];
};

struct arguments_record {
	struct process_record process;
	/* Each is ended by a zero. */
	char arguments[MAX_ARGUMENT_BYTES];
};
