#include "process/sources.h"

#include <pthread.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/containers.h"
#include "process/root.h"
#include "profile/profile.h"

/*
 * Holding a file saves building its tables again, but keeps its filesystem from being unmounted,
 * and its space from being freed if it is deleted.
 */
#define ROOT_FILESYSTEM_IDLE_NS (600 * NS_PER_SECOND)
#define OTHER_IDLE_NS (30 * NS_PER_SECOND)

struct sources {
	pthread_mutex_t lock;
	struct {
		uint32_t key;
		struct source *value;
	} * by_id;
	/* Only those believed to be in use. */
	struct {
		uint64_t key;
		struct root *value;
	} * roots;
	uint64_t own_root;
	dev_t own_device;
	size_t capacity;
	size_t active;
};

struct sources *sources_create(uint64_t own_root, size_t capacity)
{
	struct stat status = {};

	stat("/", &status);

	struct sources sources = {
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.own_root = own_root,
		.own_device = status.st_dev,
		.capacity = capacity,
	};

	return xmemdup(&sources, sizeof(sources));
}

void sources_destroy(struct sources *sources)
{
	if (!sources)
		return;
	while (hmlen(sources->by_id))
		sources_release(sources, sources->by_id[0].value);
	hmfree(sources->by_id);
	hmfree(sources->roots);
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

static void attach_root(struct sources *sources, struct source *source,
			const struct source_record *record)
{
	if (record->root == sources->own_root)
		return;
	pthread_mutex_lock(&sources->lock);
	source->root = hmget(sources->roots, record->root);
	if (!source->root && (source->root = root_create(record)))
		hmput(sources->roots, record->root, source->root);
	if (source->root)
		source->root->users++;
	source->root_is_lost = !source->root;
	pthread_mutex_unlock(&sources->lock);
}

static void open_file(struct sources *sources, struct source *source,
		      const struct source_record *record)
{
	struct stat status;

	attach_root(sources, source, record);
	source->identity = record->identity;
	source->fd = mapped_file_open(record, source_root_fd(source), source->path);
	source->head_hash = mapped_file_head_hash(source->fd);
	if (source->fd >= 0 && !fstat(source->fd, &status) && status.st_dev == sources->own_device)
		source->idle_limit_ns = ROOT_FILESYSTEM_IDLE_NS;
}

const struct source *sources_add(struct sources *sources, const struct source_record *record,
				 size_t names_size)
{
	struct source *source = xmalloc(sizeof(*source));

	*source = (struct source){
		.id = record->id,
		.kind = record->kind,
		.key = record->key,
		.path = record->kind == SOURCE_VDSO ? xstrdup(MAPPING_VDSO) :
						      join_path(record->names, names_size),
		.fd = -1,
		.last_used_ns = monotonic_ns(),
		.idle_limit_ns = OTHER_IDLE_NS,
	};
	switch (source->kind) {
	case SOURCE_FILE:
		open_file(sources, source, record);
		break;
	case SOURCE_VDSO:
		source->fd = vdso_open();
		source->idle_limit_ns = ROOT_FILESYSTEM_IDLE_NS;
		break;
	case SOURCE_PROCESS:
		attach_root(sources, source, record);
		if (!source->root_is_lost)
			source->fd = jit_map_folder_open(source_root_fd(source));
		source->jit_owner = (struct jit_owner){ record->innermost_pid, record->uid,
							record->start_boottime };
		break;
	case SOURCE_CGROUP:
		container_describe(source->path, &source->container);
		break;
	}
	pthread_mutex_lock(&sources->lock);
	hmput(sources->by_id, source->id, source);
	sources->active++;
	pthread_mutex_unlock(&sources->lock);
	return source;
}

const struct source *sources_find(struct sources *sources, uint32_t id)
{
	pthread_mutex_lock(&sources->lock);
	struct source *source = hmget(sources->by_id, id);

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

bool sources_are_crowded(const struct sources *sources)
{
	return sources->active > sources->capacity / 4 * 3;
}

static bool root_is_current(struct sources *sources, const struct root *root)
{
	return hmget(sources->roots, root->key) == root;
}

static bool is_due(struct sources *sources, const struct source *source, uint64_t now_ns)
{
	/* What could not be reached gets another try through the next process that uses it. */
	if (source->root_is_lost || (source->kind == SOURCE_FILE && source->fd < 0))
		return true;
	if (source->root && !root_is_current(sources, source->root))
		return true;
	if (source->last_used_ns + OTHER_IDLE_NS >= now_ns)
		return false;
	return source->last_used_ns + source->idle_limit_ns < now_ns ||
	       (source->kind == SOURCE_FILE && mapped_file_is_deleted(source->fd));
}

static int compare_last_use(const void *left, const void *right)
{
	const struct source *a = *(struct source *const *)left, *b = *(struct source *const *)right;

	return (a->last_used_ns > b->last_used_ns) - (a->last_used_ns < b->last_used_ns);
}

struct source **sources_retire(struct sources *sources, uint64_t now_ns)
{
	AUTO_ARRFREE struct source **kept = NULL;
	struct source **retired = NULL;

	pthread_mutex_lock(&sources->lock);
	for (ptrdiff_t i = hmlen(sources->roots); i--;) {
		if (!root_is_in_use(sources->roots[i].value))
			(void)hmdel(sources->roots, sources->roots[i].key);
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
	struct root *root = source->root;

	pthread_mutex_lock(&sources->lock);
	(void)hmdel(sources->by_id, source->id);
	if (root && !--root->users) {
		if (root_is_current(sources, root))
			(void)hmdel(sources->roots, root->key);
		root_destroy(root);
	}
	pthread_mutex_unlock(&sources->lock);
	close_indirect(&source->fd);
	container_deinit(&source->container);
	free(source->path);
	free(source);
}

int source_root_fd(const struct source *source)
{
	return source->root ? source->root->fd : -1;
}

bool source_is_readable(const struct source *source)
{
	return source->fd >= 0 &&
	       (source->kind != SOURCE_FILE ||
		mapped_file_is_unchanged(source->fd, &source->identity, source->head_hash));
}
