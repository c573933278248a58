#include "graph/annotation.h"

#include <string.h>

#include "base/containers.h"

#define NO_PARENT UINT32_MAX

/* The function's frame in one stack, with the calls that were inlined in it there. */
struct visit {
	uint32_t sample;
	struct stack frames;
	/* The sample fell in the last of them. */
	bool is_innermost;
	/* The function has another frame further in. */
	bool recurs;
};

struct line_key {
	uint32_t parent;
	display_name_id function;
	string_id file;
	uint32_t line;
};

/* Lines in the order in which they were met. Their ids are those of their keys. */
struct line_set {
	struct interner keys;
	struct annotated_line *lines;
};

/* An stb_ds array, by sample. */
static struct visit *find_visits(const struct annotation *annotation)
{
	const struct selection *selection = annotation->selection;
	const struct profile *profile = selection->profile;
	const display_name_id *display_names =
		name_table_of_frames(selection->name_table, GRANULARITY_FUNCTION);
	struct visit *visits = NULL;

	for (uint32_t sample = 0; sample < profile->samples.count; sample++) {
		struct stack stack = selection_stack(selection, sample);

		if (!selection_tally(selection, sample).weight)
			continue;
		for (size_t i = 0; i < stack.depth; i++) {
			size_t end = i + 1;

			if (display_names[stack.frames[i]] != annotation->function->id)
				continue;
			if (visits && arrlast(visits).sample == sample)
				arrlast(visits).recurs = true;
			while (end < stack.depth &&
			       profile_frame(profile, stack.frames[end])->inlined)
				end++;
			arrput(visits, ((struct visit){ sample,
							{ stack.frames + i, end - i },
							end == stack.depth }));
		}
	}
	return visits;
}

/* Once a sample, however it recurses. */
static void count(const struct annotation *annotation, struct annotated_tally *sum,
		  const struct visit *visit, bool is_self)
{
	uint32_t sample = visit->sample;
	struct tally tally = selection_tally(annotation->selection, sample);

	if (sum->last_sample_plus_one != sample + 1)
		tally_add(&sum->children, tally);
	sum->last_sample_plus_one = sample + 1;
	if (!visit->recurs)
		sum->heat += tally.weight;
	if (is_self)
		tally_add(&sum->self, tally);
}

struct source_place annotation_place(struct annotation *annotation, const char *path, uint32_t line)
{
	if (!*path)
		return (struct source_place){};
	array_for_each(file, annotation->files) {
		if (strcmp((*file)->path, path) == 0)
			return (struct source_place){ *file, line };
	}
	arrput(annotation->files, xcalloc(1, sizeof(struct source_file)));
	arrlast(annotation->files)->path = xstrdup(path);
	return (struct source_place){ arrlast(annotation->files), line };
}

static void count_lines(struct annotation *annotation, struct line_set *set,
			const struct visit *visit)
{
	const struct profile *profile = annotation->selection->profile;
	struct name_table *name_table = annotation->selection->name_table;
	const display_name_id *display_names =
		name_table_of_frames(name_table, GRANULARITY_FUNCTION);
	uint32_t id = NO_PARENT;

	for (size_t depth = 0; depth < visit->frames.depth; depth++) {
		const struct frame *frame = profile_frame(profile, visit->frames.frames[depth]);
		struct line_key key = { id, display_names[visit->frames.frames[depth]], frame->file,
					frame->line };

		id = interner_add(&set->keys, &key, sizeof(key));
		if (id == arrlenu(set->lines)) {
			const char *path = profile_string(profile, frame->file);
			struct annotated_line line = { annotation_place(annotation, path, key.line),
						       name_table_get(name_table, key.function),
						       depth };

			arrput(set->lines, line);
		}
		count(annotation, &set->lines[id].tally, visit,
		      visit->is_innermost && depth + 1 == visit->frames.depth);
	}
}

static uint32_t parent_of(const struct line_set *set, uint32_t id)
{
	return ((const struct line_key *)interner_key(&set->keys, id))->parent;
}

static const char *path_of(const struct annotated_line *line)
{
	return line->place.file ? line->place.file->path : "";
}

/* The order of a walk through the tree: that of their ancestors which are siblings. */
static int compare_lines(const void *left, const void *right, void *context)
{
	const struct line_set *set = context;
	uint32_t ours = *(const uint32_t *)left, theirs = *(const uint32_t *)right;
	int depths = (int)set->lines[ours].depth - (int)set->lines[theirs].depth;

	for (int more = depths; more > 0; more--)
		ours = parent_of(set, ours);
	for (int more = -depths; more > 0; more--)
		theirs = parent_of(set, theirs);
	if (ours == theirs)
		return depths;
	while (parent_of(set, ours) != parent_of(set, theirs)) {
		ours = parent_of(set, ours);
		theirs = parent_of(set, theirs);
	}

	const struct annotated_line *a = &set->lines[ours], *b = &set->lines[theirs];

	return display_name_compare(a->function, b->function)  ?:
		       strcmp(path_of(a), path_of(b))	       ?:
		       (int)a->place.line - (int)b->place.line ?:
		       ours < theirs			       ? -1 :
								 1;
}

static void list_lines(struct annotation *annotation, const struct visit *visits)
{
	struct line_set set = {};
	AUTO_ARRFREE uint32_t *order = NULL;

	array_for_each(visit, visits)
		count_lines(annotation, &set, visit);
	for (uint32_t id = 0; id < set.keys.count; id++)
		arrput(order, id);
	if (order)
		qsort_r(order, arrlenu(order), sizeof(*order), compare_lines, &set);
	array_for_each(id, order)
		arrput(annotation->lines, set.lines[*id]);
	arrfree(set.lines);
	interner_deinit(&set.keys);
}

