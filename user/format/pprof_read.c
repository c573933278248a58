#include <errno.h>
#include <inttypes.h>
#include <pprof.pb-c.h>
#include <string.h>

#include "base/arena.h"
#include "base/containers.h"
#include "base/quantity.h"
#include "format/id_table.h"
#include "format/limits.h"
#include "format/pprof_times.h"
#include "format/pprof_wire.h"
#include "format/reader.h"
#include "profile/facts.h"

struct file_mapping {
	mapping_id id;
	uint64_t start;
	uint64_t offset;
};

struct function {
	string_id name, file, start_file, signature;
	uint32_t start_line;
};

struct pprof_reader {
	const struct input *input;
	struct profile *profile;
	const uint8_t *start, *end;
	/* The field being read, for messages. */
	const uint8_t *place;
	bool failed;
	struct arena arena;
	uint8_t *header;
	string_id *strings;
	struct id_table mapping_ids, function_ids, location_ids;
	struct file_mapping *mappings;
	struct function *functions;
	/* Location i has the frames from location_starts[i] up to [i + 1], root first. */
	uint32_t *location_starts;
	frame_id *location_frames;
	uint64_t frames_left;
	frame_id *stack;
	struct label *labels;
	uint8_t *times;
	/* As in struct pprof_tables, and only where there are times. */
	uint32_t *rows;
	int64_t *values;
};

static void pprof_reader_deinit(struct pprof_reader *reader)
{
	arena_deinit(&reader->arena);
	id_table_deinit(&reader->mapping_ids);
	id_table_deinit(&reader->function_ids);
	id_table_deinit(&reader->location_ids);
	arrfree(reader->header);
	arrfree(reader->strings);
	arrfree(reader->mappings);
	arrfree(reader->functions);
	arrfree(reader->location_starts);
	arrfree(reader->location_frames);
	arrfree(reader->stack);
	arrfree(reader->labels);
	arrfree(reader->times);
	arrfree(reader->rows);
	arrfree(reader->values);
}

/* Only the first failure is worded. Reading stops at the end of that entry. */
PRINTF_LIKE(2) static void fail(struct pprof_reader *reader, const char *format, ...)
{
	va_list arguments;

	if (reader->failed)
		return;
	va_start(arguments, format);
	AUTO_FREE char *cause = xvasprintf(format, arguments);
	va_end(arguments);
	log_error("%s: byte %td%s: %s", reader->input->name, reader->place - reader->start,
		  reader->input->compressed ? " after unzipping" : "", cause);
	reader->failed = true;
}

static void fail_missing(struct pprof_reader *reader, const char *kind, uint64_t id)
{
	fail(reader, "%s %" PRIu64 " is missing: the pprof data is cut off or damaged", kind, id);
}

static void define_id(struct pprof_reader *reader, struct id_table *table, const char *kind,
		      uint64_t id)
{
	if (!id_table_add(table, id))
		fail(reader,
		     "%s %" PRIu64 " is defined twice: the pprof data is damaged\n"
		     "  To merge profiles, give each as a file of its own.",
		     kind, id);
}

static string_id string_at(struct pprof_reader *reader, int64_t index)
{
	if ((uint64_t)index < arrlenu(reader->strings))
		return reader->strings[index];
	fail_missing(reader, "string", index);
	return 0;
}

static const char *text_at(struct pprof_reader *reader, int64_t index)
{
	return profile_string(reader->profile, string_at(reader, index));
}

static void *allocate_in_arena(void *arena, size_t size)
{
	return arena_allocate(arena, size);
}

static void leave_in_arena(UNUSED void *arena, UNUSED void *pointer)
{
}

/* The result lasts until the next call. */
static void *unpack(struct pprof_reader *reader, const ProtobufCMessageDescriptor *descriptor,
		    const uint8_t *data, size_t size)
{
	ProtobufCAllocator allocator = { allocate_in_arena, leave_in_arena, &reader->arena };

	if (size > MAX_PPROF_ENTRY_SIZE) {
		fail(reader, "a %s entry of more than %lu MiB, which is the limit",
		     descriptor->short_name, MAX_PPROF_ENTRY_SIZE / MIB);
		return NULL;
	}
	arena_reset(&reader->arena);

	void *message = protobuf_c_message_unpack(descriptor, &allocator, size, data);

	if (!message)
		fail(reader, "a malformed %s entry: the pprof data is damaged",
		     descriptor->short_name);
	return message;
}

