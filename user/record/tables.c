#include "record/tables.h"

#include <string.h>

#include "base/clock.h"
#include "base/containers.h"
#include "base/log.h"
#include "capture/kernel_table.h"
#include "worker/helper.h"

/* Each unpublished table holds a descriptor. */
#define UNPUBLISHED_LIMIT 16
#define FEW_DESCRIPTORS 128
/* A table in use is not evicted for another, or the two would take turns being rebuilt. */
#define RECENT_USE_NS (10 * NS_PER_SECOND)

struct table_entry {
	uint32_t key;
	struct kernel_table table;
	uint64_t built_ns;
	/* Why it is empty for now, or WALK_GOES_ON. */
	enum walk_ending failure;
};

struct tables {
	struct sampler *sampler;
	struct sources *sources;
	struct worker *worker;
	struct table_entry *by_source;
	size_t bytes;
	size_t byte_limit;
	uint32_t *unpublished;
	ptrdiff_t unpublished_limit;
	/* Those that the kernel still has, and their sources. */
	struct kernel_table *dropped_tables;
	uint32_t *dropped;
	size_t failures;
	uint64_t first_change_ns;
	uint64_t refusals;
};

struct tables *tables_create(struct sampler *sampler, struct sources *sources,
			     const struct record_options *options)
{
	struct tables *tables = xcalloc(1, sizeof(*tables));

	tables->unpublished_limit = sysconf(_SC_OPEN_MAX) < FEW_DESCRIPTORS ? 1 : UNPUBLISHED_LIMIT;
	tables->sampler = sampler;
	tables->sources = sources;
	tables->byte_limit = options->table_bytes;
	tables->worker = worker_create(
		&(struct worker_options){ .time_limit_ns = options->names.time_limit_ns });
	return tables;
}

static void free_dropped(struct tables *tables)
{
	array_for_each(table, tables->dropped_tables)
		kernel_table_deinit(table);
	arrfree(tables->dropped_tables);
	arrfree(tables->dropped);
}

/* The outer map keeps what is in it for as long as a program can reach it. */
void tables_destroy(struct tables *tables)
{
	worker_destroy(tables->worker);
	map_for_each(entry, tables->by_source)
		kernel_table_deinit(&entry->table);
	hmfree(tables->by_source);
	arrfree(tables->unpublished);
	free_dropped(tables);
	free(tables);
}

static void note_change(struct tables *tables)
{
	if (!tables->first_change_ns)
		tables->first_change_ns = monotonic_ns();
}

void tables_drop(struct tables *tables, uint32_t source)
{
	struct table_entry *entry = hmgetp_null(tables->by_source, source);

	if (!entry)
		return;
	tables->bytes -= entry->table.size;
	tables->failures -= entry->failure != WALK_GOES_ON;
	if (entry->table.memory && entry->table.fd < 0) {
		arrput(tables->dropped, source);
		arrput(tables->dropped_tables, entry->table);
		note_change(tables);
	} else {
		kernel_table_deinit(&entry->table);
	}
	(void)hmdel(tables->by_source, source);
}

static bool evict_one(struct tables *tables)
{
	uint64_t oldest_use = monotonic_ns() - RECENT_USE_NS;
	uint32_t oldest = 0;

	map_for_each(entry, tables->by_source) {
		uint64_t used = MAX(entry->built_ns, sources_last_use(tables->sources, entry->key));

		if ((int64_t)(used - oldest_use) < 0) {
			oldest_use = used;
			oldest = entry->key;
		}
	}
	tables_drop(tables, oldest);
	return oldest;
}

static bool make_room(struct tables *tables, size_t size)
{
	if (size > tables->byte_limit)
		return false;
	while (tables->bytes + size > tables->byte_limit) {
		if (!evict_one(tables))
			return false;
		/* Until then its memory is not free. */
		tables_publish(tables);
	}
	return true;
}

/* Leaves @rows empty where the file gives none. */
static int read_rows(struct tables *tables, const struct source *source, struct unwind_table *rows)
{
	if (!source)
		return -ENOENT;

	struct worker_file file = source_worker_file(source);
	int error = worker_unwind_table(tables->worker, &file, rows);

	if (error == -ENOEXEC)
		sources_note_jit_file(tables->sources, source->id);
	log_debug("%s: %zu unwind rows in %zu bytes%s%s", source->path, rows->row_count,
		  kernel_table_size(rows), error ? ": " : "", error ? strerror(-error) : "");
	return error;
}

