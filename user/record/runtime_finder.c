#include "record/runtime_finder.h"

#include <stdatomic.h>

#include "base/containers.h"
#include "base/interner.h"
#include "base/log.h"
#include "base/queue.h"
#include "runtime/runtime.h"
#include "worker/worker.h"

/* Titles come from other people's files. */
#define MOST_NOTES 16

enum job_kind {
	JOB_FILE,
	JOB_PROCESS,
	JOB_RETIREMENT,
};

struct job {
	enum job_kind kind;
	uint32_t source;
	struct worker_file file;
	char *path;
};

struct runtime_finder {
	struct queue jobs;
	_Atomic size_t jobs_left;
	pthread_t thread;
	struct sampler *sampler;
	struct worker_options worker_options;
	struct worker *worker;
	struct interner noted_titles;
	/* An stb_ds array of the files that await a process in which their runtime has started. */
	struct job *waiting;
	/* The runtime_kind of each source that holds a supported one. */
	struct {
		uint32_t key;
		uint32_t value;
	} * kinds;
	/* The source_bit() of each that was ever there, which spares most frames a look-up. */
	_Atomic uint64_t source_bits;
	pthread_mutex_t kinds_lock;
};

static uint64_t source_bit(uint32_t source)
{
	return 1ULL << source % 64;
}

static void note_unsupported(struct runtime_finder *runtime_finder, const char *path,
			     const struct runtime_finding *finding)
{
	uint32_t notes = runtime_finder->noted_titles.count;

	if (notes < MOST_NOTES && interner_add(&runtime_finder->noted_titles, finding->title,
					       strlen(finding->title)) == notes)
		log_warning("%s is %s, so its stacks show native frames only\n"
			    "  Interpreted frames are shown for %s.",
			    path, finding->title,
			    runtime_support(finding->runtime.kind)->supported);
}

static void add_runtime(struct runtime_finder *runtime_finder, const struct job *job,
			const struct runtime_finding *finding)
{
	struct sampler *sampler = runtime_finder->sampler;
	int error = 0;

	pthread_mutex_lock(&runtime_finder->kinds_lock);
	hmput(runtime_finder->kinds, job->source, finding->runtime.kind);
	runtime_finder->source_bits |= source_bit(job->source);
	pthread_mutex_unlock(&runtime_finder->kinds_lock);
	if (sampler_add_runtime(sampler, job->source, &finding->runtime))
		log_warning("%s will show native frames only: too many runtimes are in use",
			    job->path);
	else if (!queue_is_closed(&runtime_finder->jobs) &&
		 (error = sampler_load_runtime(sampler, finding->runtime.kind)))
		log_warning(
			"%s will show native frames only: cannot load the BPF program for %s: %s",
			job->path, finding->title, strerror(-error));
	else
		log_debug("%s: %s", job->path, finding->title);
}

/* Returns whether the file still needs a process. A @process of 0 is none. */
static bool inspect(struct runtime_finder *runtime_finder, const struct job *job, uint32_t process)
{
	const struct worker_process readable = { job->file.opener, process };
	struct runtime_finding finding;

	if (worker_find_runtime(runtime_finder->worker, &job->file, process ? &readable : NULL,
				&finding))
		return process;
	if (finding.needs_process)
		return true;
	if (finding.supported)
		add_runtime(runtime_finder, job, &finding);
	else
		note_unsupported(runtime_finder, job->path, &finding);
	return false;
}

static void take_file(struct runtime_finder *runtime_finder, struct job *job)
{
	if (inspect(runtime_finder, job, 0) && inspect(runtime_finder, job, job->source)) {
		arrput(runtime_finder->waiting, *job);
		job->path = NULL;
	}
}

/* A new process may end a file's wait, and the file's retirement does. */
static void review_waiting(struct runtime_finder *runtime_finder, const struct job *job)
{
	for (ptrdiff_t i = arrlen(runtime_finder->waiting); i--;) {
		struct job *file = &runtime_finder->waiting[i];

		if (job->kind == JOB_PROCESS ? inspect(runtime_finder, file, job->source) :
					       file->source != job->source)
			continue;
		free(file->path);
		arrdelswap(runtime_finder->waiting, i);
	}
}

