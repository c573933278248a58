/* The order in which unwind tables leave the kernel, with stand-ins for the maps and the files. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <fcntl.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/queue.h"
#include "record/tables.h"

static int held, in_outer_map;

int kernel_table_init(struct kernel_table *table, UNUSED size_t cell_count)
{
	static __u64 header;

	*table = (struct kernel_table){ { &header, 1 }, open("/dev/null", O_RDONLY) };
	held++;
	return 0;
}

void kernel_table_deinit(struct kernel_table *table)
{
	held -= TAKE(table->view.cells) != NULL;
}

void sampler_install_tables(UNUSED struct sampler *sampler, UNUSED uint32_t *sources,
			    UNUSED int *fds, uint32_t count)
{
	in_outer_map += count;
}

void sampler_remove_tables(UNUSED struct sampler *sampler, UNUSED uint32_t *sources, uint32_t count)
{
	assert_true(held >= in_outer_map);
	in_outer_map -= count;
}

static void receive(void *queue, struct built_table *built)
{
	queue_push(queue, built);
}

/* Returns its source. */
static uint32_t add_next(struct tables *tables, struct queue *queue)
{
	AUTO_FREE struct built_table *built = queue_pop(queue);

	tables_add(tables, built);
	return built->source;
}

static void the_table_with_the_most_orders_comes_first(UNUSED void **state)
{
	static const uint32_t orders[] = { 2, 3, 4, 3, 4, 3 }, expected[] = { 3, 4, 2 };
	const struct record_options options = { .table_bytes = 100 };
	struct sources *sources = sources_create(NULL, 0, 8, NULL);
	CLEANUP(queue_deinit) struct queue queue;

	queue_init(&queue);

	/* With room for none, all are ordered before any is begun. */
	struct table_builders *builders =
		table_builders_create(sources, &options, 0, receive, &queue);

	for (size_t i = 0; i < ARRAY_SIZE(orders); i++)
		table_builders_order(builders, orders[i]);
	table_builders_release(builders, ARRAY_SIZE(expected));
	for (size_t i = 0; i < ARRAY_SIZE(expected); i++) {
		AUTO_FREE struct built_table *built = queue_pop(&queue);

		assert_int_equal(built->source, expected[i]);
	}
	table_builders_destroy(builders);
	assert_true(queue_is_empty(&queue));
	sources_destroy(sources);
}

static void a_table_is_held_until_its_delete_has_returned(UNUSED void **state)
{
	const struct record_options options = { .table_bytes = 100 };
	struct sources *sources = sources_create(NULL, 0, 8, NULL);
	CLEANUP(queue_deinit) struct queue queue;
	struct tables *tables = tables_create(NULL, sources, &options, receive, &queue);

	queue_init(&queue);
	tables_order(tables, 1);
	assert_int_equal(add_next(tables, &queue), 1);
	tables_publish(tables);
	assert_int_equal(in_outer_map, 1);
	tables_drop(tables, 1);
	assert_int_equal(held, 1);
	tables_publish(tables);
	assert_int_equal(in_outer_map, 0);
	assert_int_equal(held, 0);
	tables_destroy(tables);
	sources_destroy(sources);
}

/* In the kernel's array_map_alloc(), such a map has a page for its head, and whole ones after. */
static void the_limit_counts_the_pages_of_small_tables(UNUSED void **state)
{
	const struct record_options options = { .table_bytes = 5 * getpagesize() };
	struct sources *sources = sources_create(NULL, 0, 8, NULL);
	struct tables *tables = tables_create(NULL, sources, &options, receive, NULL);

	for (uint32_t source = 1; source <= 3; source++) {
		struct built_table built = { source, .ordered_ns = monotonic_ns() };

		kernel_table_init(&built.table, 1);
		tables_add(tables, &built);
		assert_int_equal(tables_take_refusals(tables), source == 3);
	}
	tables_destroy(tables);
	sources_destroy(sources);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_table_with_the_most_orders_comes_first),
		cmocka_unit_test(a_table_is_held_until_its_delete_has_returned),
		cmocka_unit_test(the_limit_counts_the_pages_of_small_tables),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