static void read_mapping(struct pprof_reader *reader, const void *entry)
{
	const Pprof__Mapping *message = entry;
	const char *path = text_at(reader, message->filename);
	const char *build_id = text_at(reader, message->build_id);
	struct file_mapping mapping = {
		.id = profile_add_mapping(reader->profile, path, build_id),
		.start = message->memory_start,
		.offset = message->file_offset,
	};

	if (MAX(strlen(path), strlen(build_id)) > MAX_PATH_SIZE)
		fail(reader,
		     "a mapping's path or build id of more than %d bytes, which is the limit",
		     MAX_PATH_SIZE);
	define_id(reader, &reader->mapping_ids, "mapping", message->id);
	arrput(reader->mappings, mapping);
}

static void read_function(struct pprof_reader *reader, const void *entry)
{
	const Pprof__Function *message = entry;
	struct function function = {
		.name = string_at(reader, message->name) ?: string_at(reader, message->system_name),
		.file = string_at(reader, message->filename),
		.start_file = string_at(reader, message->start_filename),
		.signature = string_at(reader, message->system_name),
	};

	if (function.signature == function.name)
		function.signature = 0;
	if (message->start_line > 0 && message->start_line <= MAX_SOURCE_LINE)
		function.start_line = message->start_line;
	define_id(reader, &reader->function_ids, "function", message->id);
	arrput(reader->functions, function);
	if (message->times.len && !reader->input->skips_times)
		memcpy(arraddnptr(reader->times, message->times.len), message->times.data,
		       message->times.len);
}

static void add_location_frame(struct pprof_reader *reader, struct frame frame,
			       const Pprof__Line *line)
{
	uint32_t function = id_table_find(&reader->function_ids, line->function_id);

	if (function != INTERNER_MISSING) {
		frame.name = reader->functions[function].name;
		frame.file = reader->functions[function].file;
		frame.start_line = reader->functions[function].start_line;
		frame.start_file = reader->functions[function].start_file;
		frame.signature = reader->functions[function].signature;
	} else if (line->function_id) {
		fail_missing(reader, "function", line->function_id);
	}
	if (line->line > 0 && line->line <= MAX_SOURCE_LINE)
		frame.line = line->line;
	if (!frame.name)
		reader_name_by_address(reader->profile, &frame);
	arrput(reader->location_frames, profile_add_frame(reader->profile, &frame));
}

static void read_location(struct pprof_reader *reader, const void *entry)
{
	const Pprof__Location *message = entry;
	uint32_t index = id_table_find(&reader->mapping_ids, message->mapping_id);
	struct frame frame = { .address = message->address };

	/* pprof itself takes a mapping that is not there as none, and some producers rely on it. */
	if (index != INTERNER_MISSING) {
		const struct file_mapping *mapping = &reader->mappings[index];

		frame.mapping = mapping->id;
		if (frame.address && frame.address >= mapping->start)
			frame.address += mapping->offset - mapping->start;
	}
	if (!message->n_line)
		add_location_frame(reader, frame, &(Pprof__Line){});
	for (size_t i = message->n_line; i--; frame.inlined = true)
		add_location_frame(reader, frame, message->line[i]);
	define_id(reader, &reader->location_ids, "location", message->id);
	arrput(reader->location_starts, arrlenu(reader->location_frames));
}

