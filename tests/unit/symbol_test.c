/* Lookups by address: overlapping ranges, JIT maps and kallsyms. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "base/memory.h"
#include "symbol/jit_map.h"
#include "symbol/kernel.h"
#include "symbol/line_reader.h"
#include "symbol/range_map.h"

#define SPACE 64

static void greatest_covering_range_wins(UNUSED void **state)
{
	unsigned int seed = 1;

	for (int round = 0; round < 2000; round++) {
		struct valued_range ranges[24];
		size_t count = rand_r(&seed) % ARRAY_SIZE(ranges);
		uint32_t painted[SPACE];
		struct range_map map;

		memset(painted, 0xff, sizeof(painted));
		for (size_t i = 0; i < count; i++) {
			ranges[i] = (struct valued_range){ rand_r(&seed) % SPACE,
							   rand_r(&seed) % SPACE, i };
			for (uint64_t at = ranges[i].start; at < ranges[i].end; at++)
				painted[at] = i;
		}
		range_map_init(&map, ranges, count);
		for (uint64_t at = 0; at < SPACE; at++)
			assert_int_equal(range_map_find(&map, at), painted[at]);
		range_map_deinit(&map);
	}
}

static void rewrite(int fd, const char *text)
{
	assert_int_equal(ftruncate(fd, 0), 0);
	assert_int_equal(pwrite(fd, text, strlen(text), 0), strlen(text));
}

static const char *jit_name(struct jit_map *map, int fd, const char *text, uint64_t address)
{
	rewrite(fd, text);
	jit_map_update(map, fd);
	return jit_map_find(map, address) ?: "none";
}

static void jit_map_reads_each_spelling(UNUSED void **state)
{
	static const char *const spellings[] = {
		"1a0 10 JS:*f a.js\n",
		"0x00000000000001A0 0x0000000000000010 JS:*f a.js\n",
		"\xef\xbb\xbf 1a0\t10   JS:*f a.js \r\n",
		"a title\n\n1a0 10 JS:*f a.js",
		"1a0 10 JS:*f a.js\n1a0 0 empty\n1a0 ffffffffffffffff wraps\n1a0 10\n1a0 -1 signed\n",
	};
	AUTO_CLOSE int fd = memfd_create("map", 0);

	for (size_t i = 0; i < ARRAY_SIZE(spellings); i++) {
		struct jit_map *map = jit_map_create();

		assert_string_equal(jit_name(map, fd, spellings[i], 0x1af), "JS:*f a.js");
		assert_null(jit_map_find(map, 0x1b0));
		assert_null(jit_map_find(map, 0x19f));
		jit_map_destroy(map);
	}
}

static void jit_map_follows_its_file(UNUSED void **state)
{
	AUTO_CLOSE int fd = memfd_create("map", 0);
	struct jit_map *map = jit_map_create();

	assert_string_equal(jit_name(map, fd, "10 20 old\n", 0x18), "old");
	assert_string_equal(jit_name(map, fd, "10 20 old\n18 4 new\n", 0x18), "new");
	assert_string_equal(jit_map_find(map, 0x1c), "old");
	assert_string_equal(jit_name(map, fd, "50 20 written anew, and longer\n", 0x18), "none");
	assert_string_equal(jit_map_find(map, 0x50), "written anew, and longer");
	jit_map_destroy(map);
}

static void jit_map_waits_for_a_line_cut_by_a_buffer(UNUSED void **state)
{
	AUTO_FREE char *half = xasprintf("%*s", 4096, "\n10 20 parse");
	AUTO_FREE char *whole =
		xasprintf("%s_header\n%0*d 1 long\n40 1 last\n", half, 2 * LINE_READER_CAPACITY, 1);
	AUTO_CLOSE int fd = memfd_create("map", 0);
	struct jit_map *map = jit_map_create();

	assert_string_equal(jit_name(map, fd, half, 0x10), "none");
	assert_string_equal(jit_name(map, fd, whole, 0x10), "parse_header");
	assert_string_equal(jit_map_find(map, 0x40), "last");
	assert_null(jit_map_find(map, 1));
	jit_map_destroy(map);
}

static const char kallsyms[] = "0000000000000000 A fixed_percpu_data\n"
			       "ffffffff81000000 T _stext\n"
			       "ffffffff81000000 T startup\n"
			       "ffffffff81000100 T __pfx_schedule\n"
			       "ffffffff81000110 T schedule\n"
			       "ffffffff81000110 T __sched_text_start\n"
			       "ffffffff81000200 T _etext\n"
			       "ffffffff82000000 D jiffies\n"
			       "ffffffffc0001100 t second\t[module]\n"
			       "ffffffffc0001000 t first\t[module]\n"
			       "ffffffffc0002000 t \t[nameless]\n"
			       "ffffffffc0100000 t bpf_prog_12_filter\t[bpf]\n";

static void kernel_symbols_name_only_their_own_code(UNUSED void **state)
{
	static const struct {
		uint64_t address;
		const char *name;
	} cases[] = {
		{ 0x10, "none" },
		{ 0xffffffff81000000, "startup" },
		{ 0xffffffff81000105, "none" },
		{ 0xffffffff810001ff, "schedule" },
		{ 0xffffffff81000200, "none" },
		{ 0xffffffff82000000, "none" },
		{ 0xffffffffc00010ff, "first" },
		{ 0xffffffffc0001100, "second" },
		{ 0xffffffffc0002000, "none" },
		{ 0xffffffffc0009000, "none" },
		{ 0xffffffffc010003f, "bpf_prog_12_filter" },
		{ 0xffffffffc0100040, "none" },
	};
	const struct address_range program = { 0xffffffffc0100000, 0xffffffffc0100040 };
	CLEANUP(kernel_names_deinit) struct kernel_names names = {};
	AUTO_CLOSE int fd = memfd_create("kallsyms", 0);

	rewrite(fd, kallsyms);
	assert_int_equal(kernel_names_update(&names, fd, (struct kernel_versions){}, NULL, 0), 0);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_string_equal(kernel_names_find(&names, cases[i].address, &program, 1) ?:
											       "none",
				    cases[i].name);
	assert_string_equal(kernel_names_module(&names, 0xffffffff81000000), "");
	assert_string_equal(kernel_names_module(&names, 0xffffffffc0001100), "module.ko");
	assert_string_equal(kernel_names_module(&names, program.start), "");
}

static void kallsyms_is_read_again_seldom_and_only_for_changed_code(UNUSED void **state)
{
	const uint64_t in_core = 0xffffffff81000110, in_module = 0xffffffffc0001000;
	const uint64_t elsewhere = 0xffffffffd0000000;
	const struct kernel_versions at_first = { 1, 1 }, other_modules = { 2, 1 },
				     other_programs = { 1, 2 };
	CLEANUP(kernel_names_deinit) struct kernel_names names = {};
	AUTO_CLOSE int fd = memfd_create("kallsyms", 0);

	rewrite(fd, kallsyms);
	kernel_names_update(&names, fd, at_first, NULL, 0);
	rewrite(fd, "ffffffffc0001000 t successor\t[other]\n");
	names.read_at_ns = monotonic_ns();
	kernel_names_update(&names, fd, other_modules, &in_module, 1);
	names.read_at_ns -= NS_PER_SECOND;
	kernel_names_update(&names, fd, other_modules, &in_core, 1);
	kernel_names_update(&names, fd, other_programs, &in_module, 1);
	kernel_names_update(&names, fd, at_first, &elsewhere, 1);
	assert_string_equal(kernel_names_find(&names, in_module, NULL, 0), "first");
	kernel_names_update(&names, fd, other_modules, &in_module, 1);
	assert_string_equal(kernel_names_find(&names, in_module, NULL, 0), "successor");

	rewrite(fd, "ffffffffd0000000 t bpf_prog_new\t[bpf]\n");
	names.read_at_ns -= NS_PER_SECOND;
	kernel_names_update(&names, fd, (struct kernel_versions){ 2, 2 }, &elsewhere, 1);
	assert_string_equal(kernel_names_find(&names, elsewhere, NULL, 0), "bpf_prog_new");
}

static void hidden_kallsyms_is_refused(UNUSED void **state)
{
	CLEANUP(kernel_names_deinit) struct kernel_names names = {};
	AUTO_CLOSE int fd = memfd_create("kallsyms", 0);

	rewrite(fd, "0000000000000000 T _stext\n0000000000000000 T schedule\n");
	assert_int_equal(kernel_names_update(&names, fd, (struct kernel_versions){}, NULL, 0),
			 -EPERM);
	rewrite(fd, kallsyms);
	names.read_at_ns -= NS_PER_SECOND;
	assert_int_equal(kernel_names_update(&names, fd, (struct kernel_versions){}, NULL, 0), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(greatest_covering_range_wins),
		cmocka_unit_test(jit_map_reads_each_spelling),
		cmocka_unit_test(jit_map_follows_its_file),
		cmocka_unit_test(jit_map_waits_for_a_line_cut_by_a_buffer),
		cmocka_unit_test(kernel_symbols_name_only_their_own_code),
		cmocka_unit_test(kallsyms_is_read_again_seldom_and_only_for_changed_code),
		cmocka_unit_test(hidden_kallsyms_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
