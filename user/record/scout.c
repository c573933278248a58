#include "record/scout.h"

#include <fcntl.h>
#include <stdatomic.h>

#include "base/clock.h"
#include "base/containers.h"
#include "base/interner.h"
#include "base/log.h"
#include "base/queue.h"
#include "runtime/runtime.h"
#include "worker/worker.h"

/* Titles come from other people's files. */
#define MOST_NOTES 16

/* With no @path, the source is retired. */
struct job {
	uint32_t source;
	int fd;
	char *path;
};

struct scout {
	struct queue jobs;
	_Atomic size_t jobs_left;
	pthread_t thread;
	struct sampler *sampler;
	struct worker_options worker_options;
	struct worker *worker;
	struct interner noted_titles;
};

static void note_unsupported(struct scout *scout, const char *path,
			     const struct runtime_finding *finding)
{
	uint32_t notes = scout->noted_titles.count;

	if (notes < MOST_NOTES &&
	    interner_add(&scout->noted_titles, finding->title, strlen(finding->title)) == notes)
		log_warning("%s is %s, so its stacks show native frames only\n"
			    "  Interpreted frames are shown for %s.",
			    path, finding->title,
			    runtime_support(finding->runtime.kind)->supported);
}

static void inspect(struct scout *scout, const struct job *job)
{
	struct worker_file file = { job->source, WORKER_FILE_ELF, job->fd, -1, job->path };
	struct runtime_finding finding;

	if (worker_find_runtime(scout->worker, &file, &finding))
		return;
	if (!finding.supported)
		note_unsupported(scout, job->path, &finding);
	else if (sampler_add_runtime(scout->sampler, job->source, &finding.runtime))
		log_warning("%s will show native frames only: too many interpreters are in use",
			    job->path);
	else
		log_debug("%s: %s", job->path, finding.title);
}

static void *run(void *argument)
{
	struct scout *scout = argument;

	for (struct job *job; (job = queue_pop(&scout->jobs)); free(job)) {
		if (job->path)
			inspect(scout, job);
		else
			sampler_remove_runtime(scout->sampler, job->source);
		close_indirect(&job->fd);
		free(job->path);
		scout->jobs_left--;
	}
	return NULL;
}

struct scout *scout_create(struct sampler *sampler)
{
	struct scout *scout = xcalloc(1, sizeof(*scout));

	queue_init(&scout->jobs);
	scout->sampler = sampler;
	scout->worker = worker_create(&scout->worker_options);
	scout->thread = thread_start("stacktally-find", run, scout);
	return scout;
}

void scout_destroy(struct scout *scout)
{
	if (!scout)
		return;
	queue_close(&scout->jobs);
	pthread_join(scout->thread, NULL);
	queue_deinit(&scout->jobs);
	worker_destroy(scout->worker);
	interner_deinit(&scout->noted_titles);
	free(scout);
}

void scout_wait(struct scout *scout, uint64_t limit_ns)
{
	uint64_t deadline_ns = monotonic_ns() + limit_ns;

	while (scout->jobs_left && monotonic_ns() < deadline_ns)
		usleep(1000);
}

static void add_job(struct scout *scout, struct job job)
{
	scout->jobs_left++;
	queue_push(&scout->jobs, xmemdup(&job, sizeof(job)));
}

static bool is_candidate(const struct source *source)
{
	return source->kind == SOURCE_FILE && source->fd >= 0 &&
	       runtime_may_be_in(source->path, source->identity.size);
}

bool scout_add_source(struct scout *scout, const struct source *source)
{
	if (!is_candidate(source))
		return false;
	add_job(scout, (struct job){ source->id, fcntl(source->fd, F_DUPFD_CLOEXEC, 0),
				     xstrdup(source->path) });
	return true;
}

void scout_retire_source(struct scout *scout, const struct source *source)
{
	if (is_candidate(source))
		add_job(scout, (struct job){ source->id, -1 });
}
