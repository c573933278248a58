/* Tells the BPF program which files hold interpreters. */
#include <bpf/bpf.h>

#include "capture/sampler_state.h"

static void count_change(struct control *control, int change)
{
	__atomic_fetch_add(&control->runtime_count, change, __ATOMIC_RELEASE);
	__atomic_fetch_add(&control->runtime_changes, 1, __ATOMIC_RELEASE);
}

int sampler_add_runtime(struct sampler *sampler, uint32_t source, const struct runtime *runtime)
{
	int error = bpf_map_update_elem(bpf_map__fd(sampler->bpf->maps.runtimes), &source, runtime,
					BPF_NOEXIST);

	if (!error)
		count_change(sampler->control, 1);
	return error;
}

void sampler_remove_runtime(struct sampler *sampler, uint32_t source)
{
	if (!bpf_map_delete_elem(bpf_map__fd(sampler->bpf->maps.runtimes), &source))
		count_change(sampler->control, -1);
}
