/* The order in which unwind tables leave the kernel, with stand-ins for the maps and the files. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <fcntl.h>

#include "base/memory.h"
#include "capture/kernel_table.h"
#include "record/tables.h"

static int held, in_outer_map;

size_t kernel_table_size(UNUSED const struct unwind_table *rows)
{
	return 1;
}

int kernel_table_init(struct kernel_table *table, UNUSED const struct unwind_table *rows)
{
	*table = (struct kernel_table){ .memory = &held, 1, open("/dev/null", O_RDONLY) };
	held++;
	return 0;
}

void kernel_table_deinit(UNUSED struct kernel_table *table)
{
	held--;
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

static void a_table_is_held_until_its_delete_has_returned(UNUSED void **state)
{
	const struct record_options options = { .table_bytes = 100 };
	struct sources *sources = sources_create(NULL, 0, 8, NULL);
	struct tables *tables = tables_create(NULL, sources, &options);

	tables_find_rule(tables, 1, 0);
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

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_table_is_held_until_its_delete_has_returned),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
