#include "record/tables.h"

#include <string.h>

#include "base/clock.h"
#include "base/containers.h"
#include "base/log.h"
#include "capture/kernel_table.h"

/* Each unpublished table holds a descriptor. */
#define UNPUBLISHED_LIMIT 16
/* A table in use is not evicted for another, or the two would take turns being rebuilt. */
#define RECENT_USE_NS (10 * NS_PER_SECOND)

struct table_entry {
	uint32_t key;
	struct kernel_table table;
	uint64_t built_ns;
};

struct tables {
	struct sampler *sampler;
	struct sources *sources;
	struct worker_options worker_options;
	struct worker *worker;
	struct table_entry *by_source;
	size_t bytes;
	size_t byte_limit;
	uint32_t *unpublished;
	uint32_t *dropped;
	uint64_t first_change_ns;
	uint64_t refusals;
};

struct tables *tables_create(struct sampler *sampler, struct sources *sources, size_t byte_limit)
{
	struct tables *tables = xcalloc(1, sizeof(*tables));

	tables->sampler = sampler;
	tables->sources = sources;
	tables->byte_limit = byte_limit;
	tables->worker = worker_create(&tables->worker_options);
	return tables;
}

void tables_destroy(struct tables *tables)
{
	worker_destroy(tables->worker);
	map_for_each(entry, tables->by_source)
		kernel_table_deinit(&entry->table);
	hmfree(tables->by_source);
	arrfree(tables->unpublished);
	arrfree(tables->dropped);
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
	if (entry->table.memory && entry->table.fd < 0) {
		arrput(tables->dropped, source);
		note_change(tables);
	}
	tables->bytes -= entry->table.size;
	kernel_table_deinit(&entry->table);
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
	}
	return true;
}

/* Leaves @rows empty where the file gives none. */
static void read_rows(struct tables *tables, const struct source *source, struct unwind_table *rows)
{
	if (!source || !source_is_readable(source))
		return;

	struct worker_file file = { source->id, WORKER_FILE_ELF, source->fd, -1, source->path };
	int error = worker_unwind_table(tables->worker, &file, rows);

	log_debug("%s: %zu unwind rows in %zu bytes%s", source->path, rows->row_count,
		  kernel_table_size(rows), error ? ", after an error" : "");
	if (!source_is_readable(source))
		unwind_table_deinit(rows);
}

/* A file with no rows gets an empty table, which tells the BPF program to stop asking. */
static void build(struct tables *tables, uint32_t id)
{
	CLEANUP(unwind_table_deinit) struct unwind_table rows = {};
	const struct unwind_table none = {};
	struct table_entry entry = { .key = id };

	if (arrlen(tables->unpublished) >= UNPUBLISHED_LIMIT)
		tables_publish(tables);
	read_rows(tables, sources_find(tables->sources, id), &rows);
	if (!make_room(tables, kernel_table_size(&rows)) ||
	    kernel_table_init(&entry.table, &rows)) {
		tables->refusals++;
		kernel_table_init(&entry.table, &none);
	}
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
	sampler_install_tables(tables->sampler, sources, fds, count);
	for (uint32_t i = 0; i < count; i++) {
		const struct source *source = sources_find(tables->sources, sources[i]);

		log_debug("%s: its table is in", source ? source->path : "a file");
		close(fds[i]);
	}
	arrclear(tables->unpublished);
	arrclear(tables->dropped);
	tables->first_change_ns = 0;
}

uint64_t tables_take_refusals(struct tables *tables)
{
	return TAKE_LEAVING(tables->refusals, 0);
}
