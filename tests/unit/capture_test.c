/* The parts of capture/ that need no kernel. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <bpf/btf.h>
#include <cmocka.h>

#include "base/containers.h"
#include "capture/host.h"
#include "capture/kernel_types.h"
#include "capture/stack_set.h"
#include "unwind/stack_page.h"

static void distributions_give_their_upstream_release(UNUSED void **state)
{
	assert_int_equal(kernel_release_parse("6.1.0-9-amd64",
					      "#1 SMP PREEMPT_DYNAMIC Debian 6.1.27-1 (2023-05-08)",
					      NULL),
			 6001027);
	assert_int_equal(kernel_release_parse("6.2.0-39-generic", "#40-Ubuntu SMP",
					      "Ubuntu 6.2.0-39.40-generic 6.2.16"),
			 6002016);
	assert_int_equal(kernel_release_parse("6.1.25-37.47.amzn2023.x86_64", "#1 SMP", NULL),
			 6001025);
	assert_int_equal(kernel_release_parse("7.0-rc1", "#1 SMP", NULL), 7000000);
}

static void only_kernels_without_the_usercopy_fix_are_avoided(UNUSED void **state)
{
	const long freezing[] = { 5019000, 6000019, 6001035, 6002016, 6003009 };
	const long safe[] = { 5018019, 6001036, 6001195, 6003010, 6004000, 7000000 };

	for (size_t i = 0; i < ARRAY_SIZE(freezing); i++)
		assert_true(kernel_user_reads_freeze(freezing[i]));
	for (size_t i = 0; i < ARRAY_SIZE(safe); i++)
		assert_false(kernel_user_reads_freeze(safe[i]));
}

static void stacks_of_every_depth_read_back_and_share_their_roots(UNUSED void **state)
{
	__u64 frames[MAX_USER_FRAMES], read[MAX_USER_FRAMES];
	struct stack_set set = {};

	for (size_t i = 0; i < MAX_USER_FRAMES; i++)
		frames[i] = 1000 + i;
	for (size_t depth = 0; depth <= MAX_USER_FRAMES; depth++) {
		const __u64 *innermost = frames + MAX_USER_FRAMES - depth;

		assert_int_equal(stack_set_read(&set, stack_set_add(&set, innermost, depth), read),
				 depth);
		assert_memory_equal(read, innermost, depth * sizeof(*read));
	}
	/* Each stack is the last with one more call, which costs one more chunk. */
	assert_int_equal(arrlen(set.chunks), MAX_USER_FRAMES);
	stack_set_deinit(&set);
}

static void a_stack_is_fetched_whole_or_reported_missing(UNUSED void **state)
{
	__u64 frames[40], read[MAX_USER_FRAMES];
	struct stack_set from = {}, into = {};

	for (size_t i = 0; i < ARRAY_SIZE(frames); i++)
		frames[i] = i + 1;

	__u64 id = stack_set_add(&from, frames, ARRAY_SIZE(frames));

	assert_false(stack_set_fetch(&into, &from, id + 1));
	assert_true(stack_set_fetch(&into, &from, id));
	assert_int_equal(stack_set_read(&into, id, read), ARRAY_SIZE(frames));
	assert_memory_equal(read, frames, sizeof(frames));
	stack_set_deinit(&from);
	stack_set_deinit(&into);
}

static void only_equal_pages_are_shared_and_each_outlives_its_slot(UNUSED void **state)
{
	const __u64 address = 0x7ffc00001000;
	const __u8 zeros[STACK_PAGE_SIZE] = {},
		   changed[STACK_PAGE_SIZE] = { [STACK_PAGE_SIZE - 1] = 1 };
	struct recent_pages recent = {};
	bool is_new;
	struct stack_page *first = recent_pages_share(&recent, address, zeros, &is_new);

	assert_true(is_new);
	assert_ptr_equal(recent_pages_share(&recent, address, zeros, &is_new), first);
	assert_false(is_new);
	stack_page_release(first);

	struct stack_page *second = recent_pages_share(&recent, address, changed, &is_new);

	assert_true(is_new);
	for (__u64 other = 0; other < 8 * RECENT_PAGES; other++) {
		stack_page_release(
			recent_pages_share(&recent, other * STACK_PAGE_SIZE, changed, &is_new));
		assert_true(is_new);
	}
	recent_pages_deinit(&recent);
	assert_memory_equal(first->bytes, zeros, STACK_PAGE_SIZE);
	assert_memory_equal(second->bytes, changed, STACK_PAGE_SIZE);
	stack_page_release(first);
	stack_page_release(second);
}

