/*
 * The programs that walk stacks, which are loaded again when a runtime is met. Verifying every
 * runtime's steps at each start would take most of the start-up.
 */
#include <bpf/bpf.h>

#include "base/memory.h"
#include "capture/sampler_state.h"

void walkers_choose(struct sampler_bpf *bpf, const struct sampler_options *options)
{
	bpf_program__set_autoload(bpf->progs.on_sample,
				  options->perf_events && !options->memory_capacity);
	bpf_program__set_autoload(bpf->progs.on_fault, options->memory_capacity);
	bpf_program__set_autoload(bpf->progs.on_call, options->memory_capacity);
	bpf_program__set_autoload(bpf->progs.on_tracepoint, options->tracepoint);
	bpf_program__set_autoload(bpf->progs.on_probe, options->probes);
	bpf_program__set_autoload(bpf->progs.on_switch, options->waits);
	bpf_program__set_autoload(bpf->progs.on_first_wakeup, options->waits);
	bpf_program__set_autoload(bpf->progs.on_waking, options->min_waker_ns);
	bpf_program__set_autoload(bpf->progs.find_first_waits, options->first_waits);
}

static int install(const struct bpf_map *array, __u32 index, struct bpf_program *walker)
{
	int fd = bpf_program__fd(walker);

	if (!bpf_program__autoload(walker))
		return 0;

	int error = bpf_map_update_elem(bpf_map__fd(array), &index, &fd, BPF_ANY);

	/* The array holds it, and descriptors may be scarce. */
	bpf_program__unload(walker);
	return error;
}

int walkers_install(struct sampler_bpf *bpf)
{
	return install(bpf->maps.sample_walkers, 0, bpf->progs.on_sample)		  ?:
		       install(bpf->maps.sample_walkers, 0, bpf->progs.on_fault)	  ?:
		       install(bpf->maps.tracepoint_walkers, 0, bpf->progs.on_call)	  ?:
		       install(bpf->maps.tracepoint_walkers, 0, bpf->progs.on_tracepoint) ?:
		       install(bpf->maps.probe_walkers, 0, bpf->progs.on_probe)		  ?:
		       install(bpf->maps.scheduler_walkers, WALKER_OF_SWITCH, bpf->progs.on_switch) ?:
		       install(bpf->maps.scheduler_walkers, WALKER_OF_WAKING, bpf->progs.on_waking) ?:
		       install(bpf->maps.scheduler_walkers, WALKER_OF_FIRST_WAKEUP,
			       bpf->progs.on_first_wakeup);
}

/* All but the settings. */
static int share_maps(struct sampler_bpf *bpf, const struct sampler_bpf *owner)
{
	struct bpf_map *map, *shared = NULL;
	int error = 0;

	bpf_object__for_each_map(map, bpf->obj) {
		shared = bpf_object__next_map(owner->obj, shared);
		if (!bpf_map__autocreate(shared))
			bpf_map__set_autocreate(map, false);
		else if (map != bpf->maps.rodata && !error)
			error = bpf_map__reuse_fd(map, bpf_map__fd(shared));
	}
	return error;
}

int sampler_load_runtime(struct sampler *sampler, enum runtime_kind kind)
{
	struct settings settings = sampler->walkers->rodata->settings;

	if (settings.runtimes & 1U << kind)
		return 0;
	settings.runtimes |= 1U << kind;

	struct sampler_bpf *bpf = object_open(sampler, settings.runtimes);

	bpf->rodata->settings = settings;
	walkers_choose(bpf, &sampler->options);

	int error = share_maps(bpf, sampler->bpf) ?: sampler_bpf__load(bpf) ?: walkers_install(bpf);

	if (!error) {
		pthread_mutex_lock(&sampler->walkers_lock);
		bpf = TAKE_LEAVING(sampler->walkers, bpf);
		pthread_mutex_unlock(&sampler->walkers_lock);
	}
	if (bpf != sampler->bpf)
		sampler_bpf__destroy(bpf);
	return error;
}
