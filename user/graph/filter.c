#include "graph/filter.h"

#include <string.h>

#include "base/containers.h"
#include "graph/display_name.h"
#include "graph/label_filter.h"
#include "graph/short_name.h"
#include "profile/merge.h"
#include "profile/wakers.h"

/* The filter's answers, by id in the profile. Those of frames are NULL where it does not ask. */
struct matches {
	bool *label_sets;
	bool *focus, *ignore, *from, *from_dso, *last, *visible, *rows;
};

bool filter_is_active(const struct filter *filter)
{
	for (size_t label = 0; label < LABEL_FILTER_COUNT; label++) {
		if (filter->labels[label])
			return true;
	}
	return filter->label_values || filter->no_inline || filter->no_inline_in || filter->focus ||
	       filter->ignore || filter->from || filter->from_function.text || filter->from_dsos ||
	       filter->ignore_callees || filter->max_stack || filter->dsos || filter->symbols ||
	       filter->hide || filter->show || filter->script_frames;
}

/* By frame id, what @test says of its name. Many frames share one, so each is asked once. */
static bool *test_names(const struct profile *profile, bool (*test)(const void *, const char *),
			const void *argument)
{
	AUTO_FREE frame_id *first_with_name = xcalloc(profile->strings.count, sizeof(frame_id));
	bool *results = xcalloc(profile->frames.count, sizeof(*results));

	for (frame_id id = 0; id < profile->frames.count; id++) {
		const struct frame *frame = profile_frame(profile, id);

		if (frame->name && first_with_name[frame->name]) {
			results[id] = results[first_with_name[frame->name]];
			continue;
		}

		AUTO_FREE char *name = frame_function_name(profile, frame);

		results[id] = test(argument, name);
		first_with_name[frame->name] = id;
	}
	return results;
}

static bool matches_pattern(const void *pattern, const char *name)
{
	return regexec(pattern, name, 0, NULL, 0) == 0;
}

bool *frames_matching(const struct profile *profile, const regex_t *pattern)
{
	return pattern ? test_names(profile, matches_pattern, pattern) : NULL;
}

/* By frame id, whether its name, its source file or its mapping matches. */
static bool *frames_matching_anywhere(const struct profile *profile, const regex_t *pattern)
{
	enum {
		UNTESTED,
		DIFFERS,
		MATCHES
	};
	AUTO_FREE uint8_t *paths = xcalloc(profile->strings.count, sizeof(*paths));
	bool *results = frames_matching(profile, pattern);

	for (frame_id id = 0; results && id < profile->frames.count; id++) {
		const struct frame *frame = profile_frame(profile, id);
		string_id own[] = { frame->file, profile_mapping(profile, frame->mapping)->path };

		for (string_id *path = own; path < own + ARRAY_SIZE(own); path++) {
			if (*path && paths[*path] == UNTESTED)
				paths[*path] =
					matches_pattern(pattern, profile_string(profile, *path)) ?
						MATCHES :
						DIFFERS;
			results[id] |= paths[*path] == MATCHES;
		}
	}
	return results;
}

static bool *visible_frames(const struct filter *filter, const struct profile *profile)
{
	if (!filter->hide && !filter->show && !filter->script_frames)
		return NULL;

	AUTO_FREE bool *hidden = frames_matching_anywhere(profile, filter->hide);
	AUTO_FREE bool *shown = frames_matching_anywhere(profile, filter->show);
	bool *results = xcalloc(profile->frames.count, sizeof(*results));

	for (frame_id id = 0; id < profile->frames.count; id++)
		results[id] = (!hidden || !hidden[id]) && (!shown || shown[id]) &&
			      (!filter->script_frames ||
			       frame_is_script(profile, profile_frame(profile, id)));
	return results;
}

/* People know libz.so or libz.so.1, and the file that is mapped is libz.so.1.2.13. */
static bool is_listed_less_its_version(char **list, const char *file)
{
	const char *ending = strstr(file, ".so.");

	array_for_each(name, ending ? list : NULL) {
		size_t length = strlen(*name);

		if (length >= ending - file + strlen(".so") && !strncmp(file, *name, length) &&
		    file[length] == '.')
			return true;
	}
	return false;
}

static bool *frames_in_dsos(const struct profile *profile, char **dsos)
{
	bool *results = dsos ? xcalloc(profile->frames.count, sizeof(*results)) : NULL;

	for (frame_id id = 0; dsos && id < profile->frames.count; id++) {
		const char *path = frame_mapping_path(profile, profile_frame(profile, id));

		results[id] = is_listed(dsos, *path ? basename(path) : FRAME_NAME_UNKNOWN) ||
			      is_listed(dsos, path) ||
			      is_listed_less_its_version(dsos, basename(path));
	}
	return results;
}

