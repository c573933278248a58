#include "graph/function_names.h"

#include <string.h>

#include "base/containers.h"
#include "graph/display_name.h"
#include "graph/qualified_name.h"
#include "profile/facts.h"
#include "profile/merge.h"

/* No padding: it is hashed as bytes. */
struct definition_key {
	uint32_t name, signature, dso, build, file, start_line, side;
};

/* Most names have one key in all their frames, and need no definition. */
struct name_use {
	struct definition_key key;
	bool seen, varies, on_both_sides;
};

/* One profile. The arrays by string id hold an id plus one, or 0 until that is needed. */
struct side {
	const struct profile *profile;
	uint32_t *texts, *sources, *binaries;
	/* By frame id: the text id of its name, and its definition where that name varies. */
	uint32_t *names, *definitions;
};

struct naming {
	struct side sides[MOST_COMPARED];
	size_t side_count;
	enum name_scope scope;
	struct dso_table dsos;
	struct path_table sources, binaries;
	/* A text's id is its string id in the first profile. Others are numbered after those. */
	struct interner other_texts, keys;
	/* By text id. */
	struct name_use *uses;
	/* By DSO. */
	input_set *dso_inputs;
	/* By the id of their key. */
	struct definition *definitions;
	char **qualified;
};

static input_set inputs_of(const struct naming *naming, size_t side, frame_id frame)
{
	return naming->side_count > 1 ? 1U << side :
					profile_frame_inputs(naming->sides[side].profile, frame);
}

static uint32_t add_text(struct naming *naming, const char *text)
{
	const struct interner *strings = &naming->sides[0].profile->strings;
	uint32_t id = interner_find(strings, text, strlen(text));

	if (id != INTERNER_MISSING)
		return id;
	return strings->count + interner_add(&naming->other_texts, text, strlen(text));
}

static const char *text_of(const struct naming *naming, uint32_t id)
{
	const struct interner *strings = &naming->sides[0].profile->strings;

	return id < strings->count ? interner_key(strings, id) :
				     interner_key(&naming->other_texts, id - strings->count);
}

static uint32_t text_id(struct naming *naming, struct side *side, string_id id)
{
	if (side == naming->sides)
		return id;
	if (!side->texts[id])
		side->texts[id] = add_text(naming, profile_string(side->profile, id)) + 1;
	return side->texts[id] - 1;
}

static void add_path(struct path_table *table, uint32_t *ids_plus_one,
		     const struct profile *profile, string_id path, input_set inputs)
{
	if (!ids_plus_one[path])
		ids_plus_one[path] = path_table_add(table, profile_string(profile, path)) + 1;
	path_table_seen_in(table, ids_plus_one[path] - 1, inputs);
}

static void add_paths(struct naming *naming, size_t index)
{
	struct side *side = &naming->sides[index];
	const struct profile *profile = side->profile;

	for (frame_id id = 0; id < profile->frames.count; id++) {
		const struct frame *frame = profile_frame(profile, id);
		input_set inputs = inputs_of(naming, index, id);

		add_path(&naming->sources, side->sources, profile, frame->start_file ?: frame->file,
			 inputs);
		add_path(&naming->binaries, side->binaries, profile,
			 profile_mapping(profile, frame->mapping)->path, inputs);
	}
}

/* Other producers put a mangled name there, which differs among the copies of one function. */
static bool is_readable_signature(const char *text)
{
	return strncmp(text, "_Z", 2) != 0 && strncmp(text, "_R", 2) != 0 && strchr(text, '(');
}

static struct definition_key key_of(struct naming *naming, size_t index, frame_id id)
{
	struct side *side = &naming->sides[index];
	const struct frame *frame = profile_frame(side->profile, id);
	struct definition_key key = {
		.name = side->names[id],
		.dso = dso_table_find(&naming->dsos, index, frame->mapping),
		.build = text_id(naming, side,
				 profile_mapping(side->profile, frame->mapping)->build_id),
		.file = path_table_file(&naming->sources,
					side->sources[frame->start_file ?: frame->file] - 1),
		.start_line = frame->start_line,
		.side = index,
	};

