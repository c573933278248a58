/* Sizes the tables of --memory, chooses its programs, and reads what it has lost. */
#include <sys/random.h>

#include "base/containers.h"
#include "capture/host.h"
#include "capture/sampler_state.h"
#include "capture/tracepoint.h"

#define FEWEST_PROCESSES 1024
/* The kernel adds up a CPU's changes to a counter in batches of at least this many pages. */
#define SMALLEST_COUNTER_BATCH 32

static const char *const single_calls[] = {
	"syscalls:sys_exit_mmap",  "syscalls:sys_exit_munmap",	"syscalls:sys_exit_mremap",
	"syscalls:sys_exit_brk",   "syscalls:sys_exit_madvise", "syscalls:sys_exit_shmdt",
	"syscalls:sys_exit_mlock", "syscalls:sys_exit_mlock2",	"syscalls:sys_exit_mlockall",
	"syscalls:sys_exit_read",  "syscalls:sys_exit_pread64",
};

/*
 * With a tracepoint for each, the other calls cost half as much. But while a program is preempted
 * it misses all that its CPU unmaps, and the tracepoint of all calls never allows that.
 */
static bool must_trace_all_calls(void)
{
	return host_preempts_call_programs() ||
	       !tracepoints_exist(single_calls, ARRAY_SIZE(single_calls));
}

void memory_tables_configure(struct sampler *sampler, uint32_t capacity)
{
	struct memory_settings *settings = &sampler->settings.memory;
	typeof(sampler->bpf->maps) *maps = &sampler->bpf->maps;
	struct bpf_map *tables[] = { maps->regions, maps->page_owners, maps->memory_processes,
				     maps->allocations };
	uint32_t owners = sampler->settings.capacity;
	size_t batch = MAX(SMALLEST_COUNTER_BATCH, 2 * host_online_cpus());

	for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
		bpf_map__set_autocreate(tables[i], capacity);
	if (!capacity)
		return;
	*settings = (struct memory_settings){ MIN(capacity, owners), __builtin_ctz(getpagesize()),
					      must_trace_all_calls(), 4 * batch * getpagesize() };
	(void)!getrandom(&settings->salt, sizeof(settings->salt), GRND_INSECURE);
	bpf_map__set_max_entries(maps->regions, capacity);
	bpf_map__set_max_entries(maps->page_owners, owners);
	bpf_map__set_max_entries(maps->memory_processes, MAX(owners / 8, FEWEST_PROCESSES));
}

void memory_tables_choose_programs(struct sampler_bpf *bpf)
{
	bpf_program__set_autoload(bpf->progs.on_page_allocated, true);
	bpf_program__set_autoload(bpf->progs.enter_call, true);
	bpf_program__set_autoload(bpf->progs.on_memory_replaced, true);
	bpf_program__set_autoload(bpf->progs.on_memory_exit, true);
}

static int attach(struct sampler *sampler, const char *name, const struct bpf_program *program)
{
	arrput(sampler->memory_tracepoints, NO_ATTACHMENT);
	return tracepoint_attach(name, bpf_program__fd(program), 0,
				 &arrlast(sampler->memory_tracepoints));
}

int memory_tables_attach(struct sampler *sampler)
{
	typeof(sampler->bpf->progs) *programs = &sampler->bpf->progs;

	if (!sampler->settings.memory.capacity)
		return 0;

	int error = attach(sampler, "kmem:mm_page_alloc", programs->on_page_allocated);

	if (sampler->settings.memory.traces_all_calls)
		return error ?: attach(sampler, "raw_syscalls:sys_exit", programs->enter_call);
	for (size_t i = 0; i < ARRAY_SIZE(single_calls) && !error; i++)
		error = attach(sampler, single_calls[i], programs->enter_call);
	return error;
}

void memory_tables_detach(struct sampler *sampler)
{
	array_for_each(attachment, sampler->memory_tracepoints)
		attachment_deinit(attachment);
	arrfree(sampler->memory_tracepoints);
}

void memory_tables_take_losses(struct sampler *sampler, struct drain *drain)
{
	typeof(sampler->bpf->progs) *programs = &sampler->bpf->progs;
	struct memory_losses now = sampler->bpf->bss->memory_control.losses;

	now.missed_events += program_recursion_misses(programs->on_page_allocated) +
			     program_recursion_misses(programs->enter_call) +
			     program_recursion_misses(programs->on_memory_replaced) +
			     program_recursion_misses(programs->on_memory_exit);

	struct memory_losses before = TAKE_LEAVING(sampler->drained_memory_losses, now);

	drain->memory_losses = (struct memory_losses){
		.full_bytes = now.full_bytes - before.full_bytes,
		.unplaced_bytes = now.unplaced_bytes - before.unplaced_bytes,
		.missed_events = now.missed_events - before.missed_events,
	};
}

bool sampler_needs_sweep(const struct sampler *sampler)
{
	return __atomic_load_n(&sampler->bpf->bss->memory_control.stale_entries, __ATOMIC_RELAXED) >
	       sampler->settings.memory.capacity / STALE_PART;
}