/* A name copied from a report may be the shortened one, or have the mark of an inlined call. */
static bool is_wanted_symbol(const void *filter, const char *name)
{
	char **symbols = ((const struct filter *)filter)->symbols;
	AUTO_FREE char *shortened = short_name(name);
	AUTO_FREE char *marked = xasprintf("%s (inlined)", shortened);

	return is_listed(symbols, name) || is_listed(symbols, shortened) ||
	       is_listed(symbols, marked);
}

bool *filter_row_frames(const struct filter *filter, const struct profile *profile,
			const struct function_names *names)
{
	AUTO_FREE bool *in_dsos = frames_in_dsos(profile, filter->dsos);

	if (!filter->symbols)
		return TAKE(in_dsos);

	bool *results = test_names(profile, is_wanted_symbol, filter);

	for (frame_id id = 0; id < profile->frames.count; id++) {
		if (!results[id] && names->texts[id])
			results[id] = is_wanted_symbol(filter, names->texts[id]);
		results[id] &= !in_dsos || in_dsos[id];
	}
	return results;
}

static bool equals(const void *wanted, const char *name)
{
	return !strcmp(wanted, name);
}

static bool *starting_frames(const struct filter *filter, const struct profile *profile,
			     const struct function_names *names)
{
	if (!filter->from_function.text)
		return frames_matching(profile, filter->from);

	bool *results = test_names(profile, equals, filter->from_function.text);

	for (frame_id id = 0; id < profile->frames.count; id++) {
		if (names->texts[id])
			results[id] = equals(filter->from_function.text, names->texts[id]);
		results[id] =
			results[id] &&
			equals(filter->from_function.dso,
			       basename(frame_mapping_path(profile, profile_frame(profile, id))));
	}
	return results;
}

static struct matches find_matches(const struct filter *filter, const struct profile *profile,
				   const struct function_names *names)
{
	struct matches matches = {
		.label_sets = xcalloc(profile->label_sets.count, sizeof(bool)),
		.focus = frames_matching(profile, filter->focus),
		.ignore = frames_matching(profile, filter->ignore),
		.from = starting_frames(filter, profile, names),
		.from_dso = frames_in_dsos(profile, filter->from_dsos),
		.last = frames_matching(profile, filter->ignore_callees),
		.visible = visible_frames(filter, profile),
		.rows = filter_row_frames(filter, profile, names),
	};

	for (label_set_id set = 0; set < profile->label_sets.count; set++)
		matches.label_sets[set] = filter_keeps_labels(filter, profile, set);
	return matches;
}

static void matches_deinit(struct matches *matches)
{
	free(matches->label_sets);
	free(matches->focus);
	free(matches->ignore);
	free(matches->from);
	free(matches->from_dso);
	free(matches->last);
	free(matches->visible);
	free(matches->rows);
}

/* @stack.depth where there is none. */
static size_t outermost_match(struct stack stack, const bool *matches)
{
	size_t position = 0;

	while (position < stack.depth && !matches[stack.frames[position]])
		position++;
	return position;
}

static bool has_match(struct stack stack, const bool *matches)
{
	return outermost_match(stack, matches) < stack.depth;
}

static struct stack without_outermost(struct stack stack, size_t count)
{
	return (struct stack){ stack.frames + count, stack.depth - count };
}

static struct stack physical_frames(const struct filter *filter, const struct profile *profile,
				    struct stack stack, frame_id **buffer)
{
	arrclear(*buffer);
	for (size_t i = 0; i < stack.depth; i++) {
		const struct frame *frame = profile_frame(profile, stack.frames[i]);

		if (!i || !frame->inlined ||
		    !(filter->no_inline || filter->no_inline_in[frame->mapping]))
			arrput(*buffer, stack.frames[i]);
	}
	return (struct stack){ *buffer, arrlenu(*buffer) };
}

static struct stack keep_frames(struct stack stack, const bool *kept, frame_id **buffer)
{
	arrclear(*buffer);
	for (size_t i = 0; i < stack.depth; i++) {
		if (kept[stack.frames[i]])
			arrput(*buffer, stack.frames[i]);
	}
	return (struct stack){ *buffer, arrlenu(*buffer) };
}

