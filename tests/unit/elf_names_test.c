/* Naming real files within this process, so that the sanitizers see what the worker does. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <fcntl.h>

#include "base/containers.h"
#include "base/root_path.h"
#include "binary/code_layout.h"
#include "binary/debug_file.h"
#include "binary/debug_sections.h"
#include "binary/load_image.h"
#include "symbol/dwarf_scopes.h"
#include "symbol/elf_names.h"
#include "symbol/line_table.h"
#include "symbol/lone_units.h"

#define LIBC "/usr/lib/x86_64-linux-gnu/libc.so.6"

static int open_on_host(enum debug_place place, const char *path)
{
	return place == DEBUG_PLACE_HOST ? root_path_open(-1, path) : -1;
}

static void all_of_the_c_library_has_names_and_nothing_leaks(UNUSED void **state)
{
	const struct debug_search search = { open_on_host };
	AUTO_ARRFREE struct source_frame *frames = NULL;
	AUTO_CLOSE int fd = open(LIBC, O_RDONLY);
	size_t asked = 0, with_lines = 0;
	struct elf_names *names;

	assert_int_equal(elf_names_create(&(struct elf_source){ fd, LIBC }, &search,
					  ELF_DETAIL_LINES, &names),
			 0);

	AUTO_ARRFREE struct load_segment *code = code_layout_parse(elf_names_code_layout(names));

	assert_int_equal(arrlen(code), 1);
	for (uint64_t at = 0; at < code->range.end - code->range.start; at += 97, asked++) {
		elf_names_find(names, code->offset + at, &frames);
		array_for_each(frame, frames)
			assert_true(strlen(frame->name));
		with_lines += frames->line > 0;
		if (asked % 4096 == 0)
			elf_names_release_pages(names);
	}
	assert_in_range(with_lines, asked * 9 / 10, asked);
	elf_names_destroy(names);
}

static struct elf_file *open_c_librarys_dwarf(const struct debug_search *search)
{
	AUTO_CLOSE int fd = open(LIBC, O_RDONLY);
	AUTO_ELF_FILE struct elf_file *program = elf_file_open(fd);
	struct debug_file debug =
		debug_file_find(search, program, LIBC, program->build_id, DEBUG_WORTH_DWARF);

	free(debug.path);
	return debug.file;
}

static void assert_same_frames(const struct source_frame *found, const struct source_frame *wanted)
{
	assert_int_equal(arrlen(found), arrlen(wanted));
	for (ptrdiff_t i = 0; i < arrlen(found); i++) {
		assert_string_equal(found[i].name ?: "", wanted[i].name ?: "");
		assert_string_equal(found[i].file ?: "", wanted[i].file ?: "");
		assert_string_equal(found[i].start_file ?: "", wanted[i].start_file ?: "");
		assert_int_equal(found[i].line, wanted[i].line);
		assert_int_equal(found[i].start_line, wanted[i].start_line);
	}
}

static void units_read_alone_in_any_order_say_what_the_whole_says(UNUSED void **state)
{
	const struct debug_search search = { open_on_host };
	AUTO_ELF_FILE struct elf_file *file = open_c_librarys_dwarf(&search);
	AUTO_ELF_FILE struct elf_file *same_file = open_c_librarys_dwarf(&search);
	struct lone_units *units = lone_units_create(file, LIBC, LIBC, &search);
	struct dwarf_names *whole = dwarf_names_create(same_file, LIBC, LIBC, &search);
	struct address_range code = elf_file_code_span(file);
	size_t answered = 0;
	unsigned int seed = 1;

	assert_non_null(units);
	for (int i = 0; i < 45; i++) {
		uint64_t address = code.start + rand_r(&seed) % (code.end - code.start);
		AUTO_ARRFREE struct source_frame *found = NULL;
		AUTO_ARRFREE struct source_frame *wanted = NULL;

		answered += lone_units_find(units, address, &found);
		dwarf_names_find(whole, address, &wanted);
		assert_same_frames(found, wanted);
	}
	assert_in_range(answered, 35, 45);
	lone_units_destroy(units);
	dwarf_names_destroy(whole);
}

static void a_damaged_line_table_is_read_within_its_bounds(UNUSED void **state)
{
	AUTO_CLOSE int fd = open("/proc/self/exe", O_RDONLY);
	AUTO_ELF_FILE struct elf_file *self = elf_file_open(fd);
	struct cursor section = debug_section(self, "line");
	size_t size, with_files = 0;
	unsigned int seed = 1;

	/* The first units are the start-up code's. */
	while ((size = cursor_peek(section, 0, 4) + 4) < 500 && !section.failed)
		section = cursor_at(section, size);
	assert_in_range(size, 500, section.left);
	for (int round = 0; round < 3000; round++) {
		AUTO_FREE uint8_t *copy = xmemdup(section.next, size);
		struct line_sections sections = { { copy, size },
						  debug_section(self, "line_str"),
						  debug_section(self, "str"),
						  { 1, UINT64_MAX } };
		struct line_table table;
		struct line_place place;

		copy[rand_r(&seed) % 100] = rand_r(&seed);
		copy[rand_r(&seed) % size] = rand_r(&seed);
		line_table_init(&table, &sections, 0, "/build");
		with_files += table.by_address.count &&
			      line_table_find(&table, table.by_address.starts[0], &place) &&
			      line_table_file(&table, place.file);
		line_table_deinit(&table);
	}
	assert_in_range(with_files, 1000, 2999);
}

static void a_unit_that_claims_to_end_past_its_section_is_not_followed(UNUSED void **state)
{
	/* 64-bit DWARF 4, of a length that no pointer can add, and with one entry. */
	static const uint8_t unit[32] = {
		[0 ... 3] = 0xff, [11] = 0xc0, [12] = 4, [22] = 8, [23] = 1
	};
	AUTO_CLOSE int fd = open("/proc/self/exe", O_RDONLY);
	Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
	GElf_Shdr header;
	Elf_Data *info = elf_getdata(load_image_section(elf, ".debug_info", &header), NULL);
	struct dwarf_scopes scopes;
	Dwarf_Die top;

	memcpy(info->d_buf, unit, info->d_size = sizeof(unit));

	Dwarf *dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);

	assert_non_null(dwarf_offdie(dwarf, 23, &top));
	dwarf_scopes_init(&scopes, &top, NULL, (struct address_range){ 1, UINT64_MAX });
	assert_int_equal(arrlen(scopes.scopes), 0);
	dwarf_scopes_deinit(&scopes);
	dwarf_end(dwarf);
	elf_end(elf);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(all_of_the_c_library_has_names_and_nothing_leaks),
		cmocka_unit_test(units_read_alone_in_any_order_say_what_the_whole_says),
		cmocka_unit_test(a_damaged_line_table_is_read_within_its_bounds),
		cmocka_unit_test(a_unit_that_claims_to_end_past_its_section_is_not_followed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
