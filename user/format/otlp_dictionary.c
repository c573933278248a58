#include "format/otlp_dictionary.h"

#include <string.h>

#include "base/containers.h"
#include "base/text.h"
#include "profile/location.h"
#include "profile/runtimes.h"

#define TRACE_ID_SIZE 16
#define SPAN_ID_SIZE 8

static string_id find_string(const struct profile *profile, const char *text)
{
	return interner_find(&profile->strings, text, strlen(text));
}

/* By mapping. One of these two functions is at the root of nearly every stack. */
static bool *find_go_programs(const struct profile *profile)
{
	string_id goroutine_root = find_string(profile, "runtime.goexit");
	string_id thread_root = find_string(profile, "runtime.mstart");
	bool *is_go = xcalloc(profile->mappings.count, sizeof(*is_go));

	if (goroutine_root == INTERNER_MISSING && thread_root == INTERNER_MISSING)
		return is_go;
	for (frame_id id = 0; id < profile->frames.count; id++) {
		const struct frame *frame = profile_frame(profile, id);

		is_go[frame->mapping] |=
			frame->name == goroutine_root || frame->name == thread_root;
	}
	return is_go;
}

void otlp_dictionary_init(struct otlp_dictionary *dictionary, const struct profile *profile)
{
	struct interner *tables[] = { &dictionary->mappings,  &dictionary->locations,
				      &dictionary->functions, &dictionary->strings,
				      &dictionary->stacks,    &dictionary->attributes };

	*dictionary = (struct otlp_dictionary){ profile };
	for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
		interner_add(tables[i], "", 0);
	dictionary->is_go_program = find_go_programs(profile);
}

void otlp_dictionary_deinit(struct otlp_dictionary *dictionary)
{
	interner_deinit(&dictionary->mappings);
	interner_deinit(&dictionary->locations);
	interner_deinit(&dictionary->functions);
	interner_deinit(&dictionary->strings);
	interner_deinit(&dictionary->attributes);
	interner_deinit(&dictionary->stacks);
	interner_deinit(&dictionary->frame_runs);
	arrfree(dictionary->run_locations);
	free(dictionary->is_go_program);
	arena_deinit(&dictionary->arena);
}

ProtobufCBinaryData otlp_pack(struct arena *arena, const ProtobufCMessage *message)
{
	uint8_t *bytes = arena_allocate(arena, protobuf_c_message_get_packed_size(message) + 1);

	return (ProtobufCBinaryData){ protobuf_c_message_pack(message, bytes), bytes };
}

static int32_t add_entry(struct interner *table, const ProtobufCMessage *message)
{
	AUTO_FREE uint8_t *bytes = xmalloc(protobuf_c_message_get_packed_size(message) + 1);

	return (int32_t)interner_add(table, bytes, protobuf_c_message_pack(message, bytes));
}

int32_t otlp_add_string(struct otlp_dictionary *dictionary, const char *text)
{
	AUTO_FREE char *valid = text_valid_utf8(text);

	return (int32_t)interner_add(&dictionary->strings, valid, strlen(valid));
}

static int32_t copy_string(struct otlp_dictionary *dictionary, string_id id)
{
	return otlp_add_string(dictionary, profile_string(dictionary->profile, id));
}

int32_t otlp_add_attribute(struct otlp_dictionary *dictionary, const char *key, const char *text,
			   int64_t number)
{
	AUTO_FREE char *valid = text ? text_valid_utf8(text) : NULL;
	Otlp__Attribute attribute = OTLP__ATTRIBUTE__INIT;
	Otlp__Value value = OTLP__VALUE__INIT;

	value.kind_case = text ? OTLP__VALUE__KIND_TEXT : OTLP__VALUE__KIND_NUMBER;
	if (text)
		value.text = valid;
	else
		value.number = number;
	attribute.key = otlp_add_string(dictionary, key);
	attribute.value = &value;
	return add_entry(&dictionary->attributes, &attribute.base);
}

/* It starts at 0, as addresses are offsets in the file. */
static int32_t add_mapping(struct otlp_dictionary *dictionary, mapping_id id)
{
	const struct mapping *mapping = profile_mapping(dictionary->profile, id);
	Otlp__Mapping message = OTLP__MAPPING__INIT;
	int32_t build_id;

	if (!id)
		return 0;
	message.memory_limit = UINT64_MAX;
	message.filename = copy_string(dictionary, mapping->path);
	if (mapping->build_id) {
		build_id = otlp_add_attribute(
			dictionary, "process.executable.build_id.gnu",
			profile_string(dictionary->profile, mapping->build_id), 0);
		message.attributes = &build_id;
		message.n_attributes = 1;
	}
	return add_entry(&dictionary->mappings, &message.base);
}

static int32_t add_function(struct otlp_dictionary *dictionary, const struct frame *frame)
{
	Otlp__Function message = OTLP__FUNCTION__INIT;

	message.name = copy_string(dictionary, frame->name);
	message.system_name = copy_string(dictionary, frame->signature);
	message.filename = copy_string(dictionary, frame->file);
	message.start_line = frame->start_line;
	return add_entry(&dictionary->functions, &message.base);
}

