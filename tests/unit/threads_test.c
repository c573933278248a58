/* Work that is shared among threads has the same result as on one. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/clock.h"
#include "base/containers.h"
#include "base/slices.h"
#include "profile/facts.h"
#include "record/count_samples.h"
#include "record/window.h"

#define MOST_ITEMS 11111
#define START_NS (1800000000 * NS_PER_SECOND)
#define BATCHES 2
/* Enough for every buffer to be used again. Each batch repeats half of the last one's. */
#define COUNTS 10000
#define DISTINCT (COUNTS * (BATCHES + 1) / 2)
#define KERNEL_DEPTH_LIMIT 3
#define KERNEL_START 0xffffffff81000000
#define UNNAMED_OFFSET 7
#define INLINING_OFFSET 9

struct squares {
	uint64_t buffers[SLICE_BUFFERS][3];
	uint64_t *results;
};

static void square(void *context, struct slice slice)
{
	struct squares *squares = context;

	for (size_t i = slice.first; i < slice.end; i++)
		squares->buffers[slice.buffer][i - slice.first] = i * i;
}

static void collect(void *context, struct slice slice)
{
	struct squares *squares = context;

	for (size_t i = 0; i < slice.end - slice.first; i++)
		arrput(squares->results, squares->buffers[slice.buffer][i]);
}

static void slices_are_finished_in_order(UNUSED void **state)
{
	for (size_t threads = 1; threads <= 4; threads++) {
		for (size_t items = 0; items <= MOST_ITEMS; items = 10 * items + 1) {
			struct squares squares = {};

			slices_run(&(struct sliced_work){ items, 3, square, collect, &squares },
				   threads);
			assert_int_equal(arrlen(squares.results), items);
			for (size_t i = 0; i < items; i++)
				assert_int_equal(squares.results[i], i * i);
			arrfree(squares.results);
		}
	}
}

/* Stack @n has its own number innermost, and shares the rest with others. Root first. */
static size_t user_offsets(size_t n, uint32_t *offsets)
{
	size_t depth = n % 101 ? 1 + n % 40 : 0;

	for (size_t i = 0; i < depth; i++)
		offsets[i] = i + 1 < depth ? 1 + n % 13 + 20 * i : 1000 + n;
	return depth;
}

static size_t kernel_depth(size_t n)
{
	return n % 7 <= KERNEL_DEPTH_LIMIT ? n % 7 : 0;
}

static bool is_too_deep(size_t n)
{
	return n % 11 == 0;
}

static bool is_late(size_t n)
{
	return n % 17 == 0;
}

static void add_count(struct drain *drain, size_t n)
{
	struct count count = { .samples = 1, .weight = n + 1 };
	uint32_t offsets[64];
	__u64 frames[64];
	size_t depth = user_offsets(n, offsets);

	count.key = (struct count_key){ .tid = n + 1,
					.ending = is_too_deep(n) ? WALK_TOO_DEEP : WALK_WHOLE,
					.state = n % 19 ? STATE_RUNNING : STATE_SLEEPING,
					.runtime_is_late = is_late(n) };
	for (size_t i = 0; i < depth; i++)
		frames[depth - 1 - i] =
			(__u64)FRAME_FILE << FRAME_TAG_SHIFT | 1ULL << 32 | offsets[i];
	count.key.user_stack = stack_set_add(&drain->stacks, frames, depth);
	/* All but the innermost are return addresses. */
	for (size_t i = 0; i < kernel_depth(n); i++)
		frames[i] = KERNEL_START + i + (i > 0);
	count.key.kernel_stack = stack_set_add(&drain->stacks, frames, kernel_depth(n));
	arrput(drain->times, ((struct count_time){ START_NS + n * NS_PER_MILLISECOND, n + 1,
						   arrlenu(drain->counts), 1 }));
	arrput(drain->counts, count);
}

/* In the worker's place. A frame keeps the lower half of its address. */
static void resolve(struct frame_names *names)
{
	array_for_each(wanted, names->chains.wanted) {
		uint32_t offset = *wanted;
		bool is_named = offset != UNNAMED_OFFSET;
		struct frame frame = { offset, .name = profile_add_string(
						       names->profile,
						       is_named ? "f" : FRAME_NAME_UNKNOWN) };

		frame_chains_extend(&names->chains, *wanted,
				    profile_add_frame(names->profile, &frame), is_named);
		frame.inlined = true;
		if (offset == INLINING_OFFSET)
			frame_chains_extend(&names->chains, *wanted,
					    profile_add_frame(names->profile, &frame), true);
	}
	arrclear(names->chains.wanted);
}

