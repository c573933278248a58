/* The task iterators, which find what was there before sampling began. */
#include <bpf/bpf.h>
#include <errno.h>

#include "base/memory.h"
#include "capture/sampler_state.h"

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