/* NULL where it is not known, as for the code of a JIT that only names its functions. */
static const char *frame_type(const struct otlp_dictionary *dictionary, const struct frame *frame)
{
	static const struct {
		const char *language, *type;
	} types[] = { { "Java", "jvm" },
		      { "JavaScript", "v8js" },
		      { "PHP", "php" },
		      { "Python", "cpython" },
		      { "Ruby", "ruby" } };
	const struct profile *profile = dictionary->profile;
	const char *path = frame_mapping_path(profile, frame);
	int runtime = mapping_runtime(path);

	for (size_t i = 0; runtime >= 0 && i < ARRAY_SIZE(types); i++) {
		if (!strcmp(runtime_language(runtime)->name, types[i].language))
			return types[i].type;
	}
	if (mapping_is_kernel(path))
		return "kernel";
	if (!*path || runtime >= 0 || !strcmp(path, MAPPING_JIT))
		return NULL;
	/* Its C functions have no package. */
	if (dictionary->is_go_program[frame->mapping] &&
	    strchr(profile_string(profile, frame->name), '.'))
		return "go";
	return "native";
}

static int32_t add_new_location(struct otlp_dictionary *dictionary, const frame_id *frames,
				size_t count)
{
	const struct frame *physical = profile_frame(dictionary->profile, frames[0]);
	const char *type = frame_type(dictionary, physical);
	int32_t attribute =
		type ? otlp_add_attribute(dictionary, "profile.frame.type", type, 0) : 0;
	Otlp__Location message = OTLP__LOCATION__INIT;

	arena_reset(&dictionary->arena);
	message.mapping = add_mapping(dictionary, physical->mapping);
	message.address = physical->address;
	message.attributes = &attribute;
	message.n_attributes = !!type;
	message.lines = arena_allocate(&dictionary->arena, count * sizeof(*message.lines));
	while (count--) {
		const struct frame *frame = profile_frame(dictionary->profile, frames[count]);
		Otlp__Line line = OTLP__LINE__INIT;

		line.function = add_function(dictionary, frame);
		line.line = frame->line;
		message.lines[message.n_lines++] = otlp_pack(&dictionary->arena, &line.base);
	}
	return add_entry(&dictionary->locations, &message.base);
}

static int32_t add_location(struct otlp_dictionary *dictionary, const frame_id *frames,
			    size_t count)
{
	uint32_t run = interner_add(&dictionary->frame_runs, frames, count * sizeof(*frames));

	if (run == arrlenu(dictionary->run_locations)) {
		int32_t location = add_new_location(dictionary, frames, count);

		arrput(dictionary->run_locations, location);
	}
	return dictionary->run_locations[run];
}

int32_t otlp_add_stack(struct otlp_dictionary *dictionary, stack_id id)
{
	struct stack stack = profile_stack(dictionary->profile, id);
	AUTO_FREE int32_t *locations = xcalloc(stack.depth + 1, sizeof(*locations));
	Otlp__Stack message = OTLP__STACK__INIT;

	message.locations = locations + stack.depth;
	for (size_t start = 0, end; start < stack.depth; start = end) {
		end = location_end(dictionary->profile, stack, start);
		*--message.locations = add_location(dictionary, &stack.frames[start], end - start);
		message.n_locations++;
	}
	return add_entry(&dictionary->stacks, &message.base);
}

static size_t list_entries(const struct interner *table, struct arena *arena,
			   ProtobufCBinaryData **entries)
{
	*entries = arena_allocate(arena, table->count * sizeof(**entries));
	for (uint32_t id = 0; id < table->count; id++)
		(*entries)[id] = (ProtobufCBinaryData){ interner_key_size(table, id),
							(uint8_t *)interner_key(table, id) };
	return table->count;
}

ProtobufCBinaryData otlp_dictionary_pack(const struct otlp_dictionary *dictionary,
					 struct arena *arena)
{
	Otlp__Dictionary message = OTLP__DICTIONARY__INIT;
	Otlp__Link no_link = OTLP__LINK__INIT;
	uint8_t zeros[TRACE_ID_SIZE] = {};

	/* Some decoders take ids only at their full length. */
	no_link.trace_id = (ProtobufCBinaryData){ TRACE_ID_SIZE, zeros };
	no_link.span_id = (ProtobufCBinaryData){ SPAN_ID_SIZE, zeros };

	ProtobufCBinaryData link = otlp_pack(arena, &no_link.base);

	message.links = &link;
	message.n_links = 1;
	message.n_mappings = list_entries(&dictionary->mappings, arena, &message.mappings);
	message.n_locations = list_entries(&dictionary->locations, arena, &message.locations);
	message.n_functions = list_entries(&dictionary->functions, arena, &message.functions);
	message.n_strings = list_entries(&dictionary->strings, arena, &message.strings);
	message.n_attributes = list_entries(&dictionary->attributes, arena, &message.attributes);
	message.n_stacks = list_entries(&dictionary->stacks, arena, &message.stacks);
	return otlp_pack(arena, &message.base);
}
