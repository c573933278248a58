/* Chooses the programs to load, and attaches them. */
#include <bpf/bpf.h>

#include "base/memory.h"
#include "capture/sampler_state.h"

/* The verifier's time is most of the start-up, so it sees only what will run. */
void programs_choose(struct sampler_bpf *bpf, const struct sampler_options *options)
{
	typeof(bpf->progs) *programs = &bpf->progs;

	walkers_choose(bpf, options);
	bpf_program__set_autoload(programs->enter_sample, options->perf_events);
	bpf_program__set_autoload(programs->enter_tracepoint, options->tracepoint);
	bpf_program__set_autoload(programs->enter_probe, options->probes);
	bpf_program__set_autoload(programs->enter_switch, options->waits);
	bpf_program__set_autoload(programs->enter_first_wakeup, options->waits);
	bpf_program__set_autoload(programs->enter_waking, options->min_waker_ns);
	bpf_program__set_autoload(programs->on_discovery_tick,
				  options->waits && !options->perf_events);
	bpf_program__set_autoload(programs->on_fork,
				  scope_marks_tasks(options->scope) || options->processes);
	bpf_program__set_autoload(programs->on_process_exit, options->processes);
	bpf_program__set_autoload(programs->list_processes,
				  options->processes && options->lists_processes);
	bpf_program__set_autoload(programs->on_wakeup, options->waits);
	bpf_program__set_autoload(programs->sweep, options->waits || options->memory_capacity);
	if (options->memory_capacity)
		memory_tables_choose_programs(bpf);
	bpf_program__set_autoload(programs->find_runtimes, options->finds_runtimes);
	bpf_program__set_autoload(programs->on_cgroup_switches, options->cgroup_clock);
	bpf_program__set_autoload(programs->on_cgroup_move,
				  options->cgroup_clock && options->scope == SCOPE_PROCESSES);
	bpf_program__set_autoload(programs->on_exec, true);
	bpf_program__set_autoload(programs->calibrate, true);
	bpf_program__set_autoload(programs->start, true);
	bpf_program__set_autoload(programs->name_address, true);
	bpf_program__set_autoattach(programs->find_first_waits, false);
	bpf_program__set_autoattach(programs->find_runtimes, false);
	bpf_program__set_autoattach(programs->list_processes, false);
}

int programs_attach(struct sampler_bpf *bpf)
{
	typeof(bpf->progs) *programs = &bpf->progs;
	/* Each is held by its link, or has done its job. */
	struct bpf_program *spent[] = { programs->calibrate,	   programs->on_fork,
					programs->on_process_exit, programs->on_wakeup,
					programs->enter_switch,	   programs->enter_first_wakeup,
					programs->enter_waking,	   programs->on_cgroup_move };
	int error = walkers_install(bpf) ?: sampler_bpf__attach(bpf);

	for (size_t i = 0; i < ARRAY_SIZE(spent) && !error; i++)
		bpf_program__unload(spent[i]);
	return error;
}

int program_run(const struct bpf_program *program, __u64 argument)
{
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &argument, .ctx_size_in = sizeof(argument));

	return bpf_prog_test_run_opts(bpf_program__fd(program), &run) ?: (int)run.retval;
}

int sampler_program_fd(const struct sampler *sampler, enum event_program kind)
{
	typeof(sampler->bpf->progs) *programs = &sampler->bpf->progs;

	if (kind == PROGRAM_OF_PROBES)
		return bpf_program__fd(programs->enter_probe);
	if (kind == PROGRAM_OF_TRACEPOINTS)
		return bpf_program__fd(programs->enter_tracepoint);
	return bpf_program__fd(sampler->options.perf_events ? programs->enter_sample :
							      programs->on_discovery_tick);
}
