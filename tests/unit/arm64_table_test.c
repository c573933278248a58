/* arm64's rules, built for this machine and tried on the libraries of the cross-build. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "arch/arm64/host/frame_model.h"
#include "base/containers.h"
#include "binary/eh_frame.h"
#include "tests/unit/library_rules.h"
#include "unwind/cfi_rules.h"
#include "unwind/code_rules.h"

#define LIBRARIES_FOLDER "build/arm64/sysroot/usr/lib/aarch64-linux-gnu/"

static struct library load(const char *name)
{
	AUTO_FREE char *path = xasprintf(LIBRARIES_FOLDER "%s", name);

	return load_file(path);
}

static bool is_saved(struct unwind_rule rule)
{
	return !(rule.flags & UNWIND_RETURN_IN_REGISTER);
}

/* Compilers note a save late, and a restore too, so both places can be right for a while. */
static bool contradicts(struct unwind_rule got, struct unwind_rule want)
{
	if (got.base == want.base && got.offset != want.offset)
		return true;
	/* Where the frame pointer gives the CFA, it must point to the record. */
	if (got.base == UNWIND_FP && want.saved_fp && got.offset != -want.saved_lr - want.saved_fp)
		return true;
	return is_saved(got) && is_saved(want) && got.saved_lr != want.saved_lr;
}

static void tally_function(const struct unwind_builder *told, const struct unwind_builder *derived,
			   struct address_range function, struct tally *tally)
{
	for (uint64_t at = function.start; at < function.end; at += ARM64_INSTRUCTION_BYTES) {
		struct arm64_instruction instruction = instruction_at(&told->file, at);
		struct unwind_rule want = unwind_builder_find(told, at);
		struct unwind_rule got = unwind_builder_find(derived, at);

		if (instruction.word == ARM64_NOP || instruction.kind == ARM64_TRAP ||
		    want.kind != UNWIND_OFFSET)
			continue;
		tally->instructions++;
		if (got.kind != UNWIND_OFFSET)
			tally->unknown++;
		else if (contradicts(got, want) ||
			 (instruction.kind == ARM64_CALL && is_saved(got) != is_saved(want)))
			tally->wrong++;
	}
}

static void rules_from_instructions_are_the_compilers_own(UNUSED void **state)
{
	static const char *const names[] = { "libz.so.1", "liblzma.so.5", "libelf.so.1",
					     "libzstd.so.1", "libncursesw.so.6" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		CLEANUP(unload) struct library library = load(names[i]);
		struct tally tally = compare_with_compiler(library.elf, tally_function);

		assert_true(tally.instructions > 10000);
		assert_in_range(tally.unknown, 0, tally.instructions / 100);
		assert_in_range(tally.wrong, 0, tally.instructions / 10000);
	}
}

/* The PLT pushes two words before it jumps there, and the last instruction but one pops them. */
static void the_lazy_resolver_is_entered_with_two_words_pushed(UNUSED void **state)
{
	CLEANUP(unload)
	struct library library = load("ld-linux-aarch64.so.1");
	AUTO_ARRFREE struct address_range *functions = eh_frame_functions(library.elf);
	CLEANUP(unwind_table_deinit) struct unwind_table table;
	struct unwind_builder told;
	size_t found = 0;

	unwind_builder_init(&told, library.elf);
	cfi_rules_add_eh_frame(&told, library.elf);
	array_for_each(function, functions) {
		/* ldp x17, x30, [sp], #16; br x16 */
		uint64_t pop = function->end - 2 * ARM64_INSTRUCTION_BYTES;

		if (instruction_at(&told.file, pop).word != 0xa8c17bf1)
			continue;
		found++;
		assert_int_equal(unwind_builder_find(&told, function->start).offset, 16);
		assert_int_equal(unwind_builder_find(&told, function->start + 4).offset, 16);
		assert_int_equal(unwind_builder_find(&told, pop).offset, 16);
		assert_int_equal(unwind_builder_find(&told, pop + 4).offset, 0);
	}
	unwind_builder_finish(&told, &table);
	assert_int_equal(found, 1);
}

