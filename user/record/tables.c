#include "record/tables.h"

#include <string.h>

#include "base/clock.h"
#include "base/containers.h"
#include "base/log.h"
#include "worker/helper.h"

/* Each unpublished table holds a descriptor. */
#define UNPUBLISHED_LIMIT 16
/* A header of zeroes. */
#define EMPTY_TABLE_CELLS 1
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
	struct table_builders *builders;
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
			     const struct record_options *options, table_receiver *receive,
			     void *context)
{
	struct tables *tables = xcalloc(1, sizeof(*tables));

	tables->unpublished_limit = sysconf(_SC_OPEN_MAX) < FEW_DESCRIPTORS ? 1 : UNPUBLISHED_LIMIT;
	tables->sampler = sampler;
	tables->sources = sources;
	tables->byte_limit = options->table_bytes;
	tables->builders = table_builders_create(sources, options, tables->unpublished_limit,
						 receive, context);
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
	table_builders_destroy(tables->builders);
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
	tables->bytes -= kernel_table_size(&entry->table);
	tables->failures -= entry->failure != WALK_GOES_ON;
	if (entry->table.view.cells && entry->table.fd < 0) {
		arrput(tables->dropped, source);
		arrput(tables->dropped_tables, entry->table);
		note_change(tables);
	} else {
		kernel_table_deinit(&entry->table);
	}
	(void)hmdel(tables->by_source, source);
}

static bool evict_one(struct tables *tables, const struct built_table *for_table)
{
	uint64_t oldest_use = for_table->ordered_ns - RECENT_USE_NS;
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

static bool make_room(struct tables *tables, const struct built_table *built)
{
	while (tables->bytes + kernel_table_size(&built->table) > tables->byte_limit) {
		if (!evict_one(tables, built))
			return false;
		/* Until then its memory is not free. */
		tables_publish(tables);
	}
	return true;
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
void tables_add(struct tables *tables, struct built_table *built)
{
	struct table_entry entry = { built->source, built->table,
				     .failure = failure_of(built->read_error ?: built->map_error) };
	bool has_room = !built->map_error && make_room(tables, built);

	if (entry.failure != WALK_GOES_ON) {
		tables->failures++;
		sources_retry_later(tables->sources, entry.key, built->spent_ns);
	} else if (!has_room) {
		tables->refusals++;
	}
	if (!has_room || built->read_error) {
		kernel_table_deinit(&entry.table);
		kernel_table_init(&entry.table, EMPTY_TABLE_CELLS);
	}
	entry.built_ns = monotonic_ns();
	tables->bytes += kernel_table_size(&entry.table);
	hmputs(tables->by_source, entry);
	table_builders_close_order(tables->builders, entry.key);
	arrput(tables->unpublished, entry.key);
	note_change(tables);
	if (arrlen(tables->unpublished) >= tables->unpublished_limit)
		tables_publish(tables);
}

const struct packed_table *tables_find(struct tables *tables, uint32_t source)
{
	const struct table_entry *entry = hmgetp_null(tables->by_source, source);

	return entry ? &entry->table.view : NULL;
}

void tables_order(struct tables *tables, uint32_t source)
{
	table_builders_order(tables->builders, source);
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
	table_builders_release(tables->builders, arrlenu(tables->unpublished));
	arrclear(tables->unpublished);
	tables->first_change_ns = 0;
}

uint64_t tables_take_refusals(struct tables *tables)
{
	return TAKE_LEAVING(tables->refusals, 0);
}
