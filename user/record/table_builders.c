#include "record/table_builders.h"

#include <errno.h>

#include "base/clock.h"
#include "base/containers.h"
#include "base/cpu_list.h"
#include "base/log.h"
#include "base/queue.h"

#define MOST_BUILDERS 16
/* Files of this size take many times as long as the start of a process. */
#define FILE_BYTES_PER_BUILDER (32UL << 20)
/* About what a worker takes for the largest libraries. */
#define MEMORY_PER_BUILDER (16UL << 20)

struct order {
	/* The source. */
	uint32_t key;
	uint64_t count;
	uint64_t file_bytes;
	uint64_t ordered_ns;
	bool is_begun;
};

struct builder {
	struct table_builders *all;
	pthread_t thread;
	bool is_busy;
};

struct table_builders {
	struct sources *sources;
	const struct record_options *options;
	table_receiver *receive;
	void *context;
	size_t most_builders;

	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct order *orders;
	/* The orders that are not begun, and the files of those that are not done. */
	size_t waiting;
	uint64_t file_bytes;
	size_t room;
	bool is_closing;
	struct builder builders[MOST_BUILDERS];
	size_t builder_count;
};

/* A table is received straight into its map. */
struct placing {
	struct built_table *built;
	size_t byte_limit;
	struct table_size size;
};

static struct packed_table *place_table(void *context, struct table_size size)
{
	struct placing *placing = context;
	struct built_table *built = placing->built;

	placing->size = size;
	kernel_table_deinit(&built->table);
	built->map_error = kernel_table_size_for(size.cells) > placing->byte_limit ?
				   -ENOSPC :
				   kernel_table_init(&built->table, size.cells);
	return built->map_error ? NULL : &built->table.view;
}

static void read_table(struct table_builders *all, struct worker *worker,
		       const struct source *source, struct built_table *built)
{
	struct placing placing = { built, all->options->table_bytes };
	struct worker_file file = source_worker_file(source);
	int error = built->read_error = worker_unwind_table(worker, &file, place_table, &placing);

	if (error) {
		placing.size = (struct table_size){};
		kernel_table_deinit(&built->table);
	}
	if (error == -ENOEXEC)
		sources_note_jit_file(all->sources, source->id);
	log_debug("%s: %u unwind rows in %zu bytes%s%s", source->path, placing.size.rows,
		  placing.size.cells * sizeof(__u64), error ? ": " : "",
		  error ? strerror(-error) : "");
}

static void build(struct table_builders *all, struct worker *worker, struct order order)
{
	const struct source *source = sources_find(all->sources, order.key);
	struct built_table built = { order.key, .table.fd = -1, .read_error = -ENOENT,
				     .ordered_ns = order.ordered_ns };
	uint64_t start_ns = monotonic_ns();

	if (source)
		read_table(all, worker, source, &built);
	built.spent_ns = monotonic_ns() - start_ns;
	all->receive(all->context, xmemdup(&built, sizeof(built)));
}

/* The place of the builder that is to begin an order now, or MOST_BUILDERS for none. */
static size_t next_builder(const struct table_builders *all)
{
	size_t useful = MIN(1 + all->file_bytes / FILE_BYTES_PER_BUILDER, all->most_builders);

	for (size_t i = 0; i < useful && all->waiting && all->room && !all->is_closing; i++) {
		if (!all->builders[i].is_busy)
			return i;
	}
	return MOST_BUILDERS;
}

static struct order begin_order(struct table_builders *all)
{
	struct order *best = NULL;

	map_for_each(order, all->orders) {
		if (!order->is_begun && (!best || order->count > best->count))
			best = order;
	}
	if (!best)
		return (struct order){};
	best->is_begun = true;
	all->waiting--;
	all->room--;
	return *best;
}

static void *run(void *argument);

