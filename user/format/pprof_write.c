#include <libdeflate.h>
#include <pprof.pb-c.h>
#include <string.h>
#include <zlib.h>

#include "base/arena.h"
#include "base/containers.h"
#include "base/text.h"
#include "format/pprof.h"
#include "format/pprof_places.h"
#include "format/pprof_times.h"
#include "format/pprof_wire.h"
#include "profile/location.h"
#include "profile/program.h"

#define CHUNK_SIZE (64 << 10)
#define GZIP_WINDOW_BITS (MAX_WBITS + 16)
#define GZIP_MEMORY_LEVEL 8
/* Higher levels take several times as long over location ids, and save little. */
#define GZIP_LEVEL 3
/* libdeflate does as well as that in half the time, but only on what it is given at once. */
#define LIBDEFLATE_LEVEL 1
#define MOST_BYTES_AT_ONCE (4 << 20)
/* Writing bytes takes a quarter of the time of compressing them, but more would burden the disk. */
#define MOST_BYTES_STORED (2 << 20)
#define SHORT_IDS 128
#define SURVEY_STRIDE 31
#define FEWEST_SURVEYED_FRAMES 2048
#define MOST_SURVEYED_FRAMES 32768
#define SAMPLE_LOCATIONS_FIELD 1
#define SAMPLE_VALUES_FIELD 2
#define LOCATION_ID_FIELD 1
#define LOCATION_MAPPING_FIELD 2
#define LOCATION_ADDRESS_FIELD 3
#define LOCATION_LINES_FIELD 4
#define LINE_FUNCTION_FIELD 1
#define LINE_NUMBER_FIELD 2

/* A run of the writer's @label_bytes. */
struct packed_labels {
	size_t start, size;
};

/* A table's entry is written when it is first used: the format lets the tables interleave. */
struct pprof_writer {
	const struct profile *profile;
	uint8_t *bytes;
	/* The file's index or id for each of the model's; 0 until it is written. */
	uint32_t *string_indexes;
	struct pprof_varint *lone_frame_locations;
	/* By frame. Looking at each frame of each stack would miss the cache. */
	bool *is_inlined;
	/* By label set. Many samples share one, and packing it is much of their cost. */
	struct packed_labels *packed_labels;
	uint8_t *label_bytes;
	uint32_t string_count;
	struct pprof_places places;
	/* Keyed by their fields. The file's ids are these plus one. */
	struct interner regions;
	struct interner functions;
	/* By string, the id of the latest function of that name. Most names have one. */
	uint32_t *functions_by_name;
	/* The runs of frames that are locations with inlined calls, and the file's id for each. */
	struct interner runs;
	struct pprof_varint *run_locations;
	uint32_t location_count;
	/* Holds the parts of one sample. */
	struct arena arena;
	/* NULL where @bytes is to collect the whole file. */
	FILE *out;
	/* Has a state for a transient file, and once @bytes has been too much to hold. */
	z_stream gzip;
	int gzip_level;
};

static void pprof_writer_deinit(struct pprof_writer *writer)
{
	arrfree(writer->bytes);
	free(writer->string_indexes);
	pprof_places_deinit(&writer->places);
	interner_deinit(&writer->regions);
	free(writer->lone_frame_locations);
	free(writer->is_inlined);
	free(writer->packed_labels);
	arrfree(writer->label_bytes);
	interner_deinit(&writer->functions);
	free(writer->functions_by_name);
	interner_deinit(&writer->runs);
	arrfree(writer->run_locations);
	arena_deinit(&writer->arena);
}

#define ALLOCATE(writer, type, count) \
	((type *)arena_allocate(&(writer)->arena, (count) * sizeof(type)))

static void write_entry(struct pprof_writer *writer, enum pprof_table table,
			const ProtobufCMessage *message)
{
	size_t size = protobuf_c_message_get_packed_size(message);

	protobuf_c_message_pack(message, pprof_append_entry(&writer->bytes, table, size));
}

static uint32_t string_index(struct pprof_writer *writer, string_id id)
{
	if (id && !writer->string_indexes[id]) {
		AUTO_FREE char *text = text_valid_utf8(profile_string(writer->profile, id));
		size_t size = strlen(text);

		memcpy(pprof_append_entry(&writer->bytes, PPROF_STRINGS, size), text, size);
		writer->string_indexes[id] = ++writer->string_count;
	}
	return writer->string_indexes[id];
}

