/* Inflating in parts gives back what zlib has deflated. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <zlib.h>

#include "base/memory.h"
#include "binary/inflater.h"

#define SIZE (256 << 10)

/* Of SIZE bytes, with matches near and far. For the caller to free. */
static uint8_t *make_plain(void)
{
	uint8_t *plain = xmalloc(SIZE);
	unsigned int seed = 1;

	for (size_t i = 0, distance = 0; i < SIZE; i++) {
		if (i % 16 == 0)
			distance = rand_r(&seed) % 2 ? rand_r(&seed) % MIN(i + 1, 32768) : 0;
		plain[i] = distance ? plain[i - distance] : rand_r(&seed) % 40;
	}
	return plain;
}

static uint8_t *pack(const uint8_t *plain, int level, uLong *size)
{
	uint8_t *packed = xmalloc(*size = compressBound(SIZE));

	assert_int_equal(compress2(packed, size, plain, SIZE, level), Z_OK);
	return packed;
}

static void a_copy_goes_on_from_any_place_to_the_very_end(UNUSED void **state)
{
	AUTO_FREE uint8_t *plain = make_plain(), *bytes = xmalloc(SIZE);
	unsigned int seed = 1;

	for (int level = 0; level <= Z_BEST_COMPRESSION; level += 3) {
		uLong packed_size;
		AUTO_FREE uint8_t *packed = pack(plain, level, &packed_size);
		struct inflater *inflater = inflater_create((struct cursor){ packed, packed_size });

		for (uint32_t at = 0, size; at < SIZE; at += size) {
			struct inflater *copy = inflater_copy(inflater);

			size = 1 + rand_r(&seed) % (1 << rand_r(&seed) % 18);
			size = MIN(size, SIZE - at);
			inflater_destroy(TAKE_LEAVING(inflater, copy));
			assert_true(inflater_read(inflater, bytes, size));
			assert_memory_equal(bytes, plain + at, size);
		}
		assert_false(inflater_read(inflater, bytes, 1));
		inflater_destroy(inflater);
	}
}

static void a_stream_that_is_cut_short_fails(UNUSED void **state)
{
	uLong size;
	AUTO_FREE uint8_t *plain = make_plain(), *packed = pack(plain, Z_BEST_SPEED, &size);

	while (size) {
		struct inflater *inflater = inflater_create((struct cursor){ packed, size /= 2 });

		assert_false(inflater_read(inflater, plain, SIZE));
		inflater_destroy(inflater);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_copy_goes_on_from_any_place_to_the_very_end),
		cmocka_unit_test(a_stream_that_is_cut_short_fails),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