/* With the lock held, after any change. */
static void wake_builders(struct table_builders *all)
{
	if (all->builder_count < MOST_BUILDERS && next_builder(all) == all->builder_count) {
		struct builder *builder = &all->builders[all->builder_count++];

		builder->all = all;
		builder->thread = thread_start("stacktally-tabl", run, builder);
	}
	pthread_cond_broadcast(&all->changed);
}

static bool has_turn(const struct builder *builder)
{
	return next_builder(builder->all) == (size_t)(builder - builder->all->builders);
}

/* It lets go of the lock meanwhile. */
static void take_turn(struct builder *builder, struct worker *worker)
{
	struct table_builders *all = builder->all;
	struct order order = begin_order(all);

	builder->is_busy = true;
	wake_builders(all);
	pthread_mutex_unlock(&all->lock);
	build(all, worker, order);
	pthread_mutex_lock(&all->lock);
	builder->is_busy = false;
	all->file_bytes -= order.file_bytes;
	wake_builders(all);
}

static void *run(void *argument)
{
	struct builder *builder = argument;
	struct table_builders *all = builder->all;
	const struct worker_options options = { .time_limit_ns =
							all->options->names.time_limit_ns };
	struct worker *worker = NULL;

	pthread_mutex_lock(&all->lock);
	while (!all->is_closing) {
		if (has_turn(builder)) {
			worker = worker ?: worker_create(&options);
			take_turn(builder, worker);
		} else if (worker && builder > all->builders && !all->waiting) {
			/* Only the first keeps its process while there is nothing to do. */
			pthread_mutex_unlock(&all->lock);
			worker_destroy(TAKE(worker));
			pthread_mutex_lock(&all->lock);
		} else {
			pthread_cond_wait(&all->changed, &all->lock);
		}
	}
	pthread_mutex_unlock(&all->lock);
	worker_destroy(worker);
	return NULL;
}

struct table_builders *table_builders_create(struct sources *sources,
					     const struct record_options *options, size_t most_held,
					     table_receiver *receive, void *context)
{
	struct table_builders *all = xmalloc(sizeof(*all));
	/* The agent, which has little memory for work that waits, builds one table at a time. */
	size_t affordable = MAX(options->backlog_bytes / MEMORY_PER_BUILDER, 1);

	*all = (struct table_builders){
		.sources = sources,
		.options = options,
		.receive = receive,
		.context = context,
		.most_builders = MIN(affordable, usable_cpus(MOST_BUILDERS)),
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.changed = PTHREAD_COND_INITIALIZER,
		.room = most_held,
	};
	return all;
}

void table_builders_destroy(struct table_builders *all)
{
	pthread_mutex_lock(&all->lock);
	all->is_closing = true;
	pthread_mutex_unlock(&all->lock);
	pthread_cond_broadcast(&all->changed);
	for (size_t i = 0; i < all->builder_count; i++)
		pthread_join(all->builders[i].thread, NULL);
	hmfree(all->orders);
	free(all);
}

void table_builders_order(struct table_builders *all, uint32_t id)
{
	pthread_mutex_lock(&all->lock);
	if (hmgeti(all->orders, id) < 0) {
		const struct source *source = sources_find(all->sources, id);
		uint64_t size = source ? MIN(source->identity.size, UINT32_MAX) : 0;

		hmputs(all->orders, ((struct order){ id, 0, size, monotonic_ns() }));
		all->file_bytes += size;
		all->waiting++;
		wake_builders(all);
	}
	hmgetp(all->orders, id)->count++;
	pthread_mutex_unlock(&all->lock);
}

void table_builders_close_order(struct table_builders *all, uint32_t source)
{
	pthread_mutex_lock(&all->lock);
	(void)hmdel(all->orders, source);
	pthread_mutex_unlock(&all->lock);
}

void table_builders_release(struct table_builders *all, size_t count)
{
	pthread_mutex_lock(&all->lock);
	all->room += count;
	wake_builders(all);
	pthread_mutex_unlock(&all->lock);
}