static void prev_state_is_told_by_the_arguments_of_the_tracepoint(UNUSED void **state)
{
	for (int arguments = 3; arguments <= 4; arguments++) {
		struct btf *types = btf__new_empty();
		int word = btf__add_int(types, "long", sizeof(long), 0);
		int probe = btf__add_func_proto(types, 0);

		/* The first is the probe's own. */
		for (int i = 0; i <= arguments; i++)
			btf__add_func_param(types, NULL, word);
		assert_false(kernel_passes_prev_state(types));
		btf__add_typedef(types, "btf_trace_sched_switch", btf__add_ptr(types, probe));
		assert_int_equal(kernel_passes_prev_state(types), arguments == 4);
		btf__free(types);
	}
}

/* Among them is a type of each length, so that a wrong one would hide the struct at the end. */
static struct btf *make_kernel_types(void)
{
	struct btf *types = btf__new_empty();
	int word = btf__add_int(types, "long", 8, 0);
	int other = btf__add_union(types, "other", 8);

	btf__add_field(types, "word", word, 0, 0);

	int call = btf__add_func_proto(types, word);

	btf__add_func_param(types, "argument", other);
	btf__add_decl_tag(types, "tag", btf__add_func(types, "call", BTF_FUNC_GLOBAL, call), -1);

	int variable = btf__add_var(types, "variable", BTF_VAR_STATIC, word);

	btf__add_datasec(types, ".data", 8);
	btf__add_datasec_var_info(types, variable, 0, 8);
	btf__add_enum(types, "narrow", 4);
	btf__add_enum_value(types, "NARROW", 1);

	int wide = btf__add_enum64(types, "wide", 8, false);

	btf__add_enum64_value(types, "WIDE", 1ULL << 40);

	int pointer = btf__add_ptr(types, other), array = btf__add_array(types, word, wide, 3);

	btf__add_struct(types, "task", 32);
	btf__add_field(types, "next", pointer, 0, 0);
	btf__add_field(types, "states", array, 64, 0);
	return types;
}

static void the_programs_types_are_selected_with_what_they_contain(UNUSED void **state)
{
	struct btf *kernel = make_kernel_types(), *program = btf__new_empty();
	uint32_t size;
	const uint8_t *raw = btf__raw_data(kernel, &size);

	btf__add_struct(program, "task___6_1", 0);
	assert_null(kernel_types_select((struct cursor){ raw, size - 1 }, program));

	AUTO_ARRFREE uint8_t *selected = kernel_types_select((struct cursor){ raw, size }, program);
	struct btf *few = btf__new(selected, arrlenu(selected));

	/* void, task, the pointer, the array, wide and long. */
	assert_int_equal(btf__type_cnt(few), 6);

	const struct btf_member *states =
		btf_members(btf__type_by_id(few, btf__find_by_name(few, "task"))) + 1;
	const struct btf_array *array = btf_array(btf__type_by_id(few, states->type));
	const struct btf_enum64 *value = btf_enum64(btf__type_by_id(few, array->type));

	assert_string_equal(btf__name_by_offset(few, states->name_off), "states");
	assert_int_equal(states->offset, 64);
	assert_int_equal(btf__resolve_size(few, states->type), 24);
	assert_string_equal(btf__name_by_offset(few, value->name_off), "WIDE");
	assert_int_equal(btf_enum64_value(value), 1ULL << 40);
	btf__free(few);
	btf__free(program);
	btf__free(kernel);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(distributions_give_their_upstream_release),
		cmocka_unit_test(only_kernels_without_the_usercopy_fix_are_avoided),
		cmocka_unit_test(prev_state_is_told_by_the_arguments_of_the_tracepoint),
		cmocka_unit_test(the_programs_types_are_selected_with_what_they_contain),
		cmocka_unit_test(stacks_of_every_depth_read_back_and_share_their_roots),
		cmocka_unit_test(a_stack_is_fetched_whole_or_reported_missing),
		cmocka_unit_test(only_equal_pages_are_shared_and_each_outlives_its_slot),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
