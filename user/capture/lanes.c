/* Sizes the lanes, and gives working memory to the CPUs that are online. See bpf/workplace.h. */
#include <bpf/bpf.h>

#include "base/log.h"
#include "base/memory.h"
#include "capture/host.h"
#include "capture/sampler_state.h"

/* For CPUs that have events before we hear that they are online. */
#define SPARE_SCRATCHES 2
/* An exec holds one for microseconds. */
#define LANES_FOR_EXECS 4

static size_t scratches_wanted(const struct sampler *sampler, size_t taken)
{
	return MIN(MAX(host_online_cpus(), taken) + SPARE_SCRATCHES, sampler->cpu_count);
}

void lanes_configure(struct sampler *sampler, const struct sampler_options *options)
{
	struct settings *settings = &sampler->settings;
	typeof(sampler->bpf->maps) *maps = &sampler->bpf->maps;

	settings->cpus = sampler->cpu_count;
	settings->cpu_scratches = sampler->scratch_count = scratches_wanted(sampler, 0);
	/* Among other events a tracepoint too: from Linux 7.0 not all exclude other programs. */
	settings->traces_in_pool =
		options->probes || (options->tracepoint && options->event_count > 1);
	settings->pooled_lanes = MIN(LANES_FOR_EXECS, settings->cpus);
	if (settings->traces_in_pool)
		settings->pooled_lanes += host_online_cpus() * POOLED_LANES_PER_CPU;
	settings->recorder_lane = settings->cpus + settings->pooled_lanes;
	sampler->lane_count = settings->recorder_lane + 1;
	sampler->copies = xcalloc(sampler->lane_count, sizeof(void *));

	size_t later = settings->cpus - settings->cpu_scratches;

	bpf_map__set_max_entries(maps->lanes, sampler->lane_count);
	bpf_map__set_max_entries(maps->scratches, sampler->lane_count - later);
	bpf_map__set_max_entries(maps->later_scratches, later);
	bpf_map__set_autocreate(maps->later_scratches, later);
}

static int add_scratch(struct sampler *sampler)
{
	typeof(sampler->bpf->maps) *maps = &sampler->bpf->maps;
	__u32 index = sampler->scratch_count - sampler->settings.cpu_scratches;
	AUTO_CLOSE int fd = bpf_map_create(BPF_MAP_TYPE_ARRAY, "scratch", sizeof(index),
					   bpf_map__value_size(maps->scratches), 1, NULL);

	return fd < 0 ? fd :
			bpf_map_update_elem(bpf_map__fd(maps->later_scratches), &index, &fd,
					    BPF_ANY);
}

void sampler_follow_cpus(struct sampler *sampler)
{
	if (sampler->scratch_count == sampler->cpu_count)
		return;

	size_t taken = __atomic_load_n(&sampler->control->scratches_taken, __ATOMIC_RELAXED);
	size_t wanted = scratches_wanted(sampler, taken);
	int error = 0;

	while (sampler->scratch_count < wanted && !(error = add_scratch(sampler)))
		sampler->scratch_count++;
	if (error)
		log_debug("cannot make a CPU's working memory: %s", strerror(-error));
}