static const struct frame *frame_of(const struct annotation *annotation, const struct visit *visit)
{
	return profile_frame(annotation->selection->profile, visit->frames.frames[0]);
}

static int compare_with_instruction(const void *key, const void *element)
{
	const struct annotated_instruction *instruction = element;
	uint64_t offset = *(const uint64_t *)key;

	return offset < instruction->offset ? -1 :
					      offset - instruction->offset >= instruction->size;
}

static void count_instructions(struct annotation *annotation, const struct visit *visits)
{
	struct annotated_instruction *instructions = annotation->instructions;
	const struct visit *last = instructions ? visits + arrlen(visits) : visits;

	for (const struct visit *visit = visits; visit < last; visit++) {
		struct annotated_instruction *found =
			bsearch(&frame_of(annotation, visit)->address, instructions,
				arrlenu(instructions), sizeof(*found), compare_with_instruction);

		if (found)
			count(annotation, &found->tally, visit,
			      visit->is_innermost && !visit->recurs);
	}
}

static int compare_offsets(const void *left, const void *right)
{
	const struct annotated_instruction *a = left, *b = right;

	return (a->offset > b->offset) - (a->offset < b->offset);
}

static void list_addresses(struct annotation *annotation, const struct visit *visits)
{
	const struct profile *profile = annotation->selection->profile;
	CLEANUP(interner_deinit) struct interner seen = {};

	array_for_each(visit, visits) {
		const struct frame *frame = frame_of(annotation, visit);
		const struct frame *innermost =
			profile_frame(profile, visit->frames.frames[visit->frames.depth - 1]);

		if (!frame->address ||
		    interner_add(&seen, &frame->address, sizeof(frame->address)) <
			    arrlenu(annotation->instructions))
			continue;

		struct annotated_instruction instruction = {
			frame->address, 1, frame->address,
			.place = annotation_place(annotation,
						  profile_string(profile, innermost->file),
						  innermost->line),
			.inlined =
				innermost->inlined ? frame_function_name(profile, innermost) : NULL
		};

		arrput(annotation->instructions, instruction);
	}
	if (annotation->instructions)
		qsort(annotation->instructions, arrlenu(annotation->instructions),
		      sizeof(*annotation->instructions), compare_offsets);
	count_instructions(annotation, visits);
}

static void note_origin(struct annotation *annotation, const struct visit *visit)
{
	const struct profile *profile = annotation->selection->profile;
	const struct mapping *mapping =
		profile_mapping(profile, frame_of(annotation, visit)->mapping);
	const char *build_id = profile_string(profile, mapping->build_id);

	if (!annotation->pid) {
		const struct label *pid = profile_find_label(
			profile, profile_sample(profile, visit->sample)->labels, LABEL_PID);

		annotation->pid = pid ? pid->number : 0;
	}
	annotation->mixes_builds |= annotation->build_id && annotation->build_id != build_id;
	annotation->build_id = build_id;
}

struct annotation *annotation_create(const struct selection *selection,
				     const struct display_name *function)
{
	struct annotation *annotation = xcalloc(1, sizeof(*annotation));
	const struct profile *profile = selection->profile;
	struct annotated_tally with_inlined = {};

	annotation->selection = selection;
	annotation->function = function;
	annotation->path = frame_mapping_path(profile, profile_frame(profile, function->frame));

	AUTO_ARRFREE struct visit *visits = find_visits(annotation);

	array_for_each(visit, visits) {
		count(annotation, &annotation->tally, visit,
		      visit->is_innermost && visit->frames.depth == 1);
		if (visit->is_innermost)
			count(annotation, &with_inlined, visit, false);
		note_origin(annotation, visit);
	}
	annotation->build_id = annotation->build_id ?: "";
	annotation->inlined = tally_minus(with_inlined.children, annotation->tally.self);
	list_lines(annotation, visits);
	if (!annotation->mixes_builds)
		list_addresses(annotation, visits);
	return annotation;
}

void annotated_instructions_free(struct annotated_instruction *instructions)
{
	array_for_each(instruction, instructions) {
		free(instruction->text);
		free(instruction->inlined);
	}
	arrfree(instructions);
}

void annotation_set_code(struct annotation *annotation, struct annotated_instruction *instructions)
{
	AUTO_ARRFREE struct visit *visits = find_visits(annotation);

	annotated_instructions_free(annotation->instructions);
	annotation->instructions = instructions;
	count_instructions(annotation, visits);
}

void annotation_destroy(struct annotation *annotation)
{
	if (!annotation)
		return;
	array_for_each(file, annotation->files) {
		free((*file)->path);
		arrfree((*file)->lines);
		free((*file)->text);
		free((*file)->remark);
		free(*file);
	}
	arrfree(annotation->files);
	arrfree(annotation->lines);
	annotated_instructions_free(annotation->instructions);
	free(annotation->code_remark);
	free(annotation);
}

const char *source_place_text(struct source_place place)
{
	if (!place.file || !place.line || place.line > arrlenu(place.file->lines))
		return NULL;
	return place.file->lines[place.line - 1];
}

bool annotation_has_source(const struct annotation *annotation)
{
	array_for_each(line, annotation->lines) {
		if (!line->depth && source_place_text(line->place))
			return true;
	}
	return false;
}
