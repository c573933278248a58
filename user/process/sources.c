#include "process/sources.h"

#include <pthread.h>
#include <string.h>

#include "base/clock.h"
#include "base/containers.h"
#include "base/queue.h"
#include "container/describer.h"
#include "profile/profile.h"

/*
 * Holding a file saves building its tables again, but keeps its filesystem from being unmounted,
 * and its space from being freed if it is deleted.
 */
#define ROOT_FILESYSTEM_IDLE_NS (600 * NS_PER_SECOND)
#define OTHER_IDLE_NS (30 * NS_PER_SECOND)
/* Ids wrap round. A source is given a new one long before they come back to its own. */
#define OLDEST_ID_AGE (SOURCE_ID_MASK / 4)
/* The one before is the kernel's, in the worker. */
#define FIRST_OWN_ID (SOURCE_ID_MASK + 2)
#define MOST_DOUBLINGS 8
#define MOST_FAILURES_KEPT 1024

struct sources {
	pthread_mutex_t lock;
	struct {
		uint32_t key;
		struct source *value;
	} * by_id;
	/* How often a file could not be read, by its source's key. */
	struct {
		uint64_t key;
		int value;
	} * failures;
	struct opener *opener;
	/* The cgroups that await their containers' names, and the thread that asks for them. */
	struct queue cgroups;
	pthread_t describing_thread;
	pthread_cond_t described;
	uint64_t own_root;
	size_t capacity;
	size_t active;
	uint32_t latest_id;
	struct source_marks *marks;
	/* Those that we have given ids ourselves, above the BPF program's. */
	_Atomic uint32_t processes_added;
};

static void *describe_cgroups(void *argument)
{
	CLEANUP(describer_deinit) struct describer describer = {};
	struct sources *sources = argument;

	for (struct source *source; (source = queue_pop(&sources->cgroups));) {
		describer_describe(&describer, source->path, false, &source->container);
		pthread_mutex_lock(&sources->lock);
		source->awaits_container = false;
		pthread_mutex_unlock(&sources->lock);
		pthread_cond_broadcast(&sources->described);
		if (queue_is_empty(&sources->cgroups))
			describer_pause(&describer);
	}
	return NULL;
}

struct sources *sources_create(struct opener *opener, uint64_t own_root, size_t capacity,
			       struct source_marks *marks)
{
	struct sources *sources = xmalloc(sizeof(*sources));

	*sources = (struct sources){
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.described = PTHREAD_COND_INITIALIZER,
		.opener = opener,
		.own_root = own_root,
		.capacity = capacity,
		.marks = marks,
	};
	queue_init(&sources->cgroups);
	sources->describing_thread = thread_start("stacktally-cgrp", describe_cgroups, sources);
	return sources;
}

static void source_destroy(struct source *source)
{
	container_deinit(&source->container);
	free(source->path);
	free(source);
}

void sources_destroy(struct sources *sources)
{
	if (!sources)
		return;
	queue_close(&sources->cgroups);
	pthread_join(sources->describing_thread, NULL);
	queue_deinit(&sources->cgroups);
	map_for_each(entry, sources->by_id)
		source_destroy(entry->value);
	hmfree(sources->by_id);
	hmfree(sources->failures);
	free(sources);
}

/* @names has the last component first. */
static char *join_path(const char *names, size_t size)
{
	char *path = xstrdup(size ? "" : "/");

	for (const char *name = names; name < names + size; name += strlen(name) + 1) {
		AUTO_FREE char *rest = path;

		path = xasprintf("/%s%s", name, rest);
	}
	return path;
}

static void hold(struct sources *sources, const struct source_record *record, const char *path)
{
	struct source_record copy;

	memcpy(&copy, record, offsetof(struct source_record, names));
	if (copy.root == sources->own_root)
		copy.root = 0;
	opener_hold(sources->opener, &copy, path);
}

