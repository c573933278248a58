#include "unwind/stack_copy.h"

#include <string.h>

#include "base/containers.h"
#include "bpf/weave.h"

void stack_copy_destroy(struct stack_copy *copy)
{
	if (!copy)
		return;
	array_for_each(page, copy->pages)
		stack_page_release(*page);
	arrfree(copy->pages);
	arrfree(copy->ranges);
	arrfree(copy->frames);
	free(copy->interpreted);
	free(copy);
}

static bool read_copy(void *memory, __u64 address, __u64 *value)
{
	const struct stack_copy *copy = memory;

	array_for_each(page, copy->pages) {
		__u64 offset = address - (*page)->address;

		if (offset <= STACK_PAGE_SIZE - sizeof(*value)) {
			memcpy(value, (*page)->bytes + offset, sizeof(*value));
			return true;
		}
	}
	return false;
}

static const struct code_range *find_range(const struct stack_copy *copy, __u64 address)
{
	array_for_each(range, copy->ranges) {
		if (range_holds(range, address))
			return range;
	}
	return NULL;
}

static enum walk_ending take_frame(struct stack_copy *copy, rule_finder *find_rule, void *context)
{
	__u64 address = unwind_address(&copy->state);
	const struct code_range *range = find_range(copy, address);
	struct unwind_rule rule = {};

	if (!range)
		return unwind_stray_ending(&copy->state);
	if (arrlen(copy->frames) >= MAX_USER_FRAMES)
		return WALK_TOO_DEEP;

	__u64 frame = range->first_frame + (address - range->start);

	if (frame_tag(frame) == FRAME_FILE && !frame_source(frame))
		return WALK_TOO_MANY_FILES;
	if (frame_tag(frame) == FRAME_FILE)
		rule = find_rule(context, frame_source(frame), frame);
	arrput(copy->frames, frame + unwind_naming_shift(&copy->state, &rule));
	return unwind_step(&copy->state, &rule, read_copy, copy);
}

static enum walk_ending add_interpreted(struct stack_copy *copy, enum walk_ending ending)
{
	AUTO_ARRFREE __u64 *natives = TAKE(copy->frames);
	struct weave weave = { arrlenu(natives), walk_may_be_short(&copy->state, ending) };

	arrsetlen(copy->frames, MAX_USER_FRAMES);
	while (weave_step(&weave, copy->interpreted, natives, copy->frames))
		;
	arrsetlen(copy->frames, weave.depth);
	return weave_ending(&weave, ending);
}

enum walk_ending stack_copy_finish(struct stack_copy *copy, rule_finder *find_rule, void *context)
{
	enum walk_ending ending;

	if (arrlen(copy->frames))
		(void)arrpop(copy->frames);
	do {
		ending = take_frame(copy, find_rule, context);
		if (copy->interpreted)
			copy->interpreted->marks[arrlen(copy->frames)] = stack_mark(&copy->state);
	} while (ending == WALK_GOES_ON);
	if (copy->interpreted)
		ending = add_interpreted(copy, ending);
	return ending == WALK_UNREADABLE ? WALK_COPY_TOO_SHORT : ending;
}
