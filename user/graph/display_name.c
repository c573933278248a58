#include "graph/display_name.h"

#include <inttypes.h>
#include <string.h>

#include "base/containers.h"
#include "profile/runtimes.h"

#define NO_LABEL "[none]"

struct name_table {
	const struct profile *profile;
	const struct function_names *functions;
	bool by_name;
	struct interner identities;
	struct display_name **names;
	uint32_t *scratch;
	display_name_id *of_frames[GRANULARITY_COUNT];
};

/* The fields of a frame that a granularity looks at. It has no padding, and is hashed as bytes. */
struct identity {
	uint64_t address;
	const char *qualified_name;
	uint32_t dso_file;
	string_id name, file;
	uint32_t line, inlined;
	/* No text holds a zero byte, so this field also keeps identities apart from texts. */
	uint32_t granularity;
};

struct name_table *name_table_create(const struct profile *profile,
				     const struct function_names *functions, bool by_name)
{
	struct name_table *table = xcalloc(1, sizeof(*table));

	table->profile = profile;
	table->functions = functions;
	table->by_name = by_name;
	return table;
}

void name_table_destroy(struct name_table *table)
{
	if (!table)
		return;
	for (size_t i = 0; i < arrlenu(table->names); i++)
		free(table->names[i]);
	for (size_t granularity = 0; granularity < GRANULARITY_COUNT; granularity++)
		free(table->of_frames[granularity]);
	arrfree(table->names);
	arrfree(table->scratch);
	interner_deinit(&table->identities);
	free(table);
}

struct stack stack_or_unknown(struct stack stack)
{
	static const frame_id empty_frame = 0;

	return stack.depth ? stack : (struct stack){ &empty_frame, 1 };
}

char *frame_function_name(const struct profile *profile, const struct frame *frame)
{
	const char *dso = basename(frame_mapping_path(profile, frame));

	if (frame->name)
		return xstrdup(profile_string(profile, frame->name));
	if (!frame->address)
		return xstrdup(FRAME_NAME_UNKNOWN);
	return xasprintf("%s%s0x%" PRIx64, dso, *dso ? "+" : "", frame->address);
}

static enum code_kind frame_kind(const struct profile *profile, const struct frame *frame)
{
	const char *name = profile_string(profile, frame->name);
	const char *dso = basename(frame_mapping_path(profile, frame));

	if (mapping_is_kernel(dso) || !strcmp(name, FRAME_NAME_KERNEL))
		return CODE_KERNEL;
	if (mapping_runtime(dso) >= 0)
		return CODE_RUNTIME;
	if (!strcmp(dso, MAPPING_JIT) ||
	    (!strncmp(dso, "perf-", strlen("perf-")) && strstr(dso, ".map")))
		return CODE_JIT;
	return !*dso && *name == '[' ? CODE_NONE : CODE_USER;
}

bool frame_is_script(const struct profile *profile, const struct frame *frame)
{
	enum code_kind kind = frame_kind(profile, frame);

	return kind == CODE_JIT || kind == CODE_RUNTIME;
}

static struct display_name *append_display_name(struct name_table *table, const char *text)
{
	size_t size = strlen(text) + 1;
	struct display_name *display_name = xmalloc(sizeof(*display_name) + size);

	*display_name = (struct display_name){ .id = arrlenu(table->names), .dso = "" };
	memcpy(display_name->text, text, size);
	arrput(table->names, display_name);
	arrput(table->scratch, 0);
	return display_name;
}

display_name_id name_table_add_text(struct name_table *table, const char *text)
{
	display_name_id id = interner_add(&table->identities, text, strlen(text));

	if (id == arrlenu(table->names))
		append_display_name(table, text);
	return id;
}

display_name_id name_table_add_label(struct name_table *table, label_set_id labels, const char *key)
{
	const struct label *label = profile_find_label(table->profile, labels, key);

	if (!label)
		return name_table_add_text(table, NO_LABEL);
	if (label->text)
		return name_table_add_text(table, profile_string(table->profile, label->text));

	AUTO_FREE char *number = xasprintf("%" PRId64, label->number);

	return name_table_add_text(table, number);
}

static bool names_function(enum granularity granularity)
{
	return granularity <= GRANULARITY_FUNCTION_AND_ADDRESS;
}

/* Code with no line or address is still told apart by its function. */
static enum granularity available_granularity(const struct frame *frame,
					      enum granularity granularity)
{
	if ((granularity == GRANULARITY_FUNCTION_AND_LINE ||
	     granularity == GRANULARITY_SOURCE_LINE) &&
	    !frame->file)
		return GRANULARITY_FUNCTION;
	if (granularity == GRANULARITY_FUNCTION_AND_ADDRESS && (!frame->address || !frame->name))
		return GRANULARITY_FUNCTION;
	return granularity;
}

