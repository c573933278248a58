/* The part of vmlinux.h that only x86-64 has. */
#pragma once

typedef struct {
	__u64 ctx_id;
	void *vdso;
} mm_context_t;

struct thread_struct {
	unsigned long fsbase;
};