	if (is_readable_signature(profile_string(side->profile, frame->signature)))
		key.signature = text_id(naming, side, frame->signature);
	return key;
}

static bool is_same_place(const struct definition_key *a, const struct definition_key *b)
{
	return a->signature == b->signature && a->dso == b->dso && a->file == b->file &&
	       a->start_line == b->start_line && (a->build == b->build || a->side != b->side);
}

static void note_use(struct naming *naming, size_t index, frame_id id)
{
	struct side *side = &naming->sides[index];
	const struct frame *frame = profile_frame(side->profile, id);
	AUTO_FREE char *comparable = dso_table_comparable_name(&naming->dsos, index, frame);

	side->names[id] =
		comparable ? add_text(naming, comparable) : text_id(naming, side, frame->name);

	struct definition_key key = key_of(naming, index, id);

	while (arrlenu(naming->uses) <= key.name)
		arrput(naming->uses, (struct name_use){});

	struct name_use *use = &naming->uses[key.name];

	if (!use->seen)
		*use = (struct name_use){ key, .seen = true };
	use->varies |= !is_same_place(&use->key, &key);
	use->on_both_sides |= use->key.side != key.side;
	naming->dso_inputs[key.dso] |= inputs_of(naming, index, id);
}

/* Such as [unknown] and [truncated]. */
static bool is_placeholder(const char *name)
{
	return !*name || (*name == '[' && strchr(name, ']') == strchr(name, '\0') - 1);
}

static uint32_t add_definition(struct naming *naming, size_t index, frame_id id, bool is_ours)
{
	const struct profile *profile = naming->sides[index].profile;
	const struct frame *frame = profile_frame(profile, id);
	struct definition_key key = key_of(naming, index, id);
	uint32_t position = interner_add(&naming->keys, &key, sizeof(key));

	if (position == arrlenu(naming->definitions))
		arrput(naming->definitions,
		       ((struct definition){
			       .name = text_of(naming, key.name),
			       .signature = text_of(naming, key.signature),
			       .path = path_table_text(&naming->sources, key.file),
			       .dso = key.dso,
			       .build = key.build,
			       .file = key.file,
			       .start_line = key.start_line,
			       .dso_inputs = naming->dso_inputs[key.dso],
			       .low = UINT64_MAX,
			       .is_script = frame_is_script(profile, frame),
			       .in_library = strstr(dso_table_name(&naming->dsos, key.dso), ".so"),
			       .has_exact_file = is_ours && key.start_line,
		       }));

	struct definition *definition = &naming->definitions[position];

	definition->inputs |= inputs_of(naming, index, id);
	if (!frame->inlined && frame->address) {
		definition->low = MIN(definition->low, frame->address);
		definition->high = MAX(definition->high, frame->address);
	}
	return position;
}

/* Both the program and the dynamic loader have a _start, and a folded stack names its command. */
static bool is_entry_point(const char *name)
{
	return !strcmp(name, "_start") || !strcmp(name, "main");
}

static int compare_names(const struct naming *naming, const struct definition *a,
			 const struct definition *b)
{
	if (a->name != b->name)
		return a->name < b->name ? -1 : 1;
	if (naming->scope == UNIQUE_IN_DSO || (naming->side_count == 1 && is_entry_point(a->name)))
		return (a->dso > b->dso) - (a->dso < b->dso);
	return 0;
}

static int compare_definitions(const void *left, const void *right, void *naming)
{
	const struct definition *a = *(struct definition *const *)left;
	const struct definition *b = *(struct definition *const *)right;

	return compare_names(naming, a, b)			 ?:
		       (a->file > b->file) - (a->file < b->file) ?:
								   (a > b) - (a < b);
}

