#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <dlfcn.h>
#include <dwarf.h>
#include <link.h>

#include "arch/x86_64/host/instruction.h"
#include "base/containers.h"
#include "binary/eh_frame.h"
#include "tests/unit/library_rules.h"
#include "unwind/cfi_program.h"
#include "unwind/cfi_rules.h"
#include "unwind/code_rules.h"
#include "unwind/packed_table.h"

static struct library load(const char *name)
{
	struct link_map *map;

	assert_int_equal(dlinfo(dlopen(name, RTLD_NOW), RTLD_DI_LINKMAP, &map), 0);
	return load_file(map->l_name);
}

/* After its bytes have been damaged. */
static void reopen(struct library *library)
{
	elf_end(library->elf);
	library->elf = elf_memory(library->bytes, library->size);
}

static void assert_same_rules(const struct unwind_table *expected, const struct unwind_table *table,
			      GElf_Shdr text)
{
	for (uint64_t offset = text.sh_offset; offset < text.sh_offset + text.sh_size; offset++) {
		struct unwind_rule want = unwind_table_find(expected, offset);
		struct unwind_rule got = unwind_table_find(table, offset);

		if (want.kind != UNWIND_NO_RULE)
			assert_memory_equal(&want, &got, sizeof(got));
	}
}

static void function_ranges_are_those_of_the_symbols(UNUSED void **state)
{
	CLEANUP(unload) struct library library = load("libz.so.1");
	AUTO_ARRFREE struct address_range *functions = eh_frame_functions(library.elf);
	GElf_Shdr header;
	Elf_Data *symbols = elf_getdata(load_image_section(library.elf, ".dynsym", &header), NULL);
	GElf_Sym symbol;
	int checked = 0;

	for (int i = 0; gelf_getsym(symbols, i, &symbol); i++) {
		const struct address_range *range;

		if (GELF_ST_TYPE(symbol.st_info) != STT_FUNC || !symbol.st_size)
			continue;
		range = address_ranges_find(functions, symbol.st_value + symbol.st_size / 2);
		assert_non_null(range);
		assert_int_equal(range->start, symbol.st_value);
		assert_int_equal(range->end, symbol.st_value + symbol.st_size);
		checked++;
	}
	assert_true(checked > 50);
}

static void assert_same_ops(const Dwarf_Op *expected, const Dwarf_Op *ops, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		assert_int_equal(ops[i].atom, expected[i].atom);
		assert_int_equal(ops[i].number, expected[i].number);
		assert_int_equal(ops[i].number2, expected[i].number2);
	}
}

static void assert_same_place(Dwarf_Frame *expected, int column, struct cfi_place place)
{
	const Dwarf_Op cfa = { DW_OP_call_frame_cfa };
	const Dwarf_Op at_cfa[] = { cfa, { DW_OP_plus_uconst, place.offset } };
	const Dwarf_Op at_register[] = { cfa, { DW_OP_breg0 + place.base, place.offset } };
	Dwarf_Op storage[3], *ops;
	size_t count;

	assert_int_equal(dwarf_frame_register(expected, column, storage, &ops, &count), 0);
	if (place.kind == CFI_AT_CFA || place.kind == CFI_AT_REGISTER) {
		assert_int_equal(count, 2);
		assert_same_ops(ops, place.kind == CFI_AT_CFA ? at_cfa : at_register, count);
	} else if (place.kind == CFI_IN_REGISTER) {
		assert_int_equal(count, 1);
		assert_same_ops(ops, &(Dwarf_Op){ DW_OP_regx, place.base }, count);
	} else {
		assert_int_equal(count > 0, place.kind == CFI_ELSEWHERE);
	}
}

static void assert_row_is_libdws(Dwarf_CFI *cfi, const struct cfi_row *row)
{
	AUTO_FREE Dwarf_Frame *frame = NULL;
	Dwarf_Op ops[CFI_MOST_OPS], *expected;
	size_t count = cfi_cfa_ops(row->frame, ops), expected_count;
	Dwarf_Addr end;
	bool is_signal;

	assert_int_equal(dwarf_cfi_addrframe(cfi, row->range.start, &frame), 0);
	assert_int_equal(row->return_column, dwarf_frame_info(frame, NULL, &end, &is_signal));
	assert_int_equal(row->range.end, MIN(end, row->function.end));
	assert_int_equal(row->is_signal, is_signal);
	assert_int_equal(dwarf_frame_cfa(frame, &expected, &expected_count), 0);
	assert_int_equal(count, expected_count);
	assert_same_ops(expected, ops, count);
	/* libdw fills in that the caller's stack pointer is the CFA. */
	for (int column = 0; column <= UNWIND_REGISTERS; column++)
		if (column != UNWIND_SP)
			assert_same_place(frame, column, row->frame->places[column]);
}

