/* Which function had an address at a time: a jitdump's loads, replayed. */
#include <search.h>

#include "base/containers.h"
#include "profile/profile.h"
#include "symbol/jit_records.h"
#include "symbol/range_map.h"

/* Of so many bytes around an address, a runtime patches at most a quarter. */
#define COMPARED_BYTES 64

/* Loads that overlap are equal. None in the tree do. */
static int compare_places(const void *left, const void *right)
{
	const struct load *a = left, *b = right;

	return (a->code.start >= b->code.end) - (a->code.end <= b->code.start);
}

static struct load *live_load(void *const *live, struct address_range code)
{
	struct load **found = tfind(&(struct load){ code }, live, compare_places);

	return found ? *found : NULL;
}

static void end_load(void **live, struct load *load, uint64_t time_ns)
{
	load->until_ns = time_ns;
	tdelete(load, live, compare_places);
}

/* No record says that code was freed. New code in any part of it ends all of it. */
static void begin_load(void **live, struct load *load)
{
	struct load *other;

	if (!load->function &&
	    (other = live_load(live,
			       (struct address_range){ load->moved_from, load->moved_from + 1 })) &&
	    other->code.start == load->moved_from) {
		load->function = other->function;
		end_load(live, other, load->since_ns);
	}
	for (; (other = live_load(live, load->code)); load->replaces_other = true)
		end_load(live, other, load->since_ns);
	tsearch(load, live, compare_places);
}

struct question {
	/* FOREVER where the time is not known. */
	uint64_t first_ns;
	size_t index;
	struct load *owner;
};

static int compare_questions(const void *left, const void *right)
{
	const struct question *a = left, *b = right;

	return (a->first_ns > b->first_ns) - (a->first_ns < b->first_ns);
}

static void keep(UNUSED void *load)
{
}

/* Replays the loads, and notes each address's owner as its first sample comes by. */
static void find_owners(struct jit_dump *dump, const uint64_t *addresses,
			struct question *questions, size_t count)
{
	size_t next = 0, load_count = arrlenu(dump->loads);
	void *live = NULL;

	qsort(questions, count, sizeof(*questions), compare_questions);
	for (struct question *question = questions; question < questions + count; question++) {
		uint64_t address = addresses[question->index];

		while (next < load_count && dump->loads[next].since_ns <= question->first_ns)
			begin_load(&live, &dump->loads[next++]);
		question->owner = live_load(&live, (struct address_range){ address, address + 1 });
	}
	while (next < load_count)
		begin_load(&live, &dump->loads[next++]);
	tdestroy(live, keep);
}

static bool is_answered(const struct question *question, uint64_t last_ns)
{
	const struct load *owner = question->owner;

	if (!owner || !owner->function || !owner->function->name)
		return false;
	return question->first_ns == FOREVER ? !owner->replaces_other : last_ns < owner->until_ns;
}

/* The record of the code that took @load's place may still be in the writer's buffer. */
static bool was_replaced_unseen(const struct jit_dump *dump, struct load *load, uint64_t address,
				uint64_t last_ns)
{
	struct cursor logged = load->function->code;
	size_t differences = 0;

	if (!dump->is_behind || !logged.left ||
	    (dump->has_our_clock && last_ns && last_ns < arrlast(dump->loads).since_ns))
		return false;
	if (!TAKE_LEAVING(load->was_read, true)) {
		load->current_code = xmalloc(logged.left);
		if (!dump->read_code(load->code.start, load->current_code, logged.left))
			free(TAKE(load->current_code));
	}

	size_t end = MIN(logged.left, address - load->code.start + COMPARED_BYTES / 2);
	size_t start = end - MIN(end, COMPARED_BYTES);

	for (size_t i = start; load->current_code && i < end; i++)
		differences += load->current_code[i] != logged.next[i];
	return differences > (end - start) / 4;
}

static void map_listed_code(const struct jit_dump *dump, struct range_map *listed)
{
	AUTO_ARRFREE struct valued_range *ranges = NULL;

	array_for_each(load, dump->loads)
		arrput(ranges, ((struct valued_range){ load->code.start, load->code.end }));
	range_map_init(listed, ranges, arrlenu(ranges));
}

void jit_dump_name(struct jit_dump *dump, const uint64_t *addresses,
		   const struct address_range *times, size_t count, struct source_frame *frames)
{
	AUTO_FREE struct question *questions = xcalloc(count + 1, sizeof(*questions));
	CLEANUP(range_map_deinit) struct range_map listed;

	map_listed_code(dump, &listed);
	for (size_t i = 0; i < count; i++)
		questions[i] = (struct question){
			dump->has_our_clock && times[i].start ? times[i].start : FOREVER, i
		};
	find_owners(dump, addresses, questions, count);
	for (const struct question *question = questions; question < questions + count;
	     question++) {
		size_t i = question->index;

		if (range_map_find(&listed, addresses[i]) == RANGE_MAP_NONE)
			frames[i] = (struct source_frame){};
		else if (is_answered(question, times[i].end) &&
			 !was_replaced_unseen(dump, question->owner, addresses[i], times[i].end))
			frames[i] = jit_dump_describe(dump, question->owner, addresses[i]);
		else
			frames[i] = (struct source_frame){ FRAME_NAME_UNKNOWN };
	}
}
