/* The part of vmlinux.h that only arm64 has. */
#pragma once

typedef struct {
	__s64 counter;
} atomic64_t;

typedef struct {
	atomic64_t id;
	void *vdso;
} mm_context_t;

struct thread_struct {
	struct {
		unsigned long tp_value;
	} uw;
};
