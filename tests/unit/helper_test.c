/* What counts as a stall of a helper process. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/memory.h"
#include "worker/helper.h"

#define PATIENCE_NS (40 * NS_PER_MILLISECOND)

static void sleep_for_good(void)
{
	pause();
}

static void stop(void)
{
	raise(SIGSTOP);
}

static void wait_for_busy_child(void)
{
	pid_t parent = getpid();

	if (fork())
		wait(NULL);
	while (getppid() == parent)
		continue;
}

/* What comes of waiting for a helper that does @work and never answers. */
static int await(void (*work)(void), uint64_t limit_ns)
{
	int ends[2];

	assert_int_equal(pipe(ends), 0);

	struct helper helper = { fork(), ends[0], ends[1] };

	assert_true(helper.pid >= 0);
	if (!helper.pid) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		work();
		_exit(0);
	}

	int result = helper_await(&helper, PATIENCE_NS, monotonic_ns() + limit_ns);

	helper_stop(&helper);
	return result;
}

static void only_a_helper_that_sleeps_with_no_child_at_work_has_stalled(UNUSED void **state)
{
	assert_int_equal(await(sleep_for_good, 60 * NS_PER_SECOND), -ESTALLED);
	assert_int_equal(await(stop, 5 * PATIENCE_NS), -ETIMEDOUT);
	assert_int_equal(await(wait_for_busy_child, 5 * PATIENCE_NS), -ETIMEDOUT);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_a_helper_that_sleeps_with_no_child_at_work_has_stalled),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
