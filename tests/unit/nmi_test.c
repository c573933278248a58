/* Which kernels and events are open to the panic on a page fault in an NMI. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "base/memory.h"
#include "capture/nmi.h"

static void only_releases_known_to_have_the_fix_are_trusted(UNUSED void **state)
{
	const long unfixed[] = { 5014000, 6001192, 6008012, 6012114, 6013000, 7002012 };
	const long fixed[] = { 6001193, 6012115, 7003004, 7004000 };

	for (size_t i = 0; i < ARRAY_SIZE(unfixed); i++)
		assert_true(kernel_mistakes_nmi_faults(unfixed[i], NULL));
	for (size_t i = 0; i < ARRAY_SIZE(fixed); i++)
		assert_false(kernel_mistakes_nmi_faults(fixed[i], NULL));
}

static void a_kernel_booted_without_async_faults_is_safe(UNUSED void **state)
{
	assert_false(kernel_mistakes_nmi_faults(6001192, "ro no-kvmapf quiet"));
	assert_false(kernel_mistakes_nmi_faults(6001192, "no_kvmapf"));
	assert_true(kernel_mistakes_nmi_faults(6001192, "ro no-kvmclock -- no-kvmapf"));
}

static bool comes_in_nmi(const char *name)
{
	struct event event = {};

	assert_int_equal(event_parse(name, &event), 0);
	return event_can_come_in_nmi(&event);
}

static void hardware_events_and_their_handlers_tracepoints_come_in_nmi(UNUSED void **state)
{
	assert_true(comes_in_nmi("cycles"));
	assert_true(comes_in_nmi("LLC-loads:u"));
	assert_true(comes_in_nmi("nmi:nmi_handler"));
	assert_true(comes_in_nmi("msr:write_msr"));
	assert_false(comes_in_nmi("cpu-clock"));
	assert_false(comes_in_nmi("page-faults"));
	assert_false(comes_in_nmi("sched:sched_waking"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_releases_known_to_have_the_fix_are_trusted),
		cmocka_unit_test(a_kernel_booted_without_async_faults_is_safe),
		cmocka_unit_test(hardware_events_and_their_handlers_tracepoints_come_in_nmi),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
