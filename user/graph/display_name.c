#include "graph/display_name.h"

#include <inttypes.h>
#include <string.h>

#include "base/containers.h"

#define NO_LABEL "[none]"

struct name_table {
	const struct profile *profile;
	bool by_name;
	struct interner identities;
	struct display_name **display_names;
	uint32_t *scratch;
	display_name_id *frame_display_names[ASPECT_COUNT];
};

/* The fields of a frame that an aspect looks at. It has no padding, and is hashed as bytes. */
struct identity {
	uint64_t address;
	string_id path, name, file;
	uint32_t line, inlined;
	/* No text holds a zero byte, so this field also keeps identities apart from texts. */
	uint32_t aspect;
};

struct name_table *name_table_create(const struct profile *profile, bool by_name)
{
	struct name_table *name_table = xcalloc(1, sizeof(*name_table));

	name_table->profile = profile;
	name_table->by_name = by_name;
	return name_table;
}

void name_table_destroy(struct name_table *name_table)
{
	if (!name_table)
		return;
	for (size_t i = 0; i < arrlenu(name_table->display_names); i++)
		free(name_table->display_names[i]);
	for (size_t aspect = 0; aspect < ASPECT_COUNT; aspect++)
		free(name_table->frame_display_names[aspect]);
	arrfree(name_table->display_names);
	arrfree(name_table->scratch);
	interner_deinit(&name_table->identities);
	free(name_table);
}

struct stack stack_or_unknown(struct stack stack)
{
	static const frame_id empty_frame = 0;

	return stack.depth ? stack : (struct stack){ &empty_frame, 1 };
}

const char *frame_mapping_path(const struct profile *profile, const struct frame *frame)
{
	return profile_string(profile, profile_mapping(profile, frame->mapping)->path);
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
	const char *module_ending = strstr(dso, ".ko");

	if (!strncmp(dso, "[kernel.", strlen("[kernel.")) ||
	    !strncmp(dso, "vmlinux", strlen("vmlinux")) || !strcmp(name, FRAME_NAME_KERNEL) ||
	    (module_ending && strchr(".", module_ending[strlen(".ko")])))
		return CODE_KERNEL;
	if (!strcmp(dso, MAPPING_PYTHON))
		return CODE_PYTHON;
	if (!strcmp(dso, MAPPING_JIT) ||
	    (!strncmp(dso, "perf-", strlen("perf-")) && strstr(dso, ".map")))
		return CODE_JIT;
	return !*dso && *name == '[' ? CODE_NONE : CODE_USER;
}

static struct display_name *append_display_name(struct name_table *name_table, const char *text)
{
	size_t size = strlen(text) + 1;
	struct display_name *display_name = xmalloc(sizeof(*display_name) + size);

	*display_name =
		(struct display_name){ .id = arrlenu(name_table->display_names), .dso = "" };
	memcpy(display_name->text, text, size);
	arrput(name_table->display_names, display_name);
	arrput(name_table->scratch, 0);
	return display_name;
}

display_name_id name_table_plain_display_name(struct name_table *name_table, const char *text)
{
	display_name_id id = interner_add(&name_table->identities, text, strlen(text));

	if (id == arrlenu(name_table->display_names))
		append_display_name(name_table, text);
	return id;
}

display_name_id name_table_label_display_name(struct name_table *name_table, label_set_id labels,
					      const char *key)
{
	const struct label *label = profile_find_label(name_table->profile, labels, key);

	if (!label)
		return name_table_plain_display_name(name_table, NO_LABEL);
	if (label->text)
		return name_table_plain_display_name(
			name_table, profile_string(name_table->profile, label->text));

	AUTO_FREE char *number = xasprintf("%" PRId64, label->number);

	return name_table_plain_display_name(name_table, number);
}

static bool names_function(enum aspect aspect)
{
	return aspect <= ASPECT_FUNCTION_AND_ADDRESS;
}

/* Code with no line or address is still told apart by its function. */
static enum aspect available_aspect(const struct frame *frame, enum aspect aspect)
{
	if ((aspect == ASPECT_FUNCTION_AND_LINE || aspect == ASPECT_SOURCE_LINE) && !frame->file)
		return ASPECT_FUNCTION;
	if (aspect == ASPECT_FUNCTION_AND_ADDRESS && (!frame->address || !frame->name))
		return ASPECT_FUNCTION;
	return aspect;
}

