/* The sampler's lookup of mappings by itself, in a form that Linux 5.10 loads. */
#include "bpf/maps.h"

/* Its global functions cannot take pointers. */
#undef VERIFIED_ONCE
#define VERIFIED_ONCE static __always_inline
#include "bpf/vma.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";
struct vma_cursor cursor = {};

SEC("raw_tp")
int find(struct bpf_raw_tracepoint_args *ctx)
{
	struct task_struct *task = (void *)bpf_get_current_task();

	vma_cursor_reset(&cursor, BPF_CORE_READ(task, mm));
	return vma_find(&cursor, ctx->args[0]);
}
