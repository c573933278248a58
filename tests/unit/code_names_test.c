#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <locale.h>
#include <string.h>

#include "base/containers.h"
#include "runtime/code_names.h"

#define HASH_OF(id) ((uint64_t)(id) << (64 - CODE_ID_BITS))

static void announce(struct code_names *names, uint64_t hash, const void *name, size_t size,
		     uint8_t width)
{
	struct code_text code = { hash, .name_size = size, .name_width = width };
	AUTO_FREE char *packed = xmalloc(sizeof(code) + size);

	memcpy(mempcpy(packed, &code, sizeof(code)), name, size);
	code_names_add(names, packed, sizeof(code) + size);
}

static void assert_name(struct code_names *names, uint64_t id, const char *expected)
{
	AUTO_PROFILE struct profile *profile = profile_create();
	frame_id frame = code_names_frame(names, profile, RUNTIME_python, id, CODE_POSITION_START);

	assert_string_equal(profile_string(profile, profile_frame(profile, frame)->name), expected);
}

static void two_codes_with_one_id_are_both_unnamed(UNUSED void **state)
{
	CLEANUP(code_names_deinit) struct code_names names = {};

	announce(&names, HASH_OF(7), "one", 3, 1);
	announce(&names, HASH_OF(7), "one", 3, 1);
	assert_name(&names, 7, "one");
	announce(&names, HASH_OF(7) + 1, "two", 3, 1);
	assert_name(&names, 7, "[unknown]");
}

static void what_is_no_character_is_replaced(UNUSED void **state)
{
	CLEANUP(code_names_deinit) struct code_names names = {};
	const uint32_t points[] = { 'a', 0, 0xdc80, 0x110000, 0xe9 };

	announce(&names, HASH_OF(1), points, sizeof(points), sizeof(*points));
	assert_name(&names, 1, "a\ufffd\ufffd\ufffd\u00e9");
}

static void endless_new_code_stays_within_the_limit_and_spares_what_is_used(UNUSED void **state)
{
	CLEANUP(code_names_deinit) struct code_names names = {};
	const size_t limit = 64 << 10;

	announce(&names, HASH_OF(1), "used", 4, 1);
	for (uint64_t id = 2; id <= 20000; id++) {
		announce(&names, HASH_OF(id), "new", 3, 1);
		if (id % 100)
			continue;
		assert_name(&names, 1, "used");
		code_names_trim(&names, limit);
		assert_in_range(names.bytes, 1, limit);
	}
	assert_name(&names, 2, "[unknown]");
	assert_name(&names, 19801, "new");
}

static void code_that_the_next_batches_may_use_outlasts_any_limit(UNUSED void **state)
{
	CLEANUP(code_names_deinit) struct code_names names = {};

	announce(&names, HASH_OF(1), "early", 5, 1);
	code_names_trim(&names, 0);
	code_names_trim(&names, 0);
	assert_name(&names, 1, "early");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(two_codes_with_one_id_are_both_unnamed),
		cmocka_unit_test(what_is_no_character_is_replaced),
		cmocka_unit_test(endless_new_code_stays_within_the_limit_and_spares_what_is_used),
		cmocka_unit_test(code_that_the_next_batches_may_use_outlasts_any_limit),
	};

	setlocale(LC_CTYPE, "C.UTF-8");
	return cmocka_run_group_tests(tests, NULL, NULL);
}
