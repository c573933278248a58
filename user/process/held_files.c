#include "process/held_files.h"

#include "base/clock.h"
#include "base/containers.h"
#include "process/memory.h"
#include "process/root.h"
#include "worker/helper.h"

#define STUCK_NS NS_PER_SECOND
/* Bounds the threads that one filesystem can take. */
#define MOST_STUCK_FILES 32

struct held_files {
	pthread_mutex_t lock;
	pthread_cond_t opened;
	struct {
		uint32_t key;
		struct held *value;
	} * by_id;
	/* Those that have users, released or not. */
	struct held **busy;
	/* Only those believed to be in use. */
	struct {
		uint64_t key;
		struct root *value;
	} * roots;
	dev_t own_device;
};

struct held_files *held_files_create(void)
{
	struct held_files files = { PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER };
	struct stat status = {};

	stat("/", &status);
	files.own_device = status.st_dev;
	return xmemdup(&files, sizeof(files));
}

static void add_user(struct held_files *files, struct held *held)
{
	if (held->users++)
		return;
	held->used_since_ns = monotonic_ns();
	arrput(files->busy, held);
}

static void remove_from_busy(struct held_files *files, const struct held *held)
{
	for (ptrdiff_t i = arrlen(files->busy); i--;) {
		if (files->busy[i] == held)
			arrdelswap(files->busy, i);
	}
}

static bool is_stuck(const struct held *held)
{
	return held->users && monotonic_ns() - held->used_since_ns > STUCK_NS;
}

struct held *held_files_add(struct held_files *files, const struct source_record *record)
{
	struct held *held = xmalloc(sizeof(*held));
	size_t stuck = 0;

	*held = (struct held){
		.kind = record->kind,
		.fd = -1,
		.map_fd = -1,
		.dump_fd = -1,
		.process_fd = -1,
		.jit_owner = { record->innermost_pid, record->uid, record->start_boottime },
		.identity = record->identity,
		.filesystem = source_filesystem(record),
	};
	pthread_mutex_lock(&files->lock);
	array_for_each(other, files->busy)
		stuck += (*other)->filesystem == held->filesystem && is_stuck(*other);
	held->error = stuck < MOST_STUCK_FILES ? 0 : -ESTALLED;
	hmput(files->by_id, record->id, held);
	add_user(files, held);
	pthread_mutex_unlock(&files->lock);
	return held;
}

struct held *held_files_get(struct held_files *files, uint32_t id, bool releases)
{
	pthread_mutex_lock(&files->lock);
	struct held *held = hmget(files->by_id, id);

	if (held)
		add_user(files, held);
	if (held && releases) {
		held->is_released = true;
		(void)hmdel(files->by_id, id);
	}
	pthread_mutex_unlock(&files->lock);
	return held;
}

static bool root_is_current(struct held_files *files, const struct root *root)
{
	return hmget(files->roots, root->key) == root;
}

static void put_root(struct held_files *files, struct root *root)
{
	pthread_mutex_lock(&files->lock);
	bool was_last = !--root->users;

	if (was_last && root_is_current(files, root))
		(void)hmdel(files->roots, root->key);
	pthread_mutex_unlock(&files->lock);
	if (was_last)
		root_destroy(root);
}

void held_put(struct held_files *files, struct held *held)
{
	if (!held)
		return;
	pthread_mutex_lock(&files->lock);
	bool closes = held->users == 1 && held->is_released;

	if (!closes && !--held->users)
		remove_from_busy(files, held);
	pthread_mutex_unlock(&files->lock);
	if (!closes)
		return;
	if (held->root)
		put_root(files, held->root);
	close_indirect(&held->fd);
	close_indirect(&held->map_fd);
	close_indirect(&held->dump_fd);
	close_indirect(&held->process_fd);
	pthread_mutex_lock(&files->lock);
	remove_from_busy(files, held);
	pthread_mutex_unlock(&files->lock);
	free(held);
}

/* Takes a use of the root called @key, which is @opened if there is none yet. */
static struct root *share_root(struct held_files *files, uint64_t key, struct root *opened)
{
	pthread_mutex_lock(&files->lock);
	struct root *root = hmget(files->roots, key);

	if (!root && (root = opened))
		hmput(files->roots, key, root);
	if (root)
		root->users++;
	pthread_mutex_unlock(&files->lock);
	if (opened && opened != root)
		root_destroy(opened);
	return root;
}

int held_root_fd(const struct held *held)
{
	return held->root ? held->root->fd : -1;
}

/* Listing a process's mappings can take milliseconds, so that is done ever more rarely. */
static void seek_dump(struct held *held)
{
	bool lists = __builtin_popcountll(++held->dump_searches) == 1;

	if (held->dump_fd < 0)
		held->dump_fd = jit_dump_open(&held->jit_owner, lists ? held->process_fd : -1,
					      held_root_fd(held), held->fd);
}