static void rows_of_call_frame_information_are_libdws(UNUSED void **state)
{
	CLEANUP(unload) struct library library = load("libc.so.6");
	struct frame_section section = eh_frame_section(library.elf);
	Dwarf_CFI *cfi = dwarf_getcfi_elf(library.elf);
	struct function_entry function;
	struct cfi_program program;
	size_t rows = 0;

	cfi_program_init(&program, &section);
	for (uint64_t offset = 0; frame_section_next(&section, &offset, &function);) {
		for (cfi_program_start(&program, &function); cfi_program_next_row(&program); rows++)
			assert_row_is_libdws(cfi, &program.row);
		assert_int_equal(program.row.range.end, function.range.end);
	}
	dwarf_cfi_end(cfi);
	assert_true(rows > 10000);
}

static void a_file_needs_no_section_headers(UNUSED void **state)
{
	CLEANUP(unload) struct library library = load("libz.so.1");
	CLEANUP(unwind_table_deinit) struct unwind_table with;
	CLEANUP(unwind_table_deinit) struct unwind_table without;
	Elf64_Ehdr *file_header = (Elf64_Ehdr *)library.bytes;
	GElf_Shdr text;

	assert_non_null(load_image_section(library.elf, ".text", &text));
	unwind_table_build(library.elf, &with);
	file_header->e_shoff = file_header->e_shnum = file_header->e_shstrndx = 0;
	reopen(&library);
	unwind_table_build(library.elf, &without);
	assert_true(with.row_count > 500);
	assert_same_rules(&with, &without, text);
}

static void tally_function(const struct unwind_builder *told, const struct unwind_builder *derived,
			   struct address_range function, struct tally *tally)
{
	struct instruction instruction;

	for (uint64_t address = function.start;
	     address < function.end && instruction_decode(&told->file, address, &instruction);
	     address = instruction.range.end) {
		struct unwind_rule want = unwind_builder_find(told, address);
		struct unwind_rule got = unwind_builder_find(derived, address);

		tally->denied_calls +=
			instruction.kind == INSTRUCTION_CALL &&
			unwind_builder_find(derived, instruction.range.end - 1).kind ==
				UNWIND_NO_CALL;
		if (instruction.kind == INSTRUCTION_PADDING || want.kind != UNWIND_OFFSET)
			continue;
		tally->instructions++;
		if (got.kind != UNWIND_OFFSET)
			tally->unknown++;
		else if (got.base == want.base)
			tally->wrong +=
				got.offset != want.offset ||
				(got.saved_bp && want.saved_bp && got.saved_bp != want.saved_bp);
	}
}

static void rules_from_instructions_are_the_compilers_own(UNUSED void **state)
{
	static const char *const names[] = { "libz.so.1", "liblzma.so.5", "libelf.so.1",
					     "libsqlite3.so.0" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		CLEANUP(unload) struct library library = load(names[i]);
		struct tally tally = compare_with_compiler(library.elf, tally_function);

		assert_true(tally.instructions > 10000);
		assert_in_range(tally.unknown, 0, tally.instructions / 100);
		assert_in_range(tally.wrong, 0, tally.instructions / 10000);
		assert_int_equal(tally.denied_calls, 0);
	}
}

static void the_analysis_leaves_described_code_alone(UNUSED void **state)
{
	CLEANUP(unload) struct library library = load("libc.so.6");
	CLEANUP(unwind_table_deinit) struct unwind_table told;
	CLEANUP(unwind_table_deinit) struct unwind_table whole;
	struct unwind_builder builder;
	size_t changed = 0;

	unwind_builder_init(&builder, library.elf);
	cfi_rules_add_eh_frame(&builder, library.elf);
	unwind_builder_finish(&builder, &told);
	unwind_table_build(library.elf, &whole);
	for (size_t i = 0; i < told.row_count; i++) {
		struct unwind_rule want = told.rules[told.rows[i].rule];
		struct unwind_rule got = unwind_table_find(&whole, told.rows[i].offset);

		changed += want.kind != UNWIND_NO_RULE && memcmp(&want, &got, sizeof(got));
	}
	assert_true(told.row_count > 10000);
	assert_int_equal(changed, 0);
}

static void damage_leaves_a_sound_table(UNUSED void **state)
{
	static const char *const sections[] = { ".eh_frame", ".eh_frame_hdr", ".text", ".plt" };
	unsigned int seed = 1;

	for (size_t round = 0; round < 100; round++) {
		CLEANUP(unload) struct library library = load("libz.so.1");
		CLEANUP(unwind_table_deinit) struct unwind_table table;
		GElf_Shdr header;

		load_image_section(library.elf, sections[round % ARRAY_SIZE(sections)], &header);
		for (size_t i = 0; i <= round; i++)
			library.bytes[header.sh_offset + rand_r(&seed) % header.sh_size] =
				(char)rand_r(&seed);
		unwind_table_build(library.elf, &table);
		assert_true(unwind_table_is_sound(&table));
		assert_true(table.row_count > 0);
	}
}

