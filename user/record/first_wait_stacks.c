#include "record/first_wait_stacks.h"

#include <string.h>

#include "base/containers.h"
#include "profile/labels.h"
#include "profile/merge.h"
#include "profile/wakers.h"

#define SWITCHING_FUNCTION "__schedule"
/* As in mutex_lock, __mutex_lock_slowpath, __mutex_lock, schedule_preempt_disabled, ... */
#define MOST_MISSING_FRAMES 8

struct ending {
	struct stack frames;
	int64_t weight;
};

struct completion {
	const struct profile *profile;
	/* The state and the kernel's functions of each stack that is cut, and by its id an ending.
	 */
	struct interner places;
	struct ending *endings;
	string_id *key;
};

static bool in_kernel(const struct profile *profile, frame_id id)
{
	return mapping_is_kernel(frame_mapping_path(profile, profile_frame(profile, id)));
}

static bool is_called(const struct profile *profile, frame_id id, const char *name)
{
	return !strcmp(profile_string(profile, profile_frame(profile, id)->name), name);
}

static struct stack waiter_of(const struct profile *profile, const struct sample *sample)
{
	return stack_of_waiter(profile, profile_stack(profile, sample->stack),
			       profile_woken_by(profile));
}

/*
 * Leaves in @completion->key the state and the names of the kernel's frames. Returns false for a
 * sample that is no wait, or has no named kernel frames.
 */
static bool read_place(struct completion *completion, const struct sample *sample)
{
	const struct profile *profile = completion->profile;
	enum sample_state state = label_state(profile, sample->labels, SAMPLE_RUNNING);
	struct stack stack = waiter_of(profile, sample);
	size_t start = stack.depth;

	if (state == SAMPLE_RUNNING)
		return false;
	while (start && in_kernel(profile, stack.frames[start - 1]))
		start--;
	arrclear(completion->key);
	arrput(completion->key, state);
	for (size_t i = start; i < stack.depth; i++)
		arrput(completion->key, profile_frame(profile, stack.frames[i])->name);
	return start < stack.depth &&
	       !is_called(profile, stack.frames[stack.depth - 1], FRAME_NAME_KERNEL);
}

static bool is_cut(const struct completion *completion)
{
	array_for_each(name, completion->key) {
		if (!strcmp(profile_string(completion->profile, *name), SWITCHING_FUNCTION))
			return false;
	}
	return true;
}

/* That of the place in @completion->key without its last @missing frames, or NULL. */
static struct ending *find_ending(const struct completion *completion, size_t missing)
{
	uint32_t id = interner_find(&completion->places, completion->key,
				    (arrlenu(completion->key) - missing) * sizeof(string_id));

	return id == INTERNER_MISSING ? NULL : &completion->endings[id];
}

static void offer_endings(struct completion *completion, uint32_t index)
{
	const struct profile *profile = completion->profile;
	const struct sample *sample = profile_sample(profile, index);
	struct stack stack = waiter_of(profile, sample);
	int64_t weight = profile_sample_values(profile, index)[profile->default_type];

	if (!read_place(completion, sample) || is_cut(completion))
		return;
	for (size_t missing = 1;
	     missing <= MOST_MISSING_FRAMES && missing < arrlenu(completion->key); missing++) {
		struct ending *ending = find_ending(completion, missing);

		if (ending && weight > ending->weight)
			*ending =
				(struct ending){ { stack.frames + stack.depth - missing, missing },
						 weight };
	}
}

static frame_id add_switching_frame(struct profile *profile)
{
	struct frame frame = { .mapping = profile_add_mapping(profile, MAPPING_KERNEL, "") };

	frame.name = profile_add_string(profile, SWITCHING_FUNCTION);
	return profile_add_frame(profile, &frame);
}

static void copy_frames(struct profile_copier *copier, struct stack stack, frame_id **frames)
{
	for (size_t i = 0; i < stack.depth; i++)
		arrput(*frames, profile_copy_frame(copier, stack.frames[i]));
}

static struct profile *completed_copy(struct completion *completion)
{
	const struct profile *profile = completion->profile;
	struct profile *copy = profile_create();
	CLEANUP(profile_copier_deinit) struct profile_copier copier = { copy, profile };
	AUTO_ARRFREE frame_id *frames = NULL;

	profile_copy_header(copy, profile);
	for (uint32_t index = 0; index < profile->samples.count; index++) {
		const struct sample *sample = profile_sample(profile, index);
		const struct ending *ending =
			read_place(completion, sample) ? find_ending(completion, 0) : NULL;
		struct stack whole = profile_stack(profile, sample->stack);
		struct stack waiter = waiter_of(profile, sample);

		arrclear(frames);
		copy_frames(&copier, waiter, &frames);
		if (ending && ending->frames.depth)
			copy_frames(&copier, ending->frames, &frames);
		else if (ending)
			arrput(frames, add_switching_frame(copy));
		copy_frames(
			&copier,
			(struct stack){ whole.frames + waiter.depth, whole.depth - waiter.depth },
			&frames);

		stack_id stack = profile_add_stack(copy, frames, arrlenu(frames));
		int64_t *sums = profile_copy_sample_as(&copier, index, stack);

		for (size_t column = 0; column < profile_type_count(profile); column++)
			sums[column] += profile_sample_values(profile, index)[column];
	}
	profile_copy_times(&copier);
	return copy;
}

struct profile *first_wait_stacks_complete(struct profile *profile)
{
	struct completion completion = { profile };

	for (uint32_t index = 0; index < profile->samples.count; index++) {
		if (read_place(&completion, profile_sample(profile, index)) && is_cut(&completion))
			interner_add(&completion.places, completion.key,
				     arrlenu(completion.key) * sizeof(string_id));
	}
	if (completion.places.count) {
		AUTO_PROFILE struct profile *original = profile;

		completion.endings = xcalloc(completion.places.count, sizeof(*completion.endings));
		for (uint32_t index = 0; index < original->samples.count; index++)
			offer_endings(&completion, index);
		profile = completed_copy(&completion);
	}
	interner_deinit(&completion.places);
	free(completion.endings);
	arrfree(completion.key);
	return profile;
}