/* A function that starts on the same line in all inputs shows that nothing above it has moved. */
static void find_unchanged_lines(struct naming *naming, struct definition **sorted, size_t count)
{
	AUTO_FREE uint32_t *lines = xcalloc(naming->sources.paths.count, sizeof(*lines));

	array_for_each(use, naming->uses) {
		if (use->on_both_sides && !use->varies)
			lines[use->key.file] = MAX(lines[use->key.file], use->key.start_line);
	}
	for (size_t first = 0, end = 0; first < count; first = end) {
		const struct definition *head = sorted[first];
		bool same_line = true, other_version = false;

		for (; end < count && sorted[end]->name == head->name &&
		       sorted[end]->file == head->file;
		     end++) {
			same_line &= sorted[end]->start_line == head->start_line;
			other_version |= !(sorted[end]->inputs & head->inputs);
		}
		if (same_line && other_version)
			lines[head->file] = MAX(lines[head->file], head->start_line);
	}
	array_for_each(definition, naming->definitions)
		definition->unchanged_lines = lines[definition->file];
}

static void name_namesakes(struct naming *naming, struct definition **namesakes, size_t count)
{
	AUTO_ARRFREE struct definition **functions = NULL;
	bool one_dso = true;

	namesakes_join(namesakes, count, naming->side_count > 1);
	for (size_t i = 0; i < count; i++) {
		one_dso &= namesakes[i]->dso == namesakes[0]->dso;
		if (!namesakes[i]->joined)
			arrput(functions, namesakes[i]);
	}
	if (arrlen(functions) < 2)
		return;

	AUTO_FREE char **texts = xcalloc(arrlenu(functions), sizeof(*texts));

	qualify_names(functions, arrlenu(functions), one_dso ? NULL : &naming->dsos, texts);
	for (size_t i = 0; i < arrlenu(functions); i++)
		naming->qualified[functions[i] - naming->definitions] = texts[i];
}

static void name_definitions(struct naming *naming)
{
	size_t count = arrlenu(naming->definitions);
	AUTO_FREE struct definition **sorted = xcalloc(count, sizeof(*sorted));

	naming->qualified = xcalloc(count, sizeof(*naming->qualified));
	for (size_t i = 0; i < count; i++)
		sorted[i] = &naming->definitions[i];
	qsort_r(sorted, count, sizeof(*sorted), compare_definitions, naming);
	find_unchanged_lines(naming, sorted, count);
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && !compare_names(naming, sorted[first], sorted[end]))
			end++;
		if (end - first > 1 && !is_placeholder(sorted[first]->name))
			name_namesakes(naming, &sorted[first], end - first);
	}
}

/* NULL where the frame's own name will do. */
static const char *function_text(struct naming *naming, struct side *side, frame_id id)
{
	uint32_t name = side->names[id];

	if (naming->uses[name].varies) {
		const struct definition *function =
			definition_function(&naming->definitions[side->definitions[id]]);

		if (naming->qualified[function - naming->definitions])
			return naming->qualified[function - naming->definitions];
	}
	if (name == text_id(naming, side, profile_frame(side->profile, id)->name))
		return NULL;
	return text_of(naming, name);
}

static void hand_over(struct naming *naming, struct side *side, struct function_names *names)
{
	const struct profile *profile = side->profile;

	*names = (struct function_names){ xcalloc(profile->frames.count, sizeof(*names->texts)),
					  xcalloc(profile->frames.count, sizeof(*names->files)) };
	for (frame_id id = 0; id < profile->frames.count; id++) {
		const struct frame *frame = profile_frame(profile, id);
		const char *text = function_text(naming, side, id);
		string_id path = profile_mapping(profile, frame->mapping)->path;

		if (text)
			names->texts[id] = interner_key(
				&names->storage, interner_add(&names->storage, text, strlen(text)));
		names->files[id] = path_table_file(&naming->binaries, side->binaries[path] - 1);
	}
}

