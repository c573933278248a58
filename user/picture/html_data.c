#include "picture/html_data.h"

#include <json.h>
#include <string.h>

#include "picture/html_time.h"
#include "picture/html_values.h"
#include "view/summary_text.h"
#include "view/wording.h"

struct encoder {
	const struct picture *picture;
	/* Gives functions their numbers. The two sides of a comparison share one by name. */
	struct interner numbers;
	json_object *functions, *label_sets, *sides, *summary, *time;
	unsigned char *samples;
	uint64_t frame_count;
};

struct side {
	const struct selection *selection;
	const display_name_id *display_names;
	/* By display name, a waiter's and a waker's; 0 until it is first met. */
	uint32_t (*numbers_plus_one)[2];
	/* By sample, its place among the page's. */
	uint32_t *sample_numbers;
	size_t first_label_set;
};

static json_object *new_function(const struct encoder *encoder, const struct side *side,
				 const struct display_name *display_name, bool of_waker)
{
	enum category category =
		of_waker ? picture_waker_category(display_name) : picture_category(display_name);
	AUTO_FREE char *name = wording_name(display_name, encoder->picture->options.full_names);
	AUTO_FREE char *full_name = wording_name(display_name, true);
	const struct profile *profile = side->selection->profile;
	const struct frame *frame = profile_frame(profile, display_name->frame);
	AUTO_FREE char *bare_name = frame_function_name(profile, frame);
	const bool *row_frames = side->selection->row_frames;
	json_object *function = json_object_new_object();

	json_set(function, "name", json_object_new_string(name));
	if (strcmp(name, full_name) != 0)
		json_set(function, "fullName", json_object_new_string(full_name));
	if (strcmp(bare_name, full_name) != 0)
		json_set(function, "bareName", html_new_text(bare_name));
	if (frame_is_script(profile, frame))
		json_set(function, "isScript", json_object_new_boolean(true));
	json_set(function, "dso", html_new_text(display_name->dso));
	json_set_number(function, "category", category);
	json_set_number(function, "colour", picture_function_colour(display_name, category));
	if (of_waker)
		json_set(function, "ofWaker", json_object_new_boolean(true));
	if (row_frames && !row_frames[display_name->frame])
		json_set(function, "unlisted", json_object_new_boolean(true));
	return function;
}

/* A function has a second number for where it is a waker's, so that no figure mixes the two. */
static uint32_t function_number(struct encoder *encoder, struct side *side, frame_id frame,
				bool of_waker)
{
	display_name_id id = side->display_names[frame];
	uint32_t *number_plus_one = &side->numbers_plus_one[id][of_waker];

	if (*number_plus_one)
		return *number_plus_one - 1;

	const struct display_name *display_name = name_table_get(side->selection->name_table, id);
	AUTO_FREE char *key = encoder->picture->sides.before ?
				      xasprintf("%d%s", of_waker, display_name->text) :
				      xasprintf("%d%u", of_waker, id);
	uint32_t number = interner_add(&encoder->numbers, key, strlen(key));

	if (number == json_object_array_length(encoder->functions))
		json_append(encoder->functions,
			    new_function(encoder, side, display_name, of_waker));
	*number_plus_one = number + 1;
	return number;
}

static size_t shared_depth(const struct side *side, struct stack a, struct stack b)
{
	size_t depth = 0;

	while (depth < MIN(a.depth, b.depth) &&
	       side->display_names[a.frames[depth]] == side->display_names[b.frames[depth]])
		depth++;
	return depth;
}

/* Brings stacks with a common root together. */
static int compare_stacks(const void *left, const void *right, void *context)
{
	const struct side *side = context;
	struct stack a = selection_stack_with_waker(side->selection, *(const uint32_t *)left);
	struct stack b = selection_stack_with_waker(side->selection, *(const uint32_t *)right);
	size_t depth = shared_depth(side, a, b);

	if (depth == MIN(a.depth, b.depth))
		return (a.depth > b.depth) - (a.depth < b.depth);
	return side->display_names[a.frames[depth]] < side->display_names[b.frames[depth]] ? -1 : 1;
}

/* Returns how many there are. */
static size_t put_samples(struct encoder *encoder, struct side *side)
{
	const struct selection *selection = side->selection;
	AUTO_ARRFREE uint32_t *samples = NULL;
	struct stack previous = {};

	for (uint32_t sample = 0; sample < selection->profile->samples.count; sample++) {
		if (selection_tally(selection, sample).weight)
			arrput(samples, sample);
	}
	if (samples)
		qsort_r(samples, arrlenu(samples), sizeof(*samples), compare_stacks, side);
	array_for_each(sample, samples) {
		struct stack stack = selection_stack_with_waker(selection, *sample);
		size_t waiter_depth = selection_stack(selection, *sample).depth;
		struct tally tally = selection_tally(selection, *sample);
		size_t shared = shared_depth(side, previous, stack);

		html_put_number(&encoder->samples, shared);
		html_put_number(&encoder->samples, stack.depth - shared);
		for (size_t i = shared; i < stack.depth; i++)
			html_put_number(
				&encoder->samples,
				function_number(encoder, side, stack.frames[i], i >= waiter_depth));
		html_put_number(&encoder->samples,
				side->first_label_set +
					profile_sample(selection->profile, *sample)->labels);
		html_put_number(&encoder->samples, tally.weight);
		html_put_number(&encoder->samples, tally.count);
		if (encoder->picture->sides.before)
			html_put_number(&encoder->samples,
					(uint64_t)MIN(tally.thinning_variance, 0x1p63));
		encoder->frame_count += stack.depth;
		side->sample_numbers[*sample] = sample - samples;
		previous = stack;
	}
	return arrlenu(samples);
}