static stack_id read_stack(struct pprof_reader *reader, const Pprof__Sample *message)
{
	size_t depth = 0;

	for (size_t i = message->n_location_id; i--;) {
		uint32_t location = id_table_find(&reader->location_ids, message->location_id[i]);

		if (location == INTERNER_MISSING) {
			fail_missing(reader, "location", message->location_id[i]);
			return 0;
		}

		const uint32_t *bounds = &reader->location_starts[location];

		if (bounds[1] - bounds[0] > MAX_STACK_DEPTH - depth) {
			fail(reader, CAUSE_TOO_DEEP, MAX_STACK_DEPTH);
			return 0;
		}
		for (uint32_t frame = bounds[0]; frame < bounds[1]; frame++)
			reader->stack[depth++] = reader->location_frames[frame];
	}
	if (__builtin_sub_overflow(reader->frames_left, depth, &reader->frames_left))
		fail(reader, "inlining expands to more than %d frames a byte, which is the limit",
		     MAX_FRAMES_PER_BYTE);
	return profile_add_stack(reader->profile, reader->stack, depth);
}

static label_set_id read_labels(struct pprof_reader *reader, const Pprof__Sample *message)
{
	arrclear(reader->labels);
	for (size_t i = 0; i < message->n_label; i++) {
		struct label label = { .key = string_at(reader, message->label[i]->key),
				       .text = string_at(reader, message->label[i]->str) };

		label.number = label.text ? 0 : message->label[i]->num;
		arrput(reader->labels, label);
	}
	return profile_add_label_set(reader->profile, reader->labels, message->n_label);
}

static void read_sample(struct pprof_reader *reader, const void *entry)
{
	const Pprof__Sample *message = entry;
	size_t width = profile_type_count(reader->profile);

	if (message->n_value != width) {
		fail(reader,
		     "a sample has %zu values for %zu types: the pprof data is cut off or damaged",
		     message->n_value, width);
		return;
	}

	stack_id stack = read_stack(reader, message);
	uint32_t row = profile_add_row(reader->profile, stack, read_labels(reader, message));
	int64_t *sums = profile_row_values(reader->profile, row);

	if (reader->times) {
		arrput(reader->rows, row);
		memcpy(arraddnptr(reader->values, width), message->value, width * sizeof(*sums));
	}
	for (size_t i = 0; i < width; i++) {
		if (__builtin_add_overflow(sums[i], message->value[i], &sums[i]))
			fail(reader, CAUSE_WEIGHT_OVERFLOW);
	}
}

static bool next_field(struct pprof_reader *reader, const uint8_t **position,
		       struct pprof_field *field)
{
	reader->place = *position;
	if (reader->failed || *position == reader->end)
		return false;

	int error = pprof_next_field(position, reader->end, field);

	if (error)
		fail(reader, "the pprof data is %s", error == -ENODATA ? "cut off" : "damaged");
	return !error;
}

/* Tables come in any order and refer to one another, so each takes a pass of its own. */
static void read_table(struct pprof_reader *reader, enum pprof_table table,
		       const ProtobufCMessageDescriptor *descriptor,
		       void (*read_entry)(struct pprof_reader *, const void *))
{
	struct pprof_field field;

	for (const uint8_t *position = reader->start; next_field(reader, &position, &field);) {
		if (field.number != table)
			continue;

		const void *entry = unpack(reader, descriptor, field.content, field.size);

		if (entry)
			read_entry(reader, entry);
	}
}

static void read_strings_and_gather_header(struct pprof_reader *reader)
{
	struct pprof_field field;

	for (const uint8_t *position = reader->start; next_field(reader, &position, &field);) {
		const char *text = (const char *)field.content;
		size_t size = position - field.start;

		if (field.number == PPROF_STRINGS)
			arrput(reader->strings, profile_add_substring(reader->profile, text,
								      strnlen(text, field.size)));
		else if (field.number < PPROF_SAMPLES || field.number > PPROF_STRINGS)
			memcpy(arraddnptr(reader->header, size), field.start, size);
	}
}

static void read_sample_types(struct pprof_reader *reader, const Pprof__Header *header)
{
	struct profile *profile = reader->profile;

	if (header->n_sample_type > MAX_SAMPLE_TYPES)
		fail(reader, "more than %d sample types, which is the limit", MAX_SAMPLE_TYPES);
	if (!header->n_sample_type)
		fail(reader, "no sample types: the pprof data is cut off, or this is not pprof");
	for (size_t i = 0; i < header->n_sample_type && !reader->failed; i++) {
		const char *name = text_at(reader, header->sample_type[i]->type);

		if (profile_add_type(profile, name,
				     text_at(reader, header->sample_type[i]->unit)) != i)
			fail(reader,
			     "sample type %s is listed twice\n"
			     "  To merge profiles, give each as a file of its own.",
			     name);
	}

	const char *default_name = text_at(reader, header->default_sample_type);
	int named = *default_name ? profile_find_type(profile, default_name) : -1;

	profile->default_type = named < 0 ? header->n_sample_type - 1 : (size_t)named;
}

