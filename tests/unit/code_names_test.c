#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <locale.h>
#include <string.h>

#include "base/containers.h"
#include "runtime/code_names.h"
#include "runtime/code_text.h"

#define HASH_OF(id) ((uint64_t)(id) << (64 - CODE_ID_BITS))

static void announce(struct code_names *names, uint64_t hash, const void *name, size_t size,
		     uint8_t width)
{
	struct code_text code = { hash, .name_size = size, .name_width = width,
				  .runtime = RUNTIME_python };
	AUTO_FREE char *packed = xmalloc(sizeof(code) + size);

	memcpy(mempcpy(packed, &code, sizeof(code)), name, size);
	code_names_add(names, packed, sizeof(code) + size);
}

static void assert_place(const struct code_place *place, const char *expected)
{
	struct cursor packed = { (const uint8_t *)place->code,
				 place->code ? code_packed_size(place->code) : 0 };
	struct announced_code code = {};
	CLEANUP(code_chain_free)
	struct code_function *chain =
		code_unpack(&packed, &code) ? code_describe(&code, place->position) : NULL;

	assert_string_equal(chain ? chain->name : "[unknown]", expected);
}

static void assert_name(struct code_names *names, uint64_t id, const char *expected)
{
	AUTO_ARRFREE struct code_place *places = NULL;

	code_names_expand(names, id << CODE_POSITION_BITS, &places);
	assert_int_equal(arrlen(places), 1);
	assert_place(places, expected);
}

static void a_chain_gives_its_links_outermost_first_with_whole_positions(UNUSED void **state)
{
	CLEANUP(code_names_deinit) struct code_names names = {};
	AUTO_ARRFREE struct code_place *places = NULL;
	const struct {
		struct code_text code;
		struct code_link links[3];
	} chain = { { HASH_OF(9), .lines_size = sizeof(chain.links), .is_chain = true },
		    { { HASH_OF(1), 70000 }, { HASH_OF(3), 1 }, { HASH_OF(2), 5 } } };

	announce(&names, HASH_OF(1), "inner", 5, 1);
	announce(&names, HASH_OF(2), "outer", 5, 1);
	code_names_add(&names, (const char *)&chain, sizeof(chain));
	code_names_expand(&names, 9 << CODE_POSITION_BITS, &places);
	assert_int_equal(arrlen(places), 3);
	assert_place(&places[0], "outer");
	assert_place(&places[1], "[unknown]");
	assert_place(&places[2], "inner");
	assert_int_equal(places[2].position, 70000);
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
	announce(&names, HASH_OF(2), "\xc3\xa9\xff-\xc3", 5, 0);
	assert_name(&names, 2, "\u00e9\ufffd-\ufffd");
}

static void endless_new_code_stays_within_the_limit_and_spares_what_is_used(UNUSED void **state)
{
	CLEANUP(code_names_deinit) struct code_names names = {};
	const size_t limit = 8 << 20;

	announce(&names, HASH_OF(1), "used", 4, 1);
	for (uint64_t id = 2; id <= 400000; id++) {
		announce(&names, HASH_OF(id), "new", 3, 1);
		if (id % 10000)
			continue;
		assert_name(&names, 1, "used");
		code_names_trim(&names, limit);
		assert_in_range(names.bytes, 1, limit);
	}
	assert_name(&names, 2, "[unknown]");
	assert_name(&names, 399801, "new");
}

static void code_that_the_next_batches_may_use_outlasts_any_limit(UNUSED void **state)
{
	CLEANUP(code_names_deinit) struct code_names names = {};

	announce(&names, HASH_OF(1), "early", 5, 1);
	for (uint64_t id = 2; id < CODE_EPOCH_BYTES / (sizeof(struct code_text) + 3); id++)
		announce(&names, HASH_OF(id), "new", 3, 1);
	for (int i = 0; i < 10; i++)
		code_names_trim(&names, 0);
	assert_name(&names, 1, "early");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(two_codes_with_one_id_are_both_unnamed),
		cmocka_unit_test(a_chain_gives_its_links_outermost_first_with_whole_positions),
		cmocka_unit_test(what_is_no_character_is_replaced),
		cmocka_unit_test(endless_new_code_stays_within_the_limit_and_spares_what_is_used),
		cmocka_unit_test(code_that_the_next_batches_may_use_outlasts_any_limit),
	};

	setlocale(LC_CTYPE, "C.UTF-8");
	return cmocka_run_group_tests(tests, NULL, NULL);
}