/* Empty for a stack that is dropped. */
static struct stack trim_stack(const struct matches *matches, struct stack stack)
{
	if ((matches->focus && !has_match(stack, matches->focus)) ||
	    (matches->ignore && has_match(stack, matches->ignore)))
		return (struct stack){};
	if (matches->from)
		stack = without_outermost(stack, outermost_match(stack, matches->from));
	if (matches->from_dso)
		stack = without_outermost(stack, outermost_match(stack, matches->from_dso));
	if (matches->last && has_match(stack, matches->last))
		stack.depth = outermost_match(stack, matches->last) + 1;
	return stack;
}

struct filtering {
	const struct filter *filter;
	struct matches matches;
	struct profile_copier copier;
	string_id woken_by;
	frame_id *physical, *visible, *copied;
};

/* @stack begins with FRAME_NAME_WOKEN_BY. A waker with no frame to show keeps its root. */
static void copy_waker(struct filtering *filtering, struct stack stack)
{
	const struct filter *filter = filtering->filter;
	struct stack waker = without_outermost(stack, 1);

	arrput(filtering->copied, profile_copy_frame(&filtering->copier, stack.frames[0]));
	if (filter->no_inline || filter->no_inline_in)
		waker = physical_frames(filter, filtering->copier.from, waker,
					&filtering->physical);
	if (filtering->matches.visible)
		waker = keep_frames(waker, filtering->matches.visible, &filtering->visible);
	if (!waker.depth)
		waker = (struct stack){ stack.frames + 1, stack.depth > 1 };
	for (size_t i = 0; i < waker.depth; i++)
		arrput(filtering->copied, profile_copy_frame(&filtering->copier, waker.frames[i]));
}

/* Leaves what is kept of @sample's stack in @filtering->copied. */
static bool copy_kept_frames(struct filtering *filtering, const struct sample *sample)
{
	const struct filter *filter = filtering->filter;
	const struct profile *profile = filtering->copier.from;
	struct stack whole = stack_or_unknown(profile_stack(profile, sample->stack));
	struct stack stack = stack_of_waiter(profile, whole, filtering->woken_by);
	struct stack rest = without_outermost(whole, stack.depth);

	if (filter->no_inline || filter->no_inline_in)
		stack = physical_frames(filter, profile, stack, &filtering->physical);
	stack = trim_stack(&filtering->matches, stack);
	if (filtering->matches.visible)
		stack = keep_frames(stack, filtering->matches.visible, &filtering->visible);
	if (!stack.depth)
		return false;

	bool cut = filter->max_stack && stack.depth > filter->max_stack;

	if (cut)
		stack = without_outermost(stack, stack.depth - filter->max_stack);
	if (filtering->matches.rows &&
	    !has_match(without_outermost(stack, filter->self_only ? stack.depth - 1 : 0),
		       filtering->matches.rows))
		return false;
	arrclear(filtering->copied);
	if (cut)
		arrput(filtering->copied,
		       profile_add_reserved_frame(filtering->copier.into, FRAME_NAME_TRUNCATED));
	for (size_t i = 0; sample->stack && i < stack.depth; i++)
		arrput(filtering->copied, profile_copy_frame(&filtering->copier, stack.frames[i]));
	if (rest.depth)
		copy_waker(filtering, rest);
	return true;
}

struct profile *filter_apply(const struct filter *filter, const struct profile *profile,
			     struct function_names *names)
{
	struct profile *kept = profile_create();
	struct filtering filtering = { filter,
				       find_matches(filter, profile, names),
				       { kept, profile },
				       profile_woken_by(profile) };

	profile_copy_header(kept, profile);
	for (uint32_t i = 0; i < profile->samples.count; i++) {
		const struct sample *sample = profile_sample(profile, i);

		if (!filtering.matches.label_sets[sample->labels] ||
		    !copy_kept_frames(&filtering, sample))
			continue;

		stack_id stack =
			profile_add_stack(kept, filtering.copied, arrlenu(filtering.copied));
		int64_t *sums = profile_copy_sample_as(&filtering.copier, i, stack);
		const int64_t *values = profile_sample_values(profile, i);

		for (size_t column = 0; column < profile_type_count(profile); column++) {
			if (__builtin_add_overflow(sums[column], values[column], &sums[column]))
				sums[column] = values[column] < 0 ? INT64_MIN : INT64_MAX;
		}
	}
	profile_copy_times(&filtering.copier);
	function_names_renumber(names, filtering.copier.frames, profile->frames.count,
				kept->frames.count);
	arrfree(filtering.physical);
	arrfree(filtering.visible);
	arrfree(filtering.copied);
	profile_copier_deinit(&filtering.copier);
	matches_deinit(&filtering.matches);
	return kept;
}
