/* What the agent's store does when the disk fails for long, or the clock repeats itself. */
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/resource.h>

#include <cmocka.h>

#include "base/clock.h"
#include "base/containers.h"
#include "store/store.h"

#define START_SECONDS 1700000000

struct fixture {
	char directory[32];
	struct store *store;
};

static int set_up(void **state)
{
	struct fixture *fixture = xmalloc(sizeof(*fixture));

	*fixture = (struct fixture){ "/tmp/stacktally-store-XXXXXX" };
	*state = fixture;

	/* Room for one empty window to wait, but not for ten. */
	struct store_options options = { mkdtemp(fixture->directory), 3600 * NS_PER_SECOND, 1 << 20,
					 .waiting_bytes = 200 };

	return store_create(&options, &fixture->store);
}

/* Returns the windows that were written, and removes all that the store made. */
static struct window_file *close_store(struct fixture *fixture)
{
	AUTO_FREE char *claim = xasprintf("%s/.stacktally-agent", fixture->directory);
	struct window_file *windows;

	store_destroy(fixture->store);
	assert_int_equal(window_file_list(fixture->directory, &windows), 0);
	array_for_each(window, windows) {
		AUTO_FREE char *path = window_file_path(fixture->directory, window);

		unlink(path);
	}
	unlink(claim);
	assert_int_equal(rmdir(fixture->directory), 0);
	return windows;
}

static void add_second(struct store *store, int second)
{
	AUTO_PROFILE struct profile *window = profile_create();

	window->start_ns = (START_SECONDS + second) * NS_PER_SECOND;
	window->duration_ns = NS_PER_SECOND;
	store_add(store, window, 1);
}

static void the_oldest_unwritten_windows_are_dropped_and_counted(void **state)
{
	AUTO_FREE struct fixture *fixture = *state;
	struct rlimit usual;

	signal(SIGXFSZ, SIG_IGN);
	getrlimit(RLIMIT_FSIZE, &usual);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 0, usual.rlim_max });
	for (int second = 0; second < 10; second++)
		add_second(fixture->store, second);
	setrlimit(RLIMIT_FSIZE, &usual);
	add_second(fixture->store, 10);

	struct store_health health = store_health(fixture->store);
	AUTO_ARRFREE struct window_file *windows = close_store(fixture);

	assert_in_range(health.dropped, 1, 9);
	assert_int_equal(health.write_failures, 10);
	assert_int_equal(arrlenu(windows), 11 - health.dropped);
	array_for_each(window, windows)
		assert_int_equal(window->start_ms / 1000,
				 START_SECONDS + health.dropped + (window - windows));
}

static void a_repeated_time_overwrites_nothing(void **state)
{
	AUTO_FREE struct fixture *fixture = *state;

	add_second(fixture->store, 0);
	add_second(fixture->store, 0);

	AUTO_ARRFREE struct window_file *windows = close_store(fixture);

	assert_int_equal(arrlenu(windows), 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(the_oldest_unwritten_windows_are_dropped_and_counted,
				       set_up),
		cmocka_unit_test_setup(a_repeated_time_overwrites_nothing, set_up),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