static uint32_t file_mapping_id(struct pprof_writer *writer, struct pprof_region region)
{
	uint32_t known = writer->regions.count;
	uint32_t id =
		region.mapping ? interner_add(&writer->regions, &region, sizeof(region)) + 1 : 0;

	if (id <= known)
		return id;

	const struct mapping *mapping = profile_mapping(writer->profile, region.mapping);
	Pprof__Mapping message = PPROF__MAPPING__INIT;

	message.id = id;
	message.memory_start = region.start;
	message.memory_limit = region.limit;
	message.file_offset = region.offset;
	message.filename = string_index(writer, mapping->path);
	message.build_id = string_index(writer, mapping->build_id);
	/* Without these, pprof looks for the binary and names the addresses again. */
	message.has_functions = message.has_filenames = true;
	message.has_line_numbers = message.has_inline_frames = true;
	write_entry(writer, PPROF_MAPPINGS, &message.base);
	return message.id;
}

static uint32_t function_id(struct pprof_writer *writer, const struct frame *frame)
{
	uint32_t key[] = { frame->name, frame->file, frame->start_line, frame->start_file,
			   frame->signature };
	uint32_t known = writer->functions.count, *latest = &writer->functions_by_name[frame->name];

	if (*latest && !memcmp(interner_key(&writer->functions, *latest - 1), key, sizeof(key)))
		return *latest;

	uint32_t id = *latest = interner_add(&writer->functions, key, sizeof(key)) + 1;

	if (id > known) {
		Pprof__Function message = PPROF__FUNCTION__INIT;

		message.id = id;
		message.name = string_index(writer, frame->name);
		message.filename = string_index(writer, frame->file);
		message.start_line = frame->start_line;
		message.start_filename = string_index(writer, frame->start_file);
		/* Where the system name equals the name, pprof strips C++ names further. */
		if (frame->signature != frame->name)
			message.system_name = string_index(writer, frame->signature);
		write_entry(writer, PPROF_FUNCTIONS, &message.base);
	}
	return id;
}

/* Packed here, since protobuf-c takes longer over a location than all else that it needs. */
static uint32_t write_location(struct pprof_writer *writer, const frame_id *frames, size_t count)
{
	const struct frame *physical = profile_frame(writer->profile, frames[0]);
	struct pprof_region region = pprof_region_of(&writer->places, physical);
	uint32_t *functions = ALLOCATE(writer, uint32_t, count);
	/* Three fields of its own, and three for each line. */
	uint8_t *start = ALLOCATE(writer, uint8_t, (1 + count) * 3 * PPROF_LONGEST_FIELD);
	uint8_t *end = pprof_put_number(start, LOCATION_ID_FIELD, ++writer->location_count);

	end = pprof_put_number(end, LOCATION_MAPPING_FIELD, file_mapping_id(writer, region));
	end = pprof_put_number(end, LOCATION_ADDRESS_FIELD,
			       pprof_region_address(region, physical->address));
	for (size_t i = 0; i < count; i++)
		functions[i] = function_id(writer, profile_frame(writer->profile, frames[i]));
	for (size_t i = count; i--;) {
		uint8_t line[2 * PPROF_LONGEST_FIELD];
		uint8_t *line_end = pprof_put_number(line, LINE_FUNCTION_FIELD, functions[i]);

		line_end = pprof_put_number(line_end, LINE_NUMBER_FIELD,
					    profile_frame(writer->profile, frames[i])->line);
		end = pprof_put_message(end, LOCATION_LINES_FIELD, line, line_end - line);
	}
	memcpy(pprof_append_entry(&writer->bytes, PPROF_LOCATIONS, end - start), start,
	       end - start);
	return writer->location_count;
}

/* @frames are a physical frame and the calls inlined into it. */
static const struct pprof_varint *location_id(struct pprof_writer *writer, const frame_id *frames,
					      size_t count)
{
	struct pprof_varint *id = &writer->lone_frame_locations[frames[0]];

	if (count > 1) {
		uint32_t run = interner_add(&writer->runs, frames, count * sizeof(*frames));

		if (run == arrlenu(writer->run_locations))
			arrput(writer->run_locations, (struct pprof_varint){});
		id = &writer->run_locations[run];
	}
	if (!id->size)
		*id = pprof_varint_of(write_location(writer, frames, count));
	return id;
}

