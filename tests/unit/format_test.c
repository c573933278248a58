/* The readers and writers from memory, so that the sanitizers see every failure path. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <libdeflate.h>
#include <string.h>

#include "format/folded.h"
#include "format/load.h"
#include "format/pprof.h"
#include "profile/facts.h"
#include "profile/merge.h"

#define MUTATIONS 3000

static const char perf_text[] = "my app    41/42    [001]  1.5:     250000 cpu-clock: \n"
				"\tffffffffc0000010 ext4_read+0x10 ([ext4])\n"
				"\t            1169 inner+0x20\n"
				"  w.h:3 (inlined)\n"
				"\t            1169 leaf+0x20 (/bin/app)\n"
				"  w.c:5\n"
				" 0x10(/bin/app)/0x20(/bin/app)/P/-/-/0 f+0x1/g+0x0/M/-/-/7/CALL \n"
				"              dd     7 [000]  2.5:          3 page-faults:  "
				"            1155 main+0xc (/bin/dd)\n";
static const char folded_text[] = "# a comment\nmain;a b;c 12\r\nmain 0.5\n";

static struct profile *load(const void *data, size_t size)
{
	struct profile *profile = NULL;

	assert_int_equal(profile_load_memory(data, size, "test", &profile), 0);
	return profile;
}

static void assert_folded(const struct profile *profile, const char *type, const char *expected)
{
	AUTO_FREE char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	folded_write(profile, profile_find_type(profile, type), NULL, out);
	assert_int_equal(fclose(out), 0);
	assert_string_equal(text, expected);
}

static void every_column_survives_encoding(UNUSED void **state)
{
	AUTO_PROFILE struct profile *original = load(perf_text, strlen(perf_text));
	size_t size;
	AUTO_FREE void *encoded = pprof_encode(original, &size);
	AUTO_PROFILE struct profile *again = load(encoded, size);

	assert_int_equal(again->default_type, profile_find_type(again, "cpu-clock"));
	assert_folded(again, "cpu-clock", "my app;leaf;inner;ext4_read 250000\n");
	assert_folded(again, "page-faults", "dd;main 3\n");
	assert_folded(again, "branches", "my app;app+0x10;app+0x20 1\nmy app;f;g 1\n");
}

/* Returns its size as a share of the content's. libdeflate reads one member, as some viewers do. */
static double write_transient(size_t rows)
{
	AUTO_PROFILE struct profile *profile = load(folded_text, strlen(folded_text));
	frame_id frames[1000];
	AUTO_FREE char *file = NULL;
	size_t size, file_size;
	FILE *out = open_memstream(&file, &file_size);

	for (size_t i = 0; i < ARRAY_SIZE(frames); i++)
		frames[i] = 1;
	for (size_t row = 0; row < rows; row++) {
		frames[0] = profile_add_frame(profile, &(struct frame){ .address = row + 1 });
		*profile_add_sample(profile, profile_add_stack(profile, frames, ARRAY_SIZE(frames)),
				    0) = 1;
	}
	pprof_write_transient(profile, out);
	assert_int_equal(fclose(out), 0);

	AUTO_FREE void *expected = pprof_encode(profile, &size);
	AUTO_FREE void *content = xmalloc(size);
	struct libdeflate_decompressor *reader = libdeflate_alloc_decompressor();

	assert_int_equal(libdeflate_gzip_decompress(reader, file, file_size, content, size, NULL),
			 LIBDEFLATE_SUCCESS);
	libdeflate_free_decompressor(reader);
	assert_memory_equal(content, expected, size);
	return (double)file_size / size;
}

static void a_transient_file_is_compressed_only_past_two_megabytes(UNUSED void **state)
{
	assert_true(write_transient(1900) > 1);
	assert_true(write_transient(4400) < 0.55);
}

static void a_fresh_profile_takes_on_what_is_merged_into_it(UNUSED void **state)
{
	AUTO_PROFILE struct profile *part = load("a;b 2\n", strlen("a;b 2\n"));
	AUTO_PROFILE struct profile *sum = profile_create();

	profile_add_count(part, "taken", 2);
	profile_set_fact(part, "host", "h");
	for (int i = 0; i < 3; i++)
		assert_int_equal(profile_merge(sum, part), 0);
	assert_folded(sum, "samples", "a;b 6\n");
	assert_int_equal(profile_count(sum, "taken"), 6);
	assert_string_equal(profile_fact(sum, "host"), "h");
}

static void a_copied_sample_keeps_its_stack_and_labels(UNUSED void **state)
{
	AUTO_PROFILE struct profile *from = load(perf_text, strlen(perf_text));
	AUTO_PROFILE struct profile *into = profile_create();
	CLEANUP(profile_copier_deinit) struct profile_copier copier = { into, from };

	profile_copy_header(into, from);
	profile_copy_sample(&copier, from->samples.count - 1)[0] += 9;
	assert_folded(into, "samples", "dd;main 9\n");
	assert_int_equal(profile_find_label(into, profile_sample(into, 0)->labels, "tid")->number,
			 7);
}

/* Returns how many of the changed copies were refused. */
static int load_mutations(const void *data, size_t size)
{
	unsigned int seed = 1;
	int refused = 0;

	for (int i = 0; i < MUTATIONS; i++) {
		AUTO_FREE char *copy = xmemdup(data, size);
		AUTO_PROFILE struct profile *profile = NULL;

		copy[rand_r(&seed) % size] = (char)rand_r(&seed);
		copy[rand_r(&seed) % size] = copy[rand_r(&seed) % size];

		int error = profile_load_memory(copy, i % 2 ? size : rand_r(&seed) % size, "test",
						&profile);

		assert_true(!error == (profile != NULL));
		refused += error != 0;
	}
	return refused;
}

static void damaged_input_is_read_or_refused(UNUSED void **state)
{
	AUTO_PROFILE struct profile *profile = load(perf_text, strlen(perf_text));
	size_t size;
	AUTO_FREE void *encoded = pprof_encode(profile, &size);

	assert_in_range(load_mutations(encoded, size), 1, MUTATIONS - 1);
	assert_in_range(load_mutations(perf_text, strlen(perf_text)), 1, MUTATIONS - 1);
	assert_in_range(load_mutations(folded_text, strlen(folded_text)), 1, MUTATIONS - 1);
}

/* The sanitizers write to descriptor 2, so their reports still show. */
static int silence_messages(void **state)
{
	*state = stderr;
	stderr = fopen("/dev/null", "we");
	return !stderr;
}

static int restore_messages(void **state)
{
	int error = fclose(stderr);

	stderr = *state;
	return error;
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_column_survives_encoding),
		cmocka_unit_test(a_transient_file_is_compressed_only_past_two_megabytes),
		cmocka_unit_test(a_fresh_profile_takes_on_what_is_merged_into_it),
		cmocka_unit_test(a_copied_sample_keeps_its_stack_and_labels),
		cmocka_unit_test_setup_teardown(damaged_input_is_read_or_refused, silence_messages,
						restore_messages),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