static void open_now(struct held_files *files, struct held *held,
		     const struct source_record *record)
{
	struct stat status;

	if (held->kind == SOURCE_PROCESS ||
	    (held->kind == SOURCE_FILE && held->identity.size >= SMALLEST_RUNTIME_FILE))
		held->process_fd = process_folder_open((pid_t)record->tid);
	if (record->root && held->kind != SOURCE_VDSO) {
		held->root = share_root(files, record->root, NULL) ?:
				     share_root(files, record->root, root_create(record));
		held->is_useless = !held->root;
	}
	if (held->kind == SOURCE_PROCESS && !held->is_useless)
		seek_dump(held);
	errno = 0;
	if (held->kind == SOURCE_FILE)
		held->fd = mapped_file_open(record, held_root_fd(held), record->names);
	else if (held->kind == SOURCE_VDSO)
		held->fd = vdso_open();
	else if (!held->is_useless)
		held->fd = jit_map_folder_open(held_root_fd(held));
	if (held->fd < 0 && held->dump_fd < 0) {
		held->error = errno == EMFILE ? -EMFILE : -ENOENT;
	} else if (held->kind == SOURCE_FILE) {
		held->head_hash = mapped_file_head_hash(held->fd);
		held->is_on_own_root =
			!fstat(held->fd, &status) && status.st_dev == files->own_device;
	}
}

void held_open(struct held_files *files, struct held *held, const struct source_record *record)
{
	if (!held->error)
		open_now(files, held, record);
	if (held->error && held->kind == SOURCE_FILE)
		held->is_useless = true;
	pthread_mutex_lock(&files->lock);
	held->is_opened = true;
	pthread_mutex_unlock(&files->lock);
	pthread_cond_broadcast(&files->opened);
}

int held_await_opening(struct held_files *files, struct held *held)
{
	pthread_mutex_lock(&files->lock);
	while (!held->is_opened)
		pthread_cond_wait(&files->opened, &files->lock);
	pthread_mutex_unlock(&files->lock);
	return held->error;
}

/* Keeps the map that it has where the file has since been deleted. */
static int reopen_map(struct held *held)
{
	AUTO_CLOSE int fd = jit_map_open(&held->jit_owner, held->fd);
	struct stat status;

	if (fd < 0 || fstat(fd, &status))
		return held->map_fd < 0 ? -ENOENT : 0;

	bool replaced = held->map_fd >= 0 && (status.st_ino != held->map_status.st_ino ||
					      status.st_size < held->map_status.st_size);

	close_indirect(&held->map_fd);
	held->map_fd = TAKE_FD(fd);
	held->map_status = status;
	return replaced ? OPENER_REPLACED : 0;
}

static int check_process(struct held *held)
{
	int result = reopen_map(held);

	seek_dump(held);
	return held->dump_fd < 0 ? result : MAX(result, 0) | OPENER_HAS_JITDUMP;
}

int held_check(struct held *held)
{
	if (held->kind == SOURCE_PROCESS)
		return check_process(held);
	if (held->kind == SOURCE_VDSO ||
	    mapped_file_is_unchanged(held->fd, &held->identity, held->head_hash))
		return 0;
	held->is_useless = true;
	return -ESTALE;
}

/* A root on which an earlier survey is still stuck is left out. */
static struct root *take_root_to_survey(struct held_files *files, uint64_t key)
{
	pthread_mutex_lock(&files->lock);
	struct root *root = hmget(files->roots, key);

	if (root && TAKE_LEAVING(root->is_surveyed, true))
		root = NULL;
	if (root)
		root->users++;
	pthread_mutex_unlock(&files->lock);
	return root;
}

static void forget_unused_roots(struct held_files *files)
{
	AUTO_ARRFREE uint64_t *keys = NULL;

	pthread_mutex_lock(&files->lock);
	map_for_each(entry, files->roots)
		arrput(keys, entry->key);
	pthread_mutex_unlock(&files->lock);
	array_for_each(key, keys) {
		struct root *root = take_root_to_survey(files, *key);

		if (!root)
			continue;

		bool is_in_use = root_is_in_use(root);

		pthread_mutex_lock(&files->lock);
		root->is_surveyed = false;
		if (!is_in_use)
			(void)hmdel(files->roots, root->key);
		pthread_mutex_unlock(&files->lock);
		put_root(files, root);
	}
}

struct held_status *held_files_survey(struct held_files *files)
{
	struct held_status *statuses = NULL;

	forget_unused_roots(files);
	pthread_mutex_lock(&files->lock);
	map_for_each(entry, files->by_id) {
		const struct held *held = entry->value;
		struct held_status status = { entry->key, .is_stuck = is_stuck(held) };

		if (held->is_opened) {
			status.is_useless = held->is_useless ||
					    (held->root && !root_is_current(files, held->root));
			status.is_on_own_root = held->is_on_own_root || held->kind == SOURCE_VDSO;
		}
		arrput(statuses, status);
	}
	pthread_mutex_unlock(&files->lock);
	/* Only these are kept for long. That filesystem is ours, so it answers. */
	array_for_each(status, statuses) {
		struct held *held =
			status->is_on_own_root ? held_files_get(files, status->id, false) : NULL;

		status->is_deleted =
			held && held->kind == SOURCE_FILE && mapped_file_is_deleted(held->fd);
		held_put(files, held);
	}
	return statuses;
}