/* Those errors that may pass. */
static enum walk_ending failure_of(int error)
{
	switch (-error) {
	case ESTALLED:
		return WALK_FILE_STALLED;
	case ETIMEDOUT:
		return WALK_TABLE_TIMEOUT;
	case EMFILE:
	case ENFILE:
		return WALK_TOO_MANY_FILES;
	default:
		return WALK_GOES_ON;
	}
}

/*
 * A file with no rows gets an empty table, which tells the BPF program to stop asking. CPUs cache
 * its rules, so another try needs another id.
 */
static void build(struct tables *tables, uint32_t id)
{
	CLEANUP(unwind_table_deinit) struct unwind_table rows = {};
	const struct unwind_table none = {};
	struct table_entry entry = { .key = id };
	uint64_t start_ns = monotonic_ns();

	if (arrlen(tables->unpublished) >= tables->unpublished_limit)
		tables_publish(tables);

	int read_error = read_rows(tables, sources_find(tables->sources, id), &rows);
	int error = make_room(tables, kernel_table_size(&rows)) ?
			    kernel_table_init(&entry.table, &rows) :
			    -ENOSPC;

	entry.failure = failure_of(read_error ?: error);
	if (entry.failure != WALK_GOES_ON) {
		tables->failures++;
		sources_retry_later(tables->sources, id, monotonic_ns() - start_ns);
	} else if (error) {
		tables->refusals++;
	}
	if (error)
		kernel_table_init(&entry.table, &none);
	entry.built_ns = monotonic_ns();
	tables->bytes += entry.table.size;
	hmputs(tables->by_source, entry);
	arrput(tables->unpublished, id);
	note_change(tables);
}

struct unwind_rule tables_find_rule(void *context, __u32 source, __u32 offset)
{
	struct tables *tables = context;

	if (hmgeti(tables->by_source, source) < 0)
		build(tables, source);
	return unwind_table_find(&hmgetp(tables->by_source, source)->table.view, offset);
}

static bool may_be_for_want_of_a_table(enum walk_ending ending)
{
	return ending == WALK_NO_FRAME_POINTER || ending == WALK_BAD_FRAME ||
	       ending == WALK_UNREADABLE || ending == WALK_COPY_TOO_SHORT;
}

void tables_correct_endings(struct tables *tables, struct drain *drain)
{
	__u64 frames[MAX_USER_FRAMES];

	if (!tables->failures)
		return;
	array_for_each(count, drain->counts) {
		size_t depth = stack_set_read(&drain->stacks, count->key.user_stack, frames);

		for (size_t i = 0; i < depth && may_be_for_want_of_a_table(count->key.ending);
		     i++) {
			const struct table_entry *entry =
				frame_tag(frames[i]) == FRAME_FILE ?
					hmgetp_null(tables->by_source, frame_source(frames[i])) :
					NULL;

			if (entry && entry->failure != WALK_GOES_ON)
				count->key.ending = entry->failure;
		}
	}
}

uint64_t tables_unpublished_ns(const struct tables *tables)
{
	return tables->first_change_ns ? monotonic_ns() - tables->first_change_ns + 1 : 0;
}

void tables_publish(struct tables *tables)
{
	uint32_t sources[UNPUBLISHED_LIMIT], count = 0;
	int fds[UNPUBLISHED_LIMIT];

	array_for_each(source, tables->unpublished) {
		struct table_entry *entry = hmgetp_null(tables->by_source, *source);

		if (entry && entry->table.fd >= 0) {
			sources[count] = *source;
			fds[count++] = TAKE_FD(entry->table.fd);
		}
	}
	sampler_remove_tables(tables->sampler, tables->dropped, arrlenu(tables->dropped));
	/*
	 * Before Linux 6.1.75 and 6.6.14 the kernel frees an inner map as soon as its last holder
	 * lets go, though a program may still read it. The delete returns only after a grace
	 * period.
	 */
	free_dropped(tables);
	sampler_install_tables(tables->sampler, sources, fds, count);
	for (uint32_t i = 0; i < count; i++) {
		const struct source *source = sources_find(tables->sources, sources[i]);

		log_debug("%s: its table is in", source ? source->path : "a file");
		close(fds[i]);
	}
	arrclear(tables->unpublished);
	tables->first_change_ns = 0;
}

uint64_t tables_take_refusals(struct tables *tables)
{
	return TAKE_LEAVING(tables->refusals, 0);
}