static struct identity frame_identity(const struct profile *profile, const struct frame *frame,
				      enum aspect aspect)
{
	struct identity identity = { .aspect = aspect };

	if (names_function(aspect)) {
		identity.path = profile_mapping(profile, frame->mapping)->path;
		identity.name = frame->name;
		identity.inlined = frame->inlined;
		if (aspect == ASPECT_FUNCTION_AND_ADDRESS || !frame->name)
			identity.address = frame->address;
	}
	if (aspect == ASPECT_FUNCTION_AND_LINE || aspect == ASPECT_SOURCE_LINE)
		identity.line = frame->line;
	if (aspect == ASPECT_FUNCTION_AND_LINE || aspect == ASPECT_SOURCE_LINE ||
	    aspect == ASPECT_SOURCE_FILE)
		identity.file = frame->file;
	return identity;
}

static char *frame_text(const struct profile *profile, const struct frame *frame,
			enum aspect aspect)
{
	const char *file = basename(profile_string(profile, frame->file));
	const char *dso = basename(frame_mapping_path(profile, frame));
	AUTO_FREE char *name = frame_function_name(profile, frame);

	switch (aspect) {
	case ASPECT_FUNCTION_AND_LINE:
		return xasprintf("%s %s:%d", name, file, (int)frame->line);
	case ASPECT_FUNCTION_AND_ADDRESS:
		return xasprintf("%s 0x%" PRIx64, name, frame->address);
	case ASPECT_DSO:
		return xstrdup(*dso ? dso : FRAME_NAME_UNKNOWN);
	case ASPECT_SOURCE_LINE:
		return xasprintf("%s:%d", file, (int)frame->line);
	case ASPECT_SOURCE_FILE:
		return xstrdup(*file ? file : FRAME_NAME_UNKNOWN);
	default:
		return TAKE(name);
	}
}

static display_name_id frame_display_name(struct name_table *name_table, frame_id id,
					  enum aspect aspect)
{
	const struct profile *profile = name_table->profile;
	const struct frame *frame = profile_frame(profile, id);
	size_t known = arrlenu(name_table->display_names);
	AUTO_FREE char *text = NULL;
	display_name_id found;

	aspect = available_aspect(frame, aspect);
	/* As in perf, copies of a library under several paths are one `dso` row. */
	if (name_table->by_name || aspect == ASPECT_DSO) {
		text = frame_text(profile, frame, aspect);
		found = name_table_plain_display_name(name_table, text);
	} else {
		struct identity identity = frame_identity(profile, frame, aspect);

		found = interner_add(&name_table->identities, &identity, sizeof(identity));
		if (found == known)
			append_display_name(name_table, text = frame_text(profile, frame, aspect));
	}
	if (found == known && aspect != ASPECT_DSO) {
		struct display_name *display_name = name_table->display_names[found];

		display_name->frame = id;
		if (names_function(aspect)) {
			display_name->kind = frame_kind(profile, frame);
			display_name->inlined = frame->inlined && !name_table->by_name;
			display_name->dso = basename(frame_mapping_path(profile, frame));
		}
	}
	return found;
}

const display_name_id *name_table_frame_display_names(struct name_table *name_table,
						      enum aspect aspect)
{
	if (name_table->frame_display_names[aspect])
		return name_table->frame_display_names[aspect];

	size_t count = name_table->profile->frames.count;
	display_name_id *display_names = xcalloc(count, sizeof(*display_names));

	for (frame_id frame = 0; frame < count; frame++)
		display_names[frame] = frame_display_name(name_table, frame, aspect);
	return name_table->frame_display_names[aspect] = display_names;
}

const struct display_name *name_table_display_name(const struct name_table *name_table,
						   display_name_id id)
{
	return name_table->display_names[id];
}

size_t name_table_size(const struct name_table *name_table)
{
	return arrlenu(name_table->display_names);
}

uint32_t *name_table_scratch(struct name_table *name_table)
{
	return name_table->scratch;
}

int display_name_compare(const struct display_name *a, const struct display_name *b)
{
	return strcmp(a->text, b->text) ?: strcmp(a->dso, b->dso) ?: a->inlined - b->inlined;
}