static void remove_runtime(struct runtime_finder *runtime_finder, uint32_t source)
{
	sampler_remove_runtime(runtime_finder->sampler, source);
	pthread_mutex_lock(&runtime_finder->kinds_lock);
	(void)hmdel(runtime_finder->kinds, source);
	pthread_mutex_unlock(&runtime_finder->kinds_lock);
}

static void *run(void *argument)
{
	struct runtime_finder *runtime_finder = argument;

	for (struct job *job; (job = queue_pop(&runtime_finder->jobs)); free(job)) {
		if (job->kind == JOB_FILE)
			take_file(runtime_finder, job);
		else
			review_waiting(runtime_finder, job);
		if (job->kind == JOB_RETIREMENT)
			remove_runtime(runtime_finder, job->source);
		free(job->path);
		runtime_finder->jobs_left--;
	}
	return NULL;
}

struct runtime_finder *runtime_finder_create(struct sampler *sampler)
{
	struct runtime_finder *runtime_finder = xcalloc(1, sizeof(*runtime_finder));

	queue_init(&runtime_finder->jobs);
	pthread_mutex_init(&runtime_finder->kinds_lock, NULL);
	runtime_finder->sampler = sampler;
	runtime_finder->worker = worker_create(&runtime_finder->worker_options);
	runtime_finder->thread = thread_start("stacktally-find", run, runtime_finder);
	return runtime_finder;
}

void runtime_finder_destroy(struct runtime_finder *runtime_finder)
{
	if (!runtime_finder)
		return;
	queue_close(&runtime_finder->jobs);
	pthread_join(runtime_finder->thread, NULL);
	queue_deinit(&runtime_finder->jobs);
	worker_destroy(runtime_finder->worker);
	interner_deinit(&runtime_finder->noted_titles);
	array_for_each(job, runtime_finder->waiting)
		free(job->path);
	arrfree(runtime_finder->waiting);
	hmfree(runtime_finder->kinds);
	free(runtime_finder);
}

bool runtime_finder_is_busy(const struct runtime_finder *runtime_finder)
{
	return runtime_finder->jobs_left;
}

static void add_job(struct runtime_finder *runtime_finder, struct job job)
{
	runtime_finder->jobs_left++;
	queue_push(&runtime_finder->jobs, xmemdup(&job, sizeof(job)));
}

static bool is_candidate(const struct source *source)
{
	return source->kind == SOURCE_FILE &&
	       runtime_may_be_in(source->path, source->identity.size);
}

bool runtime_finder_add_source(struct runtime_finder *runtime_finder, const struct source *source)
{
	if (source->kind == SOURCE_PROCESS)
		add_job(runtime_finder, (struct job){ JOB_PROCESS, source->id });
	if (!is_candidate(source))
		return false;

	struct job job = { JOB_FILE, source->id, source_worker_file(source),
			   xstrdup(source->path) };

	job.file.path = job.path;
	add_job(runtime_finder, job);
	return true;
}

void runtime_finder_retire_source(struct runtime_finder *runtime_finder,
				  const struct source *source)
{
	if (is_candidate(source))
		add_job(runtime_finder, (struct job){ JOB_RETIREMENT, source->id });
}

/* A key has a process if its stack has JIT code. */
static bool misses_runtime(const struct count_key *key, uint32_t kind)
{
	return !(key->runtimes & 1U << kind) &&
	       (key->process || !runtime_support(kind)->runs_only_jit_code);
}

bool runtime_finder_came_late(struct runtime_finder *runtime_finder, const struct count_key *key,
			      const __u64 *frames, size_t depth)
{
	const uint64_t source_bits = runtime_finder->source_bits;
	bool came_late = key->runtime_is_late;

	for (size_t i = 0; source_bits && i < depth && !came_late; i++) {
		/* Most frames differ from the next only in their offset. */
		while (i + 1 < depth && frames[i] >> 32 == frames[i + 1] >> 32)
			i++;

		uint32_t source = frame_source(frames[i]);

		if (frame_tag(frames[i]) != FRAME_FILE || !(source_bits & source_bit(source)))
			continue;
		pthread_mutex_lock(&runtime_finder->kinds_lock);

		ptrdiff_t index = hmgeti(runtime_finder->kinds, source);

		came_late = index >= 0 && misses_runtime(key, runtime_finder->kinds[index].value);
		pthread_mutex_unlock(&runtime_finder->kinds_lock);
	}
	return came_late;
}