static json_object *new_label_set(const struct selection *selection, label_set_id set)
{
	static const char *const keys[] = { LABEL_COMM,	     LABEL_PID,	     LABEL_TID,
					    LABEL_CONTAINER, LABEL_POD,	     LABEL_CGROUP,
					    LABEL_STATE,     LABEL_LOCK,     LABEL_WAKER,
					    LABEL_WAKER_PID, LABEL_WAKER_TID };
	json_object *labels = json_object_new_object();

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		if (!profile_find_label(selection->profile, set, keys[i]))
			continue;

		display_name_id value = name_table_add_label(selection->name_table, set, keys[i]);

		json_set(labels, keys[i],
			 html_new_text(name_table_get(selection->name_table, value)->text));
	}
	return labels;
}

static void add_summary(struct encoder *encoder, struct side *side)
{
	AUTO_SUMMARY struct summary *summary = summary_create(side->selection);
	AUTO_LISTING struct listing listing = {};

	summary_text_fill(&listing, summary, NULL);
	array_for_each(line, listing.lines) {
		json_object *object = json_object_new_object();

		json_set(object, "text", json_object_new_string(line->text));
		json_set(object, "style",
			 json_object_new_string(line->colour == COLOUR_BOLD ? "heading" :
						line->colour == COLOUR_DIM  ? "note" :
									      ""));
		if (line->function)
			json_set_number(
				object, "function",
				function_number(encoder, side, line->function->frame, false));
		json_append(encoder->summary, object);
	}
}

static void add_side(struct encoder *encoder, const struct selection *selection)
{
	const display_name_id *display_names =
		name_table_of_frames(selection->name_table, GRANULARITY_FUNCTION);
	AUTO_FREE uint32_t(*numbers)[2] =
		xcalloc(name_table_size(selection->name_table), sizeof(*numbers));
	AUTO_FREE uint32_t *sample_numbers =
		xcalloc(selection->profile->samples.count + 1, sizeof(uint32_t));
	struct side side = { selection, display_names, numbers, sample_numbers,
			     json_object_array_length(encoder->label_sets) };
	json_object *object = json_object_new_object();

	json_set_number(object, "samples", (int64_t)put_samples(encoder, &side));
	json_set_number(object, "weight", selection->total.weight);
	json_set_number(object, "count", selection->total.count);
	json_set(object, "thinningVariance",
		 json_object_new_double(selection->total.thinning_variance));
	json_append(encoder->sides, object);
	if (!encoder->picture->sides.before && selection->kept.weight) {
		add_summary(encoder, &side);
		encoder->time = html_time_encode(selection, sample_numbers, &encoder->samples);
	}
	for (label_set_id set = 0; set < selection->profile->label_sets.count; set++)
		json_append(encoder->label_sets, new_label_set(selection, set));
}

static json_object *new_palette(void)
{
	json_object *palette = json_object_new_array();

	for (enum category category = 0; category < CATEGORY_COUNT; category++) {
		json_object *entry = json_object_new_object();

		json_set(entry, "name",
			 json_object_new_string(picture_palette_entry(category)->name));
		json_set_number(entry, "colour", picture_palette_entry(category)->colour);
		json_append(palette, entry);
	}
	return palette;
}

static json_object *new_header(const struct encoder *encoder)
{
	const struct picture *picture = encoder->picture;
	AUTO_FREE char *title = picture_title(picture);
	AUTO_FREE char *caption = picture_caption(picture);
	json_object *header = json_object_new_object();

	json_set(header, "title", json_object_new_string(title));
	json_set(header, "caption", json_object_new_string(caption));
	json_set(header, "summary", encoder->summary);
	json_set(header, "unit", html_new_text(picture->sides.after->unit));
	json_set(header, "inverted", json_object_new_boolean(picture->options.inverted));
	json_set(header, "absolute", json_object_new_boolean(picture->sides.absolute));
	json_set(header, "percentLimit", json_object_new_double(picture->options.percent_limit));
	json_set_number(header, "noiseStandardErrors", NOISE_STANDARD_ERRORS);
	json_set_number(header, "frames", (int64_t)encoder->frame_count);
	json_set(header, "palette", new_palette());
	json_set(header, "sides", encoder->sides);
	json_set(header, "labelSets", encoder->label_sets);
	json_set(header, "functions", encoder->functions);
	if (encoder->time)
		json_set(header, "time", encoder->time);
	return header;
}

unsigned char *html_data_encode(const struct picture *picture)
{
	struct encoder encoder = { picture, .functions = json_object_new_array(),
				   .label_sets = json_object_new_array(),
				   .sides = json_object_new_array(),
				   .summary = json_object_new_array() };

	if (picture->sides.before)
		add_side(&encoder, picture->sides.before);
	add_side(&encoder, picture->sides.after);

	json_object *header = new_header(&encoder);
	size_t length;
	const char *text =
		json_object_to_json_string_length(header, JSON_C_TO_STRING_PLAIN, &length);

	if (!text)
		out_of_memory();
	arrinsn(encoder.samples, 0, length + 1);
	memcpy(encoder.samples, text, length);
	encoder.samples[length] = '\n';
	json_object_put(header);
	interner_deinit(&encoder.numbers);
	return encoder.samples;
}