/* Puts the ids of @stack's locations before @end, innermost first. Returns where they begin. */
static uint8_t *find_locations(struct pprof_writer *writer, struct stack stack, uint8_t *end)
{
	const struct pprof_varint *lone = writer->lone_frame_locations;
	const bool *is_inlined = writer->is_inlined;

	for (size_t start = 0, next; start < stack.depth; start = next) {
		const struct pprof_varint *id = &lone[stack.frames[start]];

		next = start + 1;
		if (next < stack.depth && is_inlined[stack.frames[next]])
			next = location_end(writer->profile, stack, start);
		if (next > start + 1 || !id->size)
			id = location_id(writer, &stack.frames[start], next - start);
		end = pprof_prepend_varint(end, id);
	}
	return end;
}

static void set_labels(struct pprof_writer *writer, Pprof__Sample *message, struct label_set set)
{
	Pprof__Label *labels = ALLOCATE(writer, Pprof__Label, set.count);

	message->n_label = set.count;
	message->label = ALLOCATE(writer, Pprof__Label *, set.count);
	for (size_t i = 0; i < set.count; i++) {
		pprof__label__init(&labels[i]);
		labels[i].key = string_index(writer, set.labels[i].key);
		labels[i].str = string_index(writer, set.labels[i].text);
		labels[i].num = set.labels[i].number;
		message->label[i] = &labels[i];
	}
}

/* Fields that follow a message's bytes are part of it. */
static struct packed_labels pack_labels(struct pprof_writer *writer, label_set_id id)
{
	struct packed_labels *packed = &writer->packed_labels[id];
	Pprof__Sample message = PPROF__SAMPLE__INIT;

	if (packed->size || !id)
		return *packed;
	set_labels(writer, &message, profile_label_set(writer->profile, id));
	*packed = (struct packed_labels){ arrlenu(writer->label_bytes),
					  pprof__sample__get_packed_size(&message) };
	pprof__sample__pack(&message, arraddnptr(writer->label_bytes, packed->size));
	return *packed;
}

/* Packed here, since protobuf-c goes over the numbers three times. */
static void write_sample(struct pprof_writer *writer, uint32_t index)
{
	const struct profile *profile = writer->profile;
	const struct sample *sample = profile_sample(profile, index);
	struct stack stack = profile_stack(profile, sample->stack);
	size_t width = profile_type_count(profile);

	arena_reset(&writer->arena);

	size_t room = stack.depth * sizeof(struct pprof_varint);
	uint8_t *ids_end = ALLOCATE(writer, uint8_t, room) + room;
	const uint8_t *ids = find_locations(writer, stack, ids_end);
	struct packed_labels labels = pack_labels(writer, sample->labels);
	uint8_t *start =
		ALLOCATE(writer, uint8_t, PPROF_LONGEST_FIELD + room + pprof_numbers_bound(width));
	uint8_t *end = start;

	if (stack.depth)
		end = pprof_put_message(end, SAMPLE_LOCATIONS_FIELD, ids, ids_end - ids);
	end = pprof_put_numbers(end, SAMPLE_VALUES_FIELD,
				(const uint64_t *)profile_sample_values(profile, index), width);

	uint8_t *entry =
		pprof_append_entry(&writer->bytes, PPROF_SAMPLES, end - start + labels.size);

	entry = mempcpy(entry, start, end - start);
	if (labels.size)
		memcpy(entry, writer->label_bytes + labels.start, labels.size);
}

static Pprof__ValueType *value_type(struct pprof_writer *writer, struct sample_type type)
{
	Pprof__ValueType *message = ALLOCATE(writer, Pprof__ValueType, 1);

	pprof__value_type__init(message);
	message->type = string_index(writer, type.name);
	message->unit = string_index(writer, type.unit);
	return message;
}

static void append_header(struct pprof_writer *writer, const Pprof__Header *header)
{
	size_t size = pprof__header__get_packed_size(header);

	pprof__header__pack(header, arraddnptr(writer->bytes, size));
}

