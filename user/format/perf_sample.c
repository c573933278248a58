#include "format/perf_sample.h"

#include <inttypes.h>

#include "base/containers.h"
#include "format/limits.h"
#include "format/reader.h"

#define SAMPLES_COLUMN 0
#define UNNAMED_EVENT "period"
#define FIRST_KERNEL_ADDRESS 0xff00000000000000

void perf_sample_deinit(struct perf_sample *sample)
{
	arrfree(sample->frames);
	arrfree(sample->stack);
}

static label_set_id add_labels(struct profile *profile, const struct perf_header *header)
{
	const struct {
		bool present;
		const char *key;
		struct span text;
		int64_t number;
	} candidates[] = {
		{ span_size(header->comm), LABEL_COMM, header->comm },
		{ span_size(header->event), LABEL_EVENT, header->event },
		{ header->has_pid, LABEL_PID, .number = header->pid },
		{ header->has_tid, LABEL_TID, .number = header->tid },
	};
	struct label labels[ARRAY_SIZE(candidates)];
	size_t count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(candidates); i++) {
		if (candidates[i].present)
			labels[count++] =
				(struct label){ profile_add_string(profile, candidates[i].key),
						reader_add_span(profile, candidates[i].text),
						candidates[i].number };
	}
	return profile_add_label_set(profile, labels, count);
}

static size_t event_column(struct profile *profile, const struct perf_header *header)
{
	if (!span_size(header->event))
		return header->has_period ? profile_add_type(profile, UNNAMED_EVENT, UNIT_COUNT) :
					    SAMPLES_COLUMN;

	const char *event = profile_string(profile, reader_add_span(profile, header->event));
	bool is_time = header->has_period && perf_event_is_clock(event);

	/* `branches` is also the name of a hardware event. */
	if (strcmp(event, SAMPLE_TYPE_BRANCHES) == 0 || strcmp(event, SAMPLE_TYPE_SAMPLES) == 0) {
		AUTO_FREE char *distinct = xasprintf("%s:event", event);

		return profile_add_type(profile, distinct, UNIT_COUNT);
	}
	return profile_add_type(profile, event, is_time ? UNIT_NANOSECONDS : UNIT_COUNT);
}

bool perf_sample_begin(struct perf_sample *sample, const struct perf_header *header)
{
	arrclear(sample->frames);
	sample->labels = add_labels(sample->profile, header);
	sample->column = event_column(sample->profile, header);
	sample->weight = header->has_period ? (int64_t)header->period : 1;
	sample->time_ms = header->has_time && header->seconds < MAX_SECONDS ?
				  perf_time_ms(header->seconds) :
				  -1;
	return profile_type_count(sample->profile) <= MAX_SAMPLE_TYPES;
}

/* The model knows the kernel by one name, and a module by the ".ko" in its file's. */
static mapping_id add_mapping(struct profile *profile, const struct perf_place *place)
{
	const char *path = profile_string(profile, reader_add_span(profile, place->file));
	bool in_kernel = place->address >= FIRST_KERNEL_ADDRESS && strcmp(path, "[vsyscall]") != 0;

	if (strcmp(path, FRAME_NAME_UNKNOWN) == 0)
		return 0;
	if (in_kernel && *path == '[' && span_ends_with(place->file, "]") && !strchr(path, '.')) {
		AUTO_FREE char *module = xasprintf("%.*s.ko", (int)strlen(path) - 2, path + 1);

		return profile_add_mapping(profile, module, "");
	}
	/* Where perf has found the kernel's image, it prints that file and offsets in it. */
	if ((in_kernel && !strstr(path, ".ko")) ||
	    span_starts_with(span_of(basename(path)), "vmlinux"))
		path = MAPPING_KERNEL;
	return profile_add_mapping(profile, path, "");
}

static struct frame make_frame(struct profile *profile, const struct perf_place *place)
{
	struct frame frame = { .address = place->address,
			       .mapping = add_mapping(profile, place),
			       .name = reader_add_span(profile, place->symbol),
			       .inlined = place->inlined };

	if (!frame.name && !frame.mapping) {
		AUTO_FREE char *address = xasprintf("0x%" PRIx64, frame.address);

		frame.name = profile_add_string(profile, address);
	} else if (!frame.name || (frame.address && span_is(place->symbol, FRAME_NAME_UNKNOWN))) {
		reader_name_by_address(profile, &frame);
	}
	return frame;
}

void perf_sample_add_frame(struct perf_sample *sample, const struct perf_place *place)
{
	arrput(sample->frames, make_frame(sample->profile, place));
}

void perf_sample_set_source(struct perf_sample *sample, const struct perf_source_line *source)
{
	struct frame *frame = &arrlast(sample->frames);

	frame->file = reader_add_span(sample->profile, source->file);
	frame->line = source->line <= MAX_SOURCE_LINE ? source->line : 0;
	frame->inlined |= source->inlined;
}

void perf_sample_add_branch(struct perf_sample *sample, const struct perf_branch *branch)
{
	struct profile *profile = sample->profile;
	struct frame from = make_frame(profile, &branch->from);
	struct frame to = make_frame(profile, &branch->to);
	frame_id ends[2];

	from.inlined = to.inlined = false;
	ends[0] = profile_add_frame(profile, &from);
	ends[1] = profile_add_frame(profile, &to);

	size_t column = profile_add_type(profile, SAMPLE_TYPE_BRANCHES, UNIT_COUNT);
	stack_id stack = profile_add_stack(profile, ends, ARRAY_SIZE(ends));

	profile_add_sample(profile, stack, sample->labels)[column]++;
}

/*
 * perf gives an inlined call no file; it has that of the frame above it at the same address. With
 * no such frame it is a physical function, whose name in DWARF differs from its symbol.
 */
static void settle_inlined(struct frame *frame, const struct frame *caller)
{
	if (frame->inlined && caller && caller->address == frame->address)
		frame->mapping = caller->mapping;
	else
		frame->inlined = false;
}

bool perf_sample_commit(struct perf_sample *sample)
{
	struct profile *profile = sample->profile;
	size_t depth = arrlenu(sample->frames);

	arrclear(sample->stack);
	for (size_t i = depth; i--;) {
		settle_inlined(&sample->frames[i], i + 1 < depth ? &sample->frames[i + 1] : NULL);
		arrput(sample->stack, profile_add_frame(profile, &sample->frames[i]));
	}
	if (profile->default_type == SAMPLES_COLUMN)
		profile->default_type = sample->column;

	stack_id stack = profile_add_stack(profile, sample->stack, depth);
	uint32_t row = profile_add_row(profile, stack, sample->labels);
	int64_t *values = profile_row_values(profile, row);

	values[SAMPLES_COLUMN]++;
	if (sample->column == SAMPLES_COLUMN)
		return true;
	if (sample->time_ms >= 0)
		timeline_add(profile, (struct timeline_event){ sample->time_ms, sample->weight,
							       .sample = row, .count = 1,
							       .column = sample->column });
	return !__builtin_add_overflow(values[sample->column], sample->weight,
				       &values[sample->column]);
}