static struct identity frame_identity(const struct name_table *table, frame_id id,
				      enum granularity granularity)
{
	const struct frame *frame = profile_frame(table->profile, id);
	struct identity identity = { .granularity = granularity };

	if (names_function(granularity)) {
		identity.dso_file = table->functions->files[id];
		identity.qualified_name = table->functions->texts[id];
		identity.name = frame->name;
		identity.inlined = frame->inlined;
		if (granularity == GRANULARITY_FUNCTION_AND_ADDRESS || !frame->name)
			identity.address = frame->address;
	}
	if (granularity == GRANULARITY_FUNCTION_AND_LINE || granularity == GRANULARITY_SOURCE_LINE)
		identity.line = frame->line;
	if (granularity == GRANULARITY_FUNCTION_AND_LINE ||
	    granularity == GRANULARITY_SOURCE_LINE || granularity == GRANULARITY_SOURCE_FILE)
		identity.file = frame->file;
	return identity;
}

static char *frame_text(const struct name_table *table, frame_id id, enum granularity granularity)
{
	const struct profile *profile = table->profile;
	const struct frame *frame = profile_frame(profile, id);
	const char *qualified = table->functions->texts[id];
	const char *file = basename(profile_string(profile, frame->file));
	const char *dso = basename(frame_mapping_path(profile, frame));
	AUTO_FREE char *name = qualified ? xstrdup(qualified) : frame_function_name(profile, frame);

	switch (granularity) {
	case GRANULARITY_FUNCTION_AND_LINE:
		return xasprintf("%s %s:%d", name, file, (int)frame->line);
	case GRANULARITY_FUNCTION_AND_ADDRESS:
		return xasprintf("%s 0x%" PRIx64, name, frame->address);
	case GRANULARITY_DSO:
		return xstrdup(*dso ? dso : FRAME_NAME_UNKNOWN);
	case GRANULARITY_SOURCE_LINE:
		return xasprintf("%s:%d", file, (int)frame->line);
	case GRANULARITY_SOURCE_FILE:
		return xstrdup(*file ? file : FRAME_NAME_UNKNOWN);
	default:
		return TAKE(name);
	}
}

static display_name_id frame_display_name(struct name_table *table, frame_id id,
					  enum granularity granularity)
{
	const struct profile *profile = table->profile;
	const struct frame *frame = profile_frame(profile, id);
	size_t known = arrlenu(table->names);
	AUTO_FREE char *text = NULL;
	display_name_id found;

	granularity = available_granularity(frame, granularity);
	/* As in perf, copies of a library under several paths are one `dso` row. */
	if (table->by_name || granularity == GRANULARITY_DSO) {
		text = frame_text(table, id, granularity);
		found = name_table_add_text(table, text);
	} else {
		struct identity identity = frame_identity(table, id, granularity);

		found = interner_add(&table->identities, &identity, sizeof(identity));
		if (found == known)
			append_display_name(table, text = frame_text(table, id, granularity));
	}
	if (found == known && granularity != GRANULARITY_DSO) {
		struct display_name *display_name = table->names[found];

		display_name->frame = id;
		if (names_function(granularity)) {
			display_name->kind = frame_kind(profile, frame);
			display_name->inlined = frame->inlined && !table->by_name;
			display_name->dso = basename(frame_mapping_path(profile, frame));
		}
	}
	return found;
}

const display_name_id *name_table_of_frames(struct name_table *table, enum granularity granularity)
{
	if (table->of_frames[granularity])
		return table->of_frames[granularity];

	size_t count = table->profile->frames.count;
	display_name_id *display_names = xcalloc(count, sizeof(*display_names));

	for (frame_id frame = 0; frame < count; frame++)
		display_names[frame] = frame_display_name(table, frame, granularity);
	return table->of_frames[granularity] = display_names;
}

const struct display_name *name_table_get(const struct name_table *table, display_name_id id)
{
	return table->names[id];
}

size_t name_table_size(const struct name_table *table)
{
	return arrlenu(table->names);
}

uint32_t *name_table_scratch(struct name_table *table)
{
	return table->scratch;
}

int display_name_compare(const struct display_name *a, const struct display_name *b)
{
	return strcmp(a->text, b->text) ?: strcmp(a->dso, b->dso) ?: a->inlined - b->inlined;
}