static void write_header(struct pprof_writer *writer)
{
	const struct profile *profile = writer->profile;
	Pprof__Header header = PPROF__HEADER__INIT, types = PPROF__HEADER__INIT;

	types.sample_type = ALLOCATE(writer, Pprof__ValueType *, profile_type_count(profile));
	array_for_each(type, profile->types)
		types.sample_type[types.n_sample_type++] = value_type(writer, *type);
	header.comment = ALLOCATE(writer, int64_t, arrlenu(profile->comments));
	array_for_each(comment, profile->comments)
		header.comment[header.n_comment++] = string_index(writer, *comment);
	if (types.n_sample_type)
		header.default_sample_type = types.sample_type[profile->default_type]->type;
	header.period_type = value_type(writer, profile->period_type);
	header.period = profile->period;
	header.time_nanos = profile->start_ns;
	header.duration_nanos = profile->duration_ns;
	append_header(writer, &header);
	/* Last, so that a file cut between two fields lacks a type and is seen to be cut. */
	append_header(writer, &types);
}

static void compress_pending(struct pprof_writer *writer, int flush)
{
	uint8_t chunk[CHUNK_SIZE];

	writer->gzip.next_in = writer->bytes;
	writer->gzip.avail_in = arrlenu(writer->bytes);
	do {
		writer->gzip.next_out = chunk;
		writer->gzip.avail_out = sizeof(chunk);
		deflate(&writer->gzip, flush);
		fwrite(chunk, 1, sizeof(chunk) - writer->gzip.avail_out, writer->out);
	} while (!writer->gzip.avail_out);
	arrclear(writer->bytes);
}

static void start_gzip(struct pprof_writer *writer, int level)
{
	writer->gzip_level = level;
	if (deflateInit2(&writer->gzip, level, Z_DEFLATED, GZIP_WINDOW_BITS, GZIP_MEMORY_LEVEL,
			 Z_DEFAULT_STRATEGY) != Z_OK)
		out_of_memory();
}

static void finish_gzip(struct pprof_writer *writer)
{
	compress_pending(writer, Z_FINISH);
	deflateEnd(&writer->gzip);
}

static void stop_storing(struct pprof_writer *writer)
{
	uint8_t chunk[CHUNK_SIZE];

	/* A change of level needs the block to be ended, and room for what that leaves. */
	compress_pending(writer, Z_BLOCK);
	writer->gzip.next_out = chunk;
	writer->gzip.avail_out = sizeof(chunk);
	if (deflateParams(&writer->gzip, Z_BEST_SPEED, Z_DEFAULT_STRATEGY) == Z_OK)
		writer->gzip_level = Z_BEST_SPEED;
	fwrite(chunk, 1, sizeof(chunk) - writer->gzip.avail_out, writer->out);
}

static void compress_if_due(struct pprof_writer *writer)
{
	z_stream *gzip = &writer->gzip;

	if (!writer->out || arrlen(writer->bytes) < (gzip->state ? CHUNK_SIZE : MOST_BYTES_AT_ONCE))
		return;
	if (!gzip->state)
		start_gzip(writer, GZIP_LEVEL);
	if (writer->gzip_level == Z_NO_COMPRESSION && gzip->total_in >= MOST_BYTES_STORED)
		stop_storing(writer);
	else
		compress_pending(writer, Z_NO_FLUSH);
}

static void compress_at_once(const struct pprof_writer *writer)
{
	struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(LIBDEFLATE_LEVEL);

	if (!compressor)
		out_of_memory();

	size_t size = arrlenu(writer->bytes),
	       room = libdeflate_gzip_compress_bound(compressor, size);
	AUTO_FREE void *packed = xmalloc(room);

	fwrite(packed, 1, libdeflate_gzip_compress(compressor, writer->bytes, size, packed, room),
	       writer->out);
	libdeflate_free_compressor(compressor);
}

static uint32_t index_for_times(void *writer, string_id id)
{
	return string_index(writer, id);
}