static struct source *source_create(struct sources *sources, const struct source_record *record,
				    size_t names_size)
{
	struct source *source = xmalloc(sizeof(*source));

	*source = (struct source){
		.id = record->id,
		.kind = record->kind,
		.key = record->key,
		.path = record->kind == SOURCE_VDSO ? xstrdup(MAPPING_VDSO) :
						      join_path(record->names, names_size),
		.identity = record->identity,
		.opener = sources->opener,
		.pid = record->pid,
		.bias = record->bias,
		.last_used_ns = monotonic_ns(),
		.awaits_container = record->kind == SOURCE_CGROUP,
	};
	memcpy(source->announcement, record, sizeof(source->announcement));
	if (source->kind == SOURCE_CGROUP)
		queue_push(&sources->cgroups, source);
	else
		hold(sources, record, source->path);
	return source;
}

const struct source *sources_add(struct sources *sources, const struct source_record *record,
				 size_t names_size)
{
	struct source *source = source_create(sources, record, names_size);

	pthread_mutex_lock(&sources->lock);
	hmput(sources->by_id, source->id, source);
	sources->active++;
	sources->latest_id = source->id;
	pthread_mutex_unlock(&sources->lock);
	return source;
}

const struct source *sources_find(struct sources *sources, uint32_t id)
{
	pthread_mutex_lock(&sources->lock);
	struct source *source = hmget(sources->by_id, id);

	while (source && source->awaits_container)
		pthread_cond_wait(&sources->described, &sources->lock);
	pthread_mutex_unlock(&sources->lock);
	return source;
}

void sources_touch(struct sources *sources, uint32_t id, uint64_t now_ns)
{
	pthread_mutex_lock(&sources->lock);
	struct source *source = hmget(sources->by_id, id);

	if (source)
		source->last_used_ns = now_ns;
	pthread_mutex_unlock(&sources->lock);
}

uint64_t sources_last_use(struct sources *sources, uint32_t id)
{
	const struct source *source = sources_find(sources, id);

	return source ? source->last_used_ns : 0;
}

static void read_announcement(const struct source *source, struct source_record *record)
{
	memcpy(record, source->announcement, sizeof(source->announcement));
}

/* With the lock held. All files that one process has announced share one source for it. */
static uint32_t find_announcer(struct sources *sources, struct source_record *record)
{
	struct source_record other;

	map_for_each(entry, sources->by_id) {
		if (entry->key < FIRST_OWN_ID || entry->value->pid != record->pid)
			continue;
		read_announcement(entry->value, &other);
		if (other.start_boottime == record->start_boottime && other.root == record->root)
			return entry->key;
	}
	record->id = FIRST_OWN_ID + sources->processes_added++ % SOURCE_ID_MASK;
	record->kind = SOURCE_PROCESS;
	record->key = 0;
	record->tid = record->pid;

	struct source *process = source_create(sources, record, 0);

	hmput(sources->by_id, process->id, process);
	return process->id;
}

uint32_t sources_note_jit_file(struct sources *sources, uint32_t id)
{
	struct source_record record;
	uint32_t process = 0;

	pthread_mutex_lock(&sources->lock);
	struct source *file = hmget(sources->by_id, id);

	if (file) {
		read_announcement(file, &record);
		if (!record.is_per_process)
			sources->marks->jit_files[id % SOURCE_MARK_SLOTS] = id;
		process = file->jit_process;
		if (!hmget(sources->by_id, process))
			file->jit_process = process = find_announcer(sources, &record);
		hmget(sources->by_id, process)->last_used_ns = monotonic_ns();
	}
	pthread_mutex_unlock(&sources->lock);
	return process;
}

bool sources_have_jit_files(const struct sources *sources)
{
	return sources->processes_added;
}

void sources_note_jitdump(struct sources *sources, uint32_t id, bool has_jitdump)
{
	__u32 *slot = &sources->marks->processes_without_jitdump[id % SOURCE_MARK_SLOTS];

	if (id < FIRST_OWN_ID && (!has_jitdump || *slot == id))
		*slot = has_jitdump ? 0 : id;
}

bool sources_are_crowded(const struct sources *sources)
{
	return sources->active > sources->capacity / 4 * 3;
}