static void damage_leaves_a_sound_table(UNUSED void **state)
{
	static const char *const sections[] = { ".eh_frame", ".eh_frame_hdr", ".text", ".plt" };
	unsigned int seed = 1;

	for (size_t round = 0; round < 40; round++) {
		CLEANUP(unload) struct library library = load("libz.so.1");
		CLEANUP(unwind_table_deinit) struct unwind_table table;
		GElf_Shdr header;

		load_image_section(library.elf, sections[round % ARRAY_SIZE(sections)], &header);
		for (size_t i = 0; i <= round * round * round; i++)
			library.bytes[header.sh_offset + rand_r(&seed) % header.sh_size] =
				(char)rand_r(&seed);
		/* Then all of the code is analysed. */
		if (round % 8 == 2 && load_image_section(library.elf, ".eh_frame", &header))
			memset(library.bytes + header.sh_offset, 0, header.sh_size);
		unwind_table_build(library.elf, &table);
		assert_true(unwind_table_is_sound(&table));
		assert_true(table.row_count > 0);
	}
}

static bool read_signed_address(UNUSED void *memory, UNUSED __u64 address, __u64 *value)
{
	*value = 0x0055aa8000401234;
	return true;
}

/* Android's and Raspberry Pi's kernels have 39 bits of address, and signatures are then longer. */
static void a_signature_is_taken_off_down_to_the_address(UNUSED void **state)
{
	struct unwind_rule rule = leaf_rule(16);
	struct unwind_state walk = { .address_mask = (1ULL << 39) - 1, .known = UNWIND_TRACKED };

	walk.registers[UNWIND_SP] = 0x1000;
	set_saved_registers(&rule, -8, 0);
	assert_int_equal(unwind_step(&walk, &rule, read_signed_address, NULL), WALK_GOES_ON);
	assert_int_equal(walk.ip, 0x401234);
	/* The link register has been overwritten by the call, and holds nothing for a caller. */
	rule = leaf_rule(0);
	assert_int_equal(unwind_step(&walk, &rule, read_signed_address, NULL), WALK_BAD_FRAME);
}

struct made_up_code {
	struct code_file file;
	const uint32_t *words;
	size_t size;
	struct unwind_rule last_rule;
};

static struct cursor made_up_bytes(const struct code_file *file, uint64_t address)
{
	const struct made_up_code *code = (const struct made_up_code *)file;

	return cursor_at((struct cursor){ (const uint8_t *)code->words, code->size }, address);
}

static void keep_last_rule(struct code_file *file, UNUSED struct address_range range,
			   struct unwind_rule rule)
{
	((struct made_up_code *)file)->last_rule = rule;
}

/* Of a function with a frame of 32 bytes, at the one instruction after its prologue. */
static struct unwind_rule rule_in_go_assembly(uint32_t word)
{
	/* str x30, [sp, #-32]!; stur x29, [sp, #-8]; sub x29, sp, #8 */
	const uint32_t words[] = { 0xf81e0ffe, 0xf81f83fd, 0xd10023fd, word };
	struct made_up_code code = { { .bytes_at = made_up_bytes, .add_rule = keep_last_rule },
				     words,
				     sizeof(words) };
	AUTO_ARRFREE struct go_stack_size *sizes = NULL;

	arrput(sizes, ((struct go_stack_size){ { 0, 4 }, 0 }));
	arrput(sizes, ((struct go_stack_size){ { 4, sizeof(words) }, 32 }));
	arm64_add_go_rules(
		&code.file,
		&(struct go_code){ .role = GO_ORDINARY, .is_assembly = true, .sizes = sizes });
	return code.last_rule;
}

/* Go's ChaCha8 stores a counter over the return address that its prologue has saved. */
static void a_leaf_in_gos_assembly_returns_by_its_link_register(UNUSED void **state)
{
	const uint32_t store_at_sp = 0xb90003e2, call = 0x94000010, add_to_lr = 0x910007de;
	struct unwind_rule leaf = rule_in_go_assembly(store_at_sp);

	assert_false(is_saved(leaf));
	assert_int_equal(leaf.offset, 32);
	assert_int_equal(leaf.saved_lr + leaf.saved_fp, -40);
	assert_true(is_saved(rule_in_go_assembly(call)));
	assert_true(is_saved(rule_in_go_assembly(add_to_lr)));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(rules_from_instructions_are_the_compilers_own),
		cmocka_unit_test(the_lazy_resolver_is_entered_with_two_words_pushed),
		cmocka_unit_test(a_leaf_in_gos_assembly_returns_by_its_link_register),
		cmocka_unit_test(damage_leaves_a_sound_table),
		cmocka_unit_test(a_signature_is_taken_off_down_to_the_address),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
