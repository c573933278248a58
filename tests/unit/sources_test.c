/* When sources are let go. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/clock.h"
#include "base/containers.h"
#include "process/sources.h"

static void announce(struct sources *sources, uint32_t id)
{
	sources_add(sources, &(struct source_record){ .key = id, .id = id, .kind = SOURCE_VDSO },
		    0);
}

/* Returns the id of the one source that is retired, or 0 for none. */
static uint32_t retire(struct sources *sources)
{
	AUTO_ARRFREE struct source **retired = sources_retire(sources, monotonic_ns());

	assert_in_range(arrlen(retired), 0, 1);
	return retired ? retired[0]->id : 0;
}

static void a_source_in_use_gives_up_its_id_before_the_ids_come_round(UNUSED void **state)
{
	const struct worker_options options = {};
	struct opener *opener = opener_create(&options);
	AUTO_FREE struct source_marks *marks = xcalloc(1, sizeof(*marks));
	struct sources *sources = sources_create(opener, 0, 64, marks);

	announce(sources, SOURCE_ID_MASK - 1000);
	announce(sources, 50000001);
	announce(sources, 50000000);
	assert_int_equal(retire(sources), 0);
	announce(sources, 100000000);
	assert_int_equal(retire(sources), SOURCE_ID_MASK - 1000);
	sources_destroy(sources);
	opener_destroy(opener);
}

int main(int argc, UNUSED char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_source_in_use_gives_up_its_id_before_the_ids_come_round),
	};

	/* The opener's process is this program again. One that answers nothing will do. */
	if (argc > 1)
		return pause();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