/* In table entries, since the first release refuses more than 4 MiB of other top-level fields. */
static void write_times(struct pprof_writer *writer)
{
	AUTO_ARRFREE uint8_t *times = pprof_times_encode(writer->profile, index_for_times, writer);
	Pprof__Function message = PPROF__FUNCTION__INIT;

	message.id = writer->functions.count;
	for (size_t offset = 0; offset < arrlenu(times); offset += CHUNK_SIZE) {
		message.id++;
		message.times.data = times + offset;
		message.times.len = MIN(CHUNK_SIZE, arrlenu(times) - offset);
		write_entry(writer, PPROF_FUNCTIONS, &message.base);
		compress_if_due(writer);
	}
}

/* pprof takes the first mapping for the program that is named on its command line. */
static void write_main_mapping(struct pprof_writer *writer)
{
	const struct profile *profile = writer->profile;
	mapping_id program =
		profile->types ? profile_main_mapping(profile, profile->default_type) : 0;

	for (frame_id id = 0; program && !writer->regions.count && id < profile->frames.count;
	     id++) {
		const struct frame *frame = profile_frame(profile, id);

		if (frame->mapping == program)
			file_mapping_id(writer, pprof_region_of(&writer->places, frame));
	}
}

/* The first ids take one byte, which deep recursion makes a third of the file. */
static void write_commonest_locations(struct pprof_writer *writer)
{
	const struct profile *profile = writer->profile;
	AUTO_FREE uint32_t *uses = xcalloc(profile->frames.count, sizeof(*uses));
	size_t total = 0;

	for (uint32_t i = 0; i < profile->samples.count && total < MOST_SURVEYED_FRAMES;
	     i += SURVEY_STRIDE) {
		struct stack stack = profile_stack(profile, profile_sample(profile, i)->stack);

		total += stack.depth;
		for (size_t at = 0; at + 1 < stack.depth; at++)
			uses[stack.frames[at]] += !writer->is_inlined[stack.frames[at]] &&
						  !writer->is_inlined[stack.frames[at + 1]];
	}
	for (frame_id id = 0; total >= FEWEST_SURVEYED_FRAMES && id < profile->frames.count; id++) {
		if (uses[id] > total / SHORT_IDS)
			location_id(writer, &id, 1);
	}
}

static void write_profile(struct pprof_writer *writer)
{
	const struct profile *profile = writer->profile;

	writer->string_indexes = xcalloc(profile->strings.count, sizeof(uint32_t));
	writer->functions_by_name = xcalloc(profile->strings.count, sizeof(uint32_t));
	pprof_places_init(&writer->places, profile);
	writer->lone_frame_locations = xcalloc(profile->frames.count, sizeof(struct pprof_varint));
	writer->is_inlined = xcalloc(profile->frames.count, sizeof(bool));
	for (frame_id id = 0; id < profile->frames.count; id++)
		writer->is_inlined[id] = profile_frame(profile, id)->inlined;
	writer->packed_labels = xcalloc(profile->label_sets.count, sizeof(struct packed_labels));
	pprof_append_entry(&writer->bytes, PPROF_STRINGS, 0);
	write_main_mapping(writer);
	write_commonest_locations(writer);
	for (uint32_t sample = 0; sample < profile->samples.count; sample++) {
		write_sample(writer, sample);
		compress_if_due(writer);
	}
	write_times(writer);
	write_header(writer);
}

void pprof_write(const struct profile *profile, FILE *out)
{
	CLEANUP(pprof_writer_deinit)
	struct pprof_writer writer = { .profile = profile, .out = out };

	/* Only what is used takes memory, whereas growing would leave copies behind. */
	arrsetcap(writer.bytes, MOST_BYTES_AT_ONCE + CHUNK_SIZE);
	write_profile(&writer);
	if (writer.gzip.state)
		finish_gzip(&writer);
	else
		compress_at_once(&writer);
}

void pprof_write_transient(const struct profile *profile, FILE *out)
{
	CLEANUP(pprof_writer_deinit)
	struct pprof_writer writer = { .profile = profile, .out = out };

	start_gzip(&writer, Z_NO_COMPRESSION);
	write_profile(&writer);
	finish_gzip(&writer);
}

void *pprof_encode(const struct profile *profile, size_t *size)
{
	CLEANUP(pprof_writer_deinit) struct pprof_writer writer = { .profile = profile };

	write_profile(&writer);
	*size = arrlenu(writer.bytes);
	return xmemdup(writer.bytes, *size);
}