/* With the lock held. */
static void plan_retry(struct sources *sources, struct source *source, uint64_t spent_ns)
{
	int failures = hmget(sources->failures, source->key);

	if (source->retry_ns)
		return;
	if (hmlen(sources->failures) >= MOST_FAILURES_KEPT)
		hmfree(sources->failures);
	hmput(sources->failures, source->key, MIN(failures + 1, MOST_DOUBLINGS));
	source->retry_ns = monotonic_ns() + (MAX(spent_ns, NS_PER_SECOND) << failures);
}

void sources_retry_later(struct sources *sources, uint32_t id, uint64_t spent_ns)
{
	pthread_mutex_lock(&sources->lock);
	struct source *source = hmget(sources->by_id, id);

	if (source)
		plan_retry(sources, source, spent_ns);
	pthread_mutex_unlock(&sources->lock);
}

static bool has_old_id(const struct sources *sources, const struct source *source)
{
	uint32_t age = (sources->latest_id - source->id) & SOURCE_ID_MASK;

	/* Two CPUs can announce out of order, which makes an age just below 0. */
	return source->key && age > OLDEST_ID_AGE && age < SOURCE_ID_MASK - OLDEST_ID_AGE;
}

static bool is_due(struct sources *sources, struct source *source, uint64_t now_ns)
{
	const struct held_status *status = &source->status;
	bool is_kept_long = status->is_on_own_root && !status->is_deleted;

	if (source->last_used_ns + (is_kept_long ? ROOT_FILESYSTEM_IDLE_NS : OTHER_IDLE_NS) <
		    now_ns ||
	    has_old_id(sources, source))
		return true;
	if (opener_has_stalled(sources->opener, source->id)) {
		plan_retry(sources, source, 0);
		/* Each try could leave one more thread or process stuck. */
		return source->retry_ns < now_ns && !status->is_stuck &&
		       !helper_too_many_are_stuck();
	}
	/* What could not be reached gets another try through the next process that uses it. */
	return status->is_useless || (source->retry_ns && source->retry_ns < now_ns);
}

static int compare_last_use(const void *left, const void *right)
{
	const struct source *a = *(struct source *const *)left, *b = *(struct source *const *)right;

	return (a->last_used_ns > b->last_used_ns) - (a->last_used_ns < b->last_used_ns);
}

struct source **sources_retire(struct sources *sources, uint64_t now_ns)
{
	AUTO_ARRFREE struct source **kept = NULL;
	AUTO_ARRFREE struct held_status *statuses = NULL;
	struct source **retired = NULL;

	opener_survey(sources->opener, &statuses);
	pthread_mutex_lock(&sources->lock);
	array_for_each(status, statuses) {
		struct source *source = hmget(sources->by_id, status->id);

		if (source)
			source->status = *status;
	}
	map_for_each(entry, sources->by_id) {
		if (entry->value->retired)
			continue;
		if (is_due(sources, entry->value, now_ns))
			arrput(retired, entry->value);
		else
			arrput(kept, entry->value);
	}
	pthread_mutex_unlock(&sources->lock);

	sources->active = arrlenu(kept);
	if (kept && sources_are_crowded(sources)) {
		qsort(kept, arrlenu(kept), sizeof(void *), compare_last_use);
		for (size_t i = 0; sources->active > sources->capacity / 2; i++, sources->active--)
			arrput(retired, kept[i]);
	}
	array_for_each(source, retired)
		(*source)->retired = true;
	return retired;
}

void sources_release(struct sources *sources, struct source *source)
{
	/* The describing thread may still have it. */
	sources_find(sources, source->id);
	pthread_mutex_lock(&sources->lock);
	(void)hmdel(sources->by_id, source->id);
	pthread_mutex_unlock(&sources->lock);
	opener_release(sources->opener, source->id);
	source_destroy(source);
}

struct worker_file source_worker_file(const struct source *source)
{
	bool is_map = source->kind == SOURCE_PROCESS;

	return (struct worker_file){ source->id,
				     is_map ? WORKER_FILE_JIT_MAP : WORKER_FILE_ELF,
				     -1,
				     -1,
				     is_map ? MAPPING_JIT : source->path,
				     .opener = source->opener };
}