static void naming_deinit(struct naming *naming)
{
	for (struct side *side = naming->sides; side < naming->sides + naming->side_count; side++) {
		free(side->texts);
		free(side->sources);
		free(side->binaries);
		free(side->names);
		free(side->definitions);
	}
	for (size_t i = 0; i < arrlenu(naming->definitions); i++)
		free(naming->qualified[i]);
	free(naming->qualified);
	arrfree(naming->definitions);
	interner_deinit(&naming->keys);
	interner_deinit(&naming->other_texts);
	arrfree(naming->uses);
	free(naming->dso_inputs);
	path_table_deinit(&naming->sources);
	path_table_deinit(&naming->binaries);
	dso_table_deinit(&naming->dsos);
}

static void name_profiles(struct function_names *names, const struct profile *const *profiles,
			  size_t count, enum name_scope scope)
{
	CLEANUP(naming_deinit) struct naming naming = { .side_count = count, .scope = scope };

	dso_table_init(&naming.dsos, profiles, count);
	naming.dso_inputs = xcalloc(naming.dsos.names.count, sizeof(*naming.dso_inputs));
	for (size_t i = 0; i < count; i++) {
		size_t strings = profiles[i]->strings.count;

		naming.sides[i] =
			(struct side){ profiles[i],
				       xcalloc(strings, sizeof(uint32_t)),
				       xcalloc(strings, sizeof(uint32_t)),
				       xcalloc(strings, sizeof(uint32_t)),
				       xcalloc(profiles[i]->frames.count, sizeof(uint32_t)),
				       xcalloc(profiles[i]->frames.count, sizeof(uint32_t)) };
		add_paths(&naming, i);
	}
	path_table_match(&naming.sources);
	path_table_match(&naming.binaries);
	for (size_t i = 0; i < count; i++) {
		for (frame_id id = 0; id < profiles[i]->frames.count; id++)
			note_use(&naming, i, id);
	}
	for (size_t i = 0; i < count; i++) {
		struct side *side = &naming.sides[i];
		bool is_ours = profile_fact(profiles[i], FACT_FORMAT);

		for (frame_id id = 0; id < profiles[i]->frames.count; id++) {
			if (naming.uses[side->names[id]].varies)
				side->definitions[id] = add_definition(&naming, i, id, is_ours);
		}
	}
	name_definitions(&naming);
	for (size_t i = 0; i < count; i++)
		hand_over(&naming, &naming.sides[i], &names[i]);
}

void function_names_init(struct function_names *names, const struct profile *profile,
			 enum name_scope scope)
{
	name_profiles(names, &profile, 1, scope);
}

void function_names_init_pair(struct function_names *names, const struct profile *before,
			      const struct profile *after)
{
	name_profiles(names, (const struct profile *[]){ before, after }, MOST_COMPARED,
		      UNIQUE_IN_PROFILE);
}

void function_names_deinit(struct function_names *names)
{
	free(names->texts);
	free(names->files);
	interner_deinit(&names->storage);
}

struct function_names function_names_copy(const struct function_names *names, size_t count)
{
	return (struct function_names){ xmemdup(names->texts, count * sizeof(*names->texts)),
					xmemdup(names->files, count * sizeof(*names->files)) };
}

void function_names_renumber(struct function_names *names, const frame_id *new_ids, size_t count,
			     size_t new_count)
{
	AUTO_FREE const char **texts = names->texts;
	AUTO_FREE uint32_t *files = names->files;

	names->texts = xcalloc(new_count, sizeof(*texts));
	names->files = xcalloc(new_count, sizeof(*files));
	for (frame_id id = 0; new_ids && id < count; id++) {
		if (new_ids[id]) {
			names->texts[new_ids[id]] = texts[id];
			names->files[new_ids[id]] = files[id];
		}
	}
}
