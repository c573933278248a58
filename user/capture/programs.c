/*
 * Chooses the programs to load, and loads those that walk stacks again when a runtime is met.
 * Verifying every runtime's steps at each start would take most of the start-up.
 */
#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "base/memory.h"
#include "capture/host.h"
#include "capture/kernel_types.h"
#include "capture/runtime_calls.h"
#include "capture/sampler_state.h"

/* For constants of our own file, which come back when they are read. */
static void release_pages(const char *bytes, size_t size)
{
	size_t page = getpagesize(), skipped = -(uintptr_t)bytes % page;

	madvise((char *)bytes + skipped, (size - skipped) / page * page, MADV_DONTNEED);
}

struct sampler_bpf *programs_open(const struct sampler *sampler, uint64_t runtimes)
{
	/* It also keeps libbpf from looking in modules, which takes CAP_SYS_ADMIN. */
	AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", sampler->kernel_types);
	LIBBPF_OPTS(bpf_object_open_opts, options, .btf_custom_path = path);
	struct sampler_bpf *bpf = xcalloc(1, sizeof(*bpf));
	struct bpf_program *program;

	if (sampler_bpf__create_skeleton(bpf))
		out_of_memory();

	AUTO_FREE void *object = xmemdup(bpf->skeleton->data, bpf->skeleton->data_sz);

	release_pages(bpf->skeleton->data, bpf->skeleton->data_sz);
	runtime_calls_unlink(object, runtimes);
	bpf->skeleton->data = object;
	if (bpf_object__open_skeleton(bpf->skeleton, &options))
		out_of_memory();
	bpf_object__for_each_program(program, bpf->obj)
		bpf_program__set_autoload(program, false);
	return bpf;
}

/* `ulimit -f` holds for a file in memory too. All the types serve as well, only slowly. */
static int fill_file(int fd, const void *types, size_t size)
{
	struct rlimit limit;

	getrlimit(RLIMIT_FSIZE, &limit);
	if (size <= limit.rlim_cur && write(fd, types, size) == (ssize_t)size)
		return 0;

	AUTO_CLOSE int all = open(KERNEL_BTF_PATH, O_RDONLY | O_CLOEXEC);

	return all < 0 || dup3(all, fd, O_CLOEXEC) < 0 ? -errno : 0;
}

int programs_write_kernel_types(const struct sampler *sampler)
{
	struct btf *kernel = kernel_types_read();

	if (!kernel)
		return -errno;

	struct btf *few = kernel_types_select(kernel, bpf_object__btf(sampler->bpf->obj));
	__u32 size;
	const void *bytes = btf__raw_data(few, &size);
	int error = fill_file(sampler->kernel_types, bytes, size);

	btf__free(few);
	btf__free(kernel);
	return error;
}

static void choose_walkers(struct sampler_bpf *bpf, const struct sampler_options *options)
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

/* The verifier's time is most of the start-up, so it sees only what will run. */
void programs_choose(struct sampler_bpf *bpf, const struct sampler_options *options)
{
	typeof(bpf->progs) *programs = &bpf->progs;

	choose_walkers(bpf, options);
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
	bpf_program__set_autoload(programs->on_exec, true);
	bpf_program__set_autoload(programs->calibrate, true);
	bpf_program__set_autoload(programs->start, true);
	bpf_program__set_autoload(programs->name_address, true);
	bpf_program__set_autoattach(programs->find_first_waits, false);
	bpf_program__set_autoattach(programs->find_runtimes, false);
	bpf_program__set_autoattach(programs->list_processes, false);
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

static int install_walkers(struct sampler_bpf *bpf)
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

int programs_attach(struct sampler_bpf *bpf)
{
	typeof(bpf->progs) *programs = &bpf->progs;
	/* Each is held by its link, or has done its job. */
	struct bpf_program *spent[] = { programs->calibrate,	   programs->on_fork,
					programs->on_process_exit, programs->on_wakeup,
					programs->enter_switch,	   programs->enter_first_wakeup,
					programs->enter_waking,	   programs->on_cgroup_move };
	int error = install_walkers(bpf) ?: sampler_bpf__attach(bpf);

	for (size_t i = 0; i < ARRAY_SIZE(spent) && !error; i++)
		bpf_program__unload(spent[i]);
	return error;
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

	struct sampler_bpf *bpf = programs_open(sampler, settings.runtimes);

	bpf->rodata->settings = settings;
	choose_walkers(bpf, &sampler->options);

	int error = share_maps(bpf, sampler->bpf) ?: sampler_bpf__load(bpf) ?: install_walkers(bpf);

	if (!error) {
		pthread_mutex_lock(&sampler->walkers_lock);
		bpf = TAKE_LEAVING(sampler->walkers, bpf);
		pthread_mutex_unlock(&sampler->walkers_lock);
	}
	if (bpf != sampler->bpf)
		sampler_bpf__destroy(bpf);
	return error;
}

int program_run(const struct bpf_program *program, __u64 argument)
{
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &argument, .ctx_size_in = sizeof(argument));

	return bpf_prog_test_run_opts(bpf_program__fd(program), &run) ?: (int)run.retval;
}

/* The descriptor keeps the program loaded. */
static int open_iterator(const struct bpf_program *program)
{
	AUTO_CLOSE int link = bpf_link_create(bpf_program__fd(program), 0, BPF_TRACE_ITER, NULL);

	return link < 0 ? link : bpf_iter_create(link);
}

int sampler_open_first_waits(struct sampler *sampler)
{
	pthread_mutex_lock(&sampler->walkers_lock);
	int fd = open_iterator(sampler->walkers->progs.find_first_waits);

	pthread_mutex_unlock(&sampler->walkers_lock);
	return fd;
}

int sampler_open_processes(struct sampler *sampler)
{
	return open_iterator(sampler->bpf->progs.list_processes);
}

void sampler_find_runtimes(struct sampler *sampler)
{
	if (!sampler->options.finds_runtimes)
		return;

	AUTO_CLOSE int tasks = open_iterator(sampler->bpf->progs.find_runtimes);
	ssize_t size;

	do {
		size = read(tasks, &(char){ 0 }, 1);
		sampler_consume(sampler);
	} while (size < 0 && errno == EAGAIN);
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
