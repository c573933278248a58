/* The BPF program's step from an inlined call to its function, on a made-up heap. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <string.h>

#include "base/memory.h"
#include "bpf/runtime/node_links.h"

/* Tagged pointers to two arrays, each of which has two words before its elements. */
#define CALLS 0x10001
#define LITERALS 0x20001
#define ELEMENT(array, index) ((array)-1 + 16 + 8 * (__u64)(index))
#define OUTER_FUNCTION 0x30001
#define IN_FIRST_CALL (1ULL << 31)

const volatile struct settings settings;
static __s32 literal_of_call;

/* What the headers declare, and this step does not call. */
#define NOT_CALLED(declaration) \
	declaration             \
	{                       \
		abort();        \
	}

NOT_CALLED(long bpf_probe_read_kernel(void *to, __u32 size, const void *from))
NOT_CALLED(void *replay_map_entry(const void *map, __u64 key, size_t size))
NOT_CALLED(VERIFIED_ONCE int vma_find(struct vma_cursor *cursor, __u64 address))
NOT_CALLED(VERIFIED_ONCE int maps_large_code_file(struct vma_cursor *vmas))
NOT_CALLED(VERIFIED_ONCE int locate_code(struct scratch *scratch, __u64 address))
NOT_CALLED(VERIFIED_ONCE int search_table(struct scratch *scratch, __u64 frame))
NOT_CALLED(VERIFIED_ONCE int process_source(struct scratch *scratch))
NOT_CALLED(VERIFIED_ONCE int describe_thread(struct scratch *scratch))

/* Each other word points to itself. */
long bpf_probe_read_user(void *to, __u32 size, const void *from)
{
	__u64 word = (__u64)from == ELEMENT(CALLS, 1) ? (__u32)literal_of_call : (__u64)from + 1;

	memcpy(to, &word, size);
	return 0;
}

static __u64 function_of(__s32 literal)
{
	AUTO_FREE struct scratch *scratch = xcalloc(1, sizeof(*scratch));
	struct node_cursor *cursor = NODE(scratch);

	literal_of_call = literal;
	cursor->position = IN_FIRST_CALL;
	cursor->outer_shared = OUTER_FUNCTION;
	/* Their places with a layout of zeroes. */
	cursor->deopt_words[NODE_ARRAY_ELEMENTS] = LITERALS;
	cursor->deopt_words[NODE_ARRAY_ELEMENTS + 2] = CALLS;
	return node_leave_call(scratch);
}

static void a_damaged_index_of_a_literal_does_not_overflow(UNUSED void **state)
{
	assert_int_equal(function_of(3), ELEMENT(LITERALS, 3) + 1);
	assert_int_equal(function_of(INT32_MAX), ELEMENT(LITERALS, INT32_MAX) + 1);
	assert_int_equal(function_of(INT32_MIN), OUTER_FUNCTION);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_damaged_index_of_a_literal_does_not_overflow),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
