/* What people type, and the containers that the rest stands on. */
#include <locale.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

#include "base/cpu_list.h"
#include "base/interner.h"
#include "base/memory.h"
#include "base/quantity.h"
#include "base/text.h"

#define REPLACED "\xef\xbf\xbd"

static void durations_and_sizes_take_units_in_any_case(UNUSED void **state)
{
	uint64_t value;

	assert_true(!parse_duration("1.5", &value) && value == 1500000000);
	assert_true(!parse_duration(" 500 MS", &value) && value == 500000000);
	assert_true(!parse_duration("7d", &value) && value == 604800000000000);
	assert_true(!parse_size("64m", &value) && value == 67108864);
	assert_true(!parse_size("2 GiB", &value) && value == 2147483648);
}

static void what_is_no_quantity_is_refused(UNUSED void **state)
{
	const char *const texts[] = { "",     "s",   "-1",    "inf",	 "nan",
				      "0x10", "1e3", "1.2.3", "5 years", "99999999999999999999" };
	uint64_t value;

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		assert_int_not_equal(parse_duration(texts[i], &value), 0);
		assert_int_not_equal(parse_size(texts[i], &value), 0);
		assert_int_not_equal(parse_integer(texts[i], 0, UINT64_MAX, &value), 0);
	}
}

static void a_cpu_list_has_its_ranges_and_no_more(UNUSED void **state)
{
	struct cpu_list list;

	assert_int_equal(cpu_list_parse("0, 2-4,255", &list), 0);
	for (int cpu = 0; cpu < CPU_LIMIT; cpu++)
		assert_int_equal(list.has[cpu], cpu == 0 || (cpu >= 2 && cpu <= 4) || cpu == 255);
	assert_int_not_equal(cpu_list_parse("1,", &list), 0);
	assert_int_not_equal(cpu_list_parse("0-8192", &list), 0);
}

static void escapes_and_broken_utf8_cannot_reach_a_terminal(UNUSED void **state)
{
	setlocale(LC_CTYPE, "C.UTF-8");

	AUTO_FREE char *printable = text_printable("é\033[2J\xc2\x9b\xff");
	AUTO_FREE char *valid = text_valid_utf8("a\tb\xed\xa0\x80\xc3");

	assert_string_equal(printable, "é" REPLACED "[2J" REPLACED REPLACED);
	assert_string_equal(valid, "a\tb" REPLACED REPLACED REPLACED REPLACED);
}

static void interned_keys_keep_their_ids_and_places(UNUSED void **state)
{
	struct interner interner = {};
	const void *first = interner_key(&interner, interner_add(&interner, "", 0));

	for (uint32_t pass = 0; pass < 2; pass++) {
		for (uint32_t key = 1; key < 50000; key++)
			assert_int_equal(interner_add(&interner, &key, sizeof(key)), key);
	}
	assert_ptr_equal(interner_key(&interner, 0), first);
	assert_int_equal(interner_find(&interner, "absent", 6), INTERNER_MISSING);
	interner_deinit(&interner);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(durations_and_sizes_take_units_in_any_case),
		cmocka_unit_test(what_is_no_quantity_is_refused),
		cmocka_unit_test(a_cpu_list_has_its_ranges_and_no_more),
		cmocka_unit_test(escapes_and_broken_utf8_cannot_reach_a_terminal),
		cmocka_unit_test(interned_keys_keep_their_ids_and_places),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