static void a_table_that_would_mislead_the_walker_is_unsound(UNUSED void **state)
{
	struct unwind_rule rules[] = { { 0 }, { 8, .kind = UNWIND_OFFSET, .base = UNWIND_SP } };
	struct unwind_row rows[] = { { 16, 1 }, { 32, 0 } };
	struct unwind_table table = { rows, 2, rules, 2 };

	assert_true(unwind_table_is_sound(&table));
	assert_int_equal(unwind_table_find(&table, 15).kind, UNWIND_NO_RULE);
	assert_int_equal(unwind_table_find(&table, 16).kind, UNWIND_OFFSET);
	assert_int_equal(unwind_table_find(&table, 31).kind, UNWIND_OFFSET);
	assert_int_equal(unwind_table_find(&table, 32).kind, UNWIND_NO_RULE);
	rows[1].offset = 16;
	assert_false(unwind_table_is_sound(&table));
	rows[1] = (struct unwind_row){ 32, 2 };
	assert_false(unwind_table_is_sound(&table));
	rows[1].rule = 0;
	rules[1].base = UNWIND_REGISTERS;
	assert_false(unwind_table_is_sound(&table));
}

static void packing_keeps_the_rule_of_every_offset(UNUSED void **state)
{
	CLEANUP(unload) struct library library = load("libz.so.1");
	CLEANUP(unwind_table_deinit) struct unwind_table table;

	unwind_table_build(library.elf, &table);

	struct packed_table packed = packed_table_of(&table);

	assert_true(packed_table_is_sound(&packed));
	for (uint32_t offset = 0; offset < library.size; offset++) {
		struct unwind_rule want = unwind_table_find(&table, offset);
		struct unwind_rule got = packed_table_find(&packed, offset);

		assert_memory_equal(&want, &got, sizeof(got));
	}
	free(packed.cells);
}

static void a_table_without_rows_has_no_rule(UNUSED void **state)
{
	struct packed_table table = packed_table_of(&(struct unwind_table){});

	assert_true(packed_table_is_sound(&table));
	assert_int_equal(packed_table_find(&table, 4096).kind, UNWIND_NO_RULE);
	free(table.cells);
}

static void a_damaged_packed_table_is_unsound_or_harmless(UNUSED void **state)
{
	struct unwind_rule rules[] = { { 0 }, { 8, .kind = UNWIND_OFFSET, .base = UNWIND_SP } };
	struct unwind_row rows[] = { { 4000, 1 }, { 4096, 0 }, { 5000, 1 }, { 13000, 0 } };
	struct packed_table whole = packed_table_of(&(struct unwind_table){ rows, 4, rules, 2 });
	size_t size = whole.cell_count * sizeof(*whole.cells), unsound = 0;

	assert_int_equal(packed_table_find(&whole, 4096).kind, UNWIND_NO_RULE);
	assert_int_equal(packed_table_find(&whole, 9000).kind, UNWIND_OFFSET);
	for (size_t bit = 0; bit < 8 * size; bit++) {
		AUTO_FREE __u64 *cells = xmemdup(whole.cells, size);
		const struct packed_table table = { cells, whole.cell_count };

		cells[bit / 64] ^= 1ULL << bit % 64;
		if (!packed_table_is_sound(&table)) {
			unsound++;
			continue;
		}
		for (uint32_t offset = 0; offset < 20000; offset += 500) {
			struct unwind_rule rule = packed_table_find(&table, offset);

			assert_true(host_arch.is_sound(&rule));
		}
	}
	assert_true(unsound > 0);
	free(whole.cells);
}

static void the_table_of_libllvm_is_under_16_megabytes(UNUSED void **state)
{
	AUTO_CLOSE int fd = open("/usr/lib/x86_64-linux-gnu/libLLVM-14.so.1", O_RDONLY);
	CLEANUP(unwind_table_deinit) struct unwind_table table;
	Elf *elf;

	elf_version(EV_CURRENT);
	elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	unwind_table_build(elf, &table);
	elf_end(elf);
	assert_in_range(table.row_count * sizeof(*table.rows) +
				table.rule_count * sizeof(*table.rules),
			4000000, 16000000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(function_ranges_are_those_of_the_symbols),
		cmocka_unit_test(rows_of_call_frame_information_are_libdws),
		cmocka_unit_test(a_file_needs_no_section_headers),
		cmocka_unit_test(rules_from_instructions_are_the_compilers_own),
		cmocka_unit_test(the_analysis_leaves_described_code_alone),
		cmocka_unit_test(damage_leaves_a_sound_table),
		cmocka_unit_test(a_table_that_would_mislead_the_walker_is_unsound),
		cmocka_unit_test(packing_keeps_the_rule_of_every_offset),
		cmocka_unit_test(a_table_without_rows_has_no_rule),
		cmocka_unit_test(a_damaged_packed_table_is_unsound_or_harmless),
		cmocka_unit_test(the_table_of_libllvm_is_under_16_megabytes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