static struct profile *symbolize(size_t threads)
{
	const struct record_options options = {
		.events = { { .name = "cpu-clock", .type = PERF_TYPE_SOFTWARE } },
		.event_count = 1,
	};
	struct sources *sources = sources_create(NULL, 0, 1, NULL);
	struct sample_context context = {
		.options = &options,
		.runtime_finder = runtime_finder_create(NULL),
		.kernel_depth_limit = KERNEL_DEPTH_LIMIT,
		.names = { window_create(&options), sources },
		.jit_stacks = { sources },
		.labels = { &options, &context.names },
	};

	for (size_t i = 0; i < BATCHES; i++) {
		struct batch batch = { .window_start_ns = START_NS,
				       .window_duration_ns = 60 * NS_PER_SECOND };

		for (size_t n = 0; n < COUNTS; n++)
			add_count(&batch.drain, i * COUNTS / 2 + n);

		struct named_chunks chunks =
			count_frames_want(&batch.drain, &context.names, threads);

		resolve(&context.names);
		named_chunks_complete(&chunks, &batch.drain, &context.names);
		count_samples_add(&context, &batch, &chunks, threads);
		named_chunks_deinit(&chunks);
		drain_deinit(&batch.drain);
	}
	count_labels_deinit(&context.labels);
	lock_names_deinit(&context.locks);
	frame_names_deinit(&context.names);
	runtime_finder_destroy(context.runtime_finder);
	sources_destroy(sources);
	return context.names.profile;
}

/* A reserved frame has the address 0. */
static uint32_t *expected_addresses(size_t n)
{
	uint32_t offsets[64], *addresses = NULL;
	size_t depth = user_offsets(n, offsets);

	if (is_too_deep(n) || kernel_depth(n) == KERNEL_DEPTH_LIMIT || !(depth + kernel_depth(n)))
		arrput(addresses, 0);
	for (size_t i = 0; i < depth; i++) {
		arrput(addresses, offsets[i]);
		if (offsets[i] == INLINING_OFFSET)
			arrput(addresses, offsets[i]);
	}
	for (size_t i = kernel_depth(n); i--;)
		arrput(addresses, (uint32_t)(KERNEL_START + i));
	return addresses;
}

static void check_rows(const struct profile *profile)
{
	size_t too_deep = 0, late = 0;

	assert_int_equal(profile->samples.count, DISTINCT);
	for (size_t n = 0; n < DISTINCT; n++) {
		const struct sample *row = profile_sample(profile, n);
		struct stack stack = profile_stack(profile, row->stack);
		AUTO_ARRFREE uint32_t *addresses = expected_addresses(n);
		size_t samples = n < COUNTS / 2 || n >= DISTINCT - COUNTS / 2 ? 1 : 2;

		assert_int_equal(profile_find_label(profile, row->labels, LABEL_TID)->number,
				 n + 1);
		assert_int_equal(profile_sample_values(profile, n)[COLUMN_SAMPLES], samples);
		assert_int_equal(profile_sample_values(profile, n)[COLUMN_WEIGHT],
				 samples * (n + 1));
		assert_int_equal(stack.depth, arrlen(addresses));
		for (size_t i = 0; i < stack.depth; i++)
			assert_int_equal(profile_frame(profile, stack.frames[i])->address,
					 addresses[i]);
		too_deep += samples * (kernel_depth(n) == KERNEL_DEPTH_LIMIT);
		late += samples * is_late(n);
	}
	assert_int_equal(profile_count(profile, COUNT_TRUNCATED CAUSE_KERNEL_TOO_DEEP), too_deep);
	assert_int_equal(profile_count(profile, COUNT_INCOMPLETE CAUSE_RUNTIME_LATE), late);
	assert_int_equal(arrlen(profile->timeline.events), BATCHES * COUNTS);
	array_for_each(event, profile->timeline.events)
		assert_int_equal(event->start_ms, START_NS / NS_PER_MILLISECOND + event->sample);
}

static void assert_same_keys(const struct interner *a, const struct interner *b)
{
	assert_int_equal(a->count, b->count);
	for (uint32_t id = 0; id < a->count; id++) {
		assert_int_equal(interner_key_size(a, id), interner_key_size(b, id));
		assert_memory_equal(interner_key(a, id), interner_key(b, id),
				    interner_key_size(a, id));
	}
}

static void a_profile_is_the_same_on_any_number_of_threads(UNUSED void **state)
{
	AUTO_PROFILE struct profile *alone = symbolize(1);

	check_rows(alone);
	for (size_t threads = 2; threads <= 4; threads += 2) {
		AUTO_PROFILE struct profile *shared = symbolize(threads);

		check_rows(shared);
		assert_same_keys(&alone->strings, &shared->strings);
		assert_same_keys(&alone->frames, &shared->frames);
		assert_same_keys(&alone->stacks, &shared->stacks);
		assert_same_keys(&alone->label_sets, &shared->label_sets);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(slices_are_finished_in_order),
		cmocka_unit_test(a_profile_is_the_same_on_any_number_of_threads),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