static void check_format_version(struct pprof_reader *reader)
{
	const char *text = profile_fact(reader->profile, FACT_FORMAT);
	uint64_t version;

	if (reader->failed || !text || !parse_integer(text, 0, FORMAT_VERSION, &version))
		return;
	log_error("%s: written in format %.20s, and this stacktally reads up to format %d\n"
		  "  Upgrade stacktally to read it.",
		  reader->input->name, text, FORMAT_VERSION);
	reader->failed = true;
}

static void read_comments(struct pprof_reader *reader, const Pprof__Header *header)
{
	static const char layout[] = FACT_PREFIX FACT_CODE_LAYOUT;
	size_t layouts = 0;

	for (size_t i = 0; i < header->n_comment; i++) {
		arrput(reader->profile->comments, string_at(reader, header->comment[i]));
		layouts += !strncmp(text_at(reader, header->comment[i]), layout, strlen(layout));
	}
	if (layouts > MAX_CODE_LAYOUTS)
		fail(reader, "more than %d programs, which is the limit", MAX_CODE_LAYOUTS);
	if (header->n_comment - layouts > MAX_COMMENTS)
		fail(reader, "more than %d comments, which is the limit", MAX_COMMENTS);
}

static void read_header(struct pprof_reader *reader)
{
	struct profile *profile = reader->profile;
	const Pprof__Header *header =
		unpack(reader, &pprof__header__descriptor, reader->header, arrlenu(reader->header));

	if (!header)
		return;
	read_comments(reader, header);
	check_format_version(reader);
	read_sample_types(reader, header);
	if (header->period_type) {
		profile->period_type.name = string_at(reader, header->period_type->type);
		profile->period_type.unit = string_at(reader, header->period_type->unit);
	}
	profile->period = header->period;
	profile->start_ns = header->time_nanos;
	profile->duration_ns = header->duration_nanos;
}

/* The counts do not depend on the times, so they are worth having without. */
static void read_times(struct pprof_reader *reader)
{
	if (reader->failed || !reader->times)
		return;

	struct pprof_tables tables = { reader->strings, reader->rows, reader->values };
	const char *failure =
		pprof_times_decode(reader->profile, reader->times, arrlenu(reader->times), tables);

	if (failure)
		log_warning("%s: reading it without its times: %s", reader->input->name, failure);
}

int pprof_read(struct input *input, struct profile *profile)
{
	CLEANUP(pprof_reader_deinit) struct pprof_reader reader = { input, profile };
	int error = input_fill(input, MAX_PPROF_SIZE + 1);

	if (error)
		return error;
	if (input->available > MAX_PPROF_SIZE)
		return log_failure(EFBIG, "%s: more than %lu MiB of pprof data, which is the limit",
				   input->name, MAX_PPROF_SIZE / MIB);
	reader.start = (const uint8_t *)input->next;
	reader.end = reader.start + input->available;
	reader.frames_left = MAX(FREE_FRAME_COUNT, input->available * MAX_FRAMES_PER_BYTE);
	arrput(reader.location_starts, 0);
	arrsetlen(reader.stack, MAX_STACK_DEPTH);

	read_strings_and_gather_header(&reader);
	read_header(&reader);
	read_table(&reader, PPROF_MAPPINGS, &pprof__mapping__descriptor, read_mapping);
	read_table(&reader, PPROF_FUNCTIONS, &pprof__function__descriptor, read_function);
	read_table(&reader, PPROF_LOCATIONS, &pprof__location__descriptor, read_location);
	read_table(&reader, PPROF_SAMPLES, &pprof__sample__descriptor, read_sample);
	read_times(&reader);
	return reader.failed ? -EINVAL : 0;
}
