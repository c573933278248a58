/* Holds unwind_usual_step() against unwind_step(), of the architecture that is included first. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdlib.h>
#include <string.h>

#define CASES 200000
#define STACK 0x7ffc0000

/* Each word is another, and a few cannot be read. */
static bool read_made_up(void *memory __attribute__((unused)), __u64 address, __u64 *value)
{
	*value = address * 0x9e3779b97f4a7c15ULL;
	return *value >> 60;
}

static __u64 some_words(void)
{
	return 8 * (random() % 8);
}

static struct unwind_state random_state(void)
{
	struct unwind_state state = { .start_stack = STACK + some_words(),
				      .known = random() | random() << 1,
				      .after_call = random() % 2,
				      .in_chain = random() % 2,
				      .left_frame = random() % 2 };

	for (int i = 0; i < UNWIND_REGISTERS; i++)
		state.registers[i] = random() % 8 ? STACK + some_words() : 0;
	return state;
}

static struct unwind_rule random_rule(void)
{
	struct unwind_rule rule;
	__s16 halves[sizeof(rule) / sizeof(__s16)];

	for (size_t i = 0; i < sizeof(halves) / sizeof(*halves); i++)
		halves[i] = random() % 2 ? 0 : -some_words();
	memcpy(&rule, halves, sizeof(rule));
	rule.offset = some_words();
	rule.kind = random() % 2 ? UNWIND_OFFSET : random() % UNWIND_KINDS;
	rule.base = random() % 2 ? UNWIND_SP : random() % UNWIND_REGISTERS;
	rule.flags = random() % 2 ? 0 : 1 << random() % 8;
	return rule;
}

static void test_a_usual_step_is_the_full_one_or_changes_nothing(void **unused
								 __attribute__((unused)))
{
	int taken = 0;

	for (int i = 0; i < CASES; i++) {
		struct unwind_state full = random_state(), usual = full;
		struct unwind_rule rule = random_rule();

		if (unwind_usual_step(&usual, &rule, read_made_up, NULL)) {
			taken++;
			assert_int_equal(unwind_step(&full, &rule, read_made_up, NULL),
					 WALK_GOES_ON);
		}
		assert_memory_equal(&usual, &full, sizeof(full));
	}
	assert_true(taken > CASES / 1000);
}

static int run_cases(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_usual_step_is_the_full_one_or_changes_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
