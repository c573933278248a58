#include "graph/term.h"

#include <inttypes.h>
#include <string.h>

#include "base/containers.h"

#define NO_LABEL "[none]"

struct glossary {
	const struct profile *profile;
	bool by_name;
	struct interner identities;
	struct term **terms;
	uint32_t *scratch;
	term_id *frame_terms[ASPECT_COUNT];
};

/* The fields of a frame that an aspect looks at. It has no padding, and is hashed as bytes. */
struct identity {
	uint64_t address;
	string_id path, name, file;
	uint32_t line, inlined;
	/* No text holds a zero byte, so this field also keeps identities apart from texts. */
	uint32_t aspect;
};

struct glossary *glossary_create(const struct profile *profile, bool by_name)
{
	struct glossary *glossary = xcalloc(1, sizeof(*glossary));

	glossary->profile = profile;
	glossary->by_name = by_name;
	return glossary;
}

void glossary_destroy(struct glossary *glossary)
{
	if (!glossary)
		return;
	for (size_t i = 0; i < arrlenu(glossary->terms); i++)
		free(glossary->terms[i]);
	for (size_t aspect = 0; aspect < ASPECT_COUNT; aspect++)
		free(glossary->frame_terms[aspect]);
	arrfree(glossary->terms);
	arrfree(glossary->scratch);
	interner_deinit(&glossary->identities);
	free(glossary);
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

static struct term *append_term(struct glossary *glossary, const char *text)
{
	size_t size = strlen(text) + 1;
	struct term *term = xmalloc(sizeof(*term) + size);

	*term = (struct term){ .id = arrlenu(glossary->terms), .dso = "" };
	memcpy(term->text, text, size);
	arrput(glossary->terms, term);
	arrput(glossary->scratch, 0);
	return term;
}

term_id glossary_plain_term(struct glossary *glossary, const char *text)
{
	term_id id = interner_add(&glossary->identities, text, strlen(text));

	if (id == arrlenu(glossary->terms))
		append_term(glossary, text);
	return id;
}

term_id glossary_label_term(struct glossary *glossary, label_set_id labels, const char *key)
{
	const struct label *label = profile_find_label(glossary->profile, labels, key);

	if (!label)
		return glossary_plain_term(glossary, NO_LABEL);
	if (label->text)
		return glossary_plain_term(glossary,
					   profile_string(glossary->profile, label->text));

	AUTO_FREE char *number = xasprintf("%" PRId64, label->number);

	return glossary_plain_term(glossary, number);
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

static term_id frame_term(struct glossary *glossary, frame_id id, enum aspect aspect)
{
	const struct profile *profile = glossary->profile;
	const struct frame *frame = profile_frame(profile, id);
	size_t known = arrlenu(glossary->terms);
	AUTO_FREE char *text = NULL;
	term_id found;

	aspect = available_aspect(frame, aspect);
	/* As in perf, copies of a library under several paths are one `dso` row. */
	if (glossary->by_name || aspect == ASPECT_DSO) {
		text = frame_text(profile, frame, aspect);
		found = glossary_plain_term(glossary, text);
	} else {
		struct identity identity = frame_identity(profile, frame, aspect);

		found = interner_add(&glossary->identities, &identity, sizeof(identity));
		if (found == known)
			append_term(glossary, text = frame_text(profile, frame, aspect));
	}
	if (found == known && aspect != ASPECT_DSO) {
		struct term *term = glossary->terms[found];

		term->frame = id;
		if (names_function(aspect)) {
			term->kind = frame_kind(profile, frame);
			term->inlined = frame->inlined && !glossary->by_name;
			term->dso = basename(frame_mapping_path(profile, frame));
		}
	}
	return found;
}

const term_id *glossary_frame_terms(struct glossary *glossary, enum aspect aspect)
{
	if (glossary->frame_terms[aspect])
		return glossary->frame_terms[aspect];

	size_t count = glossary->profile->frames.count;
	term_id *terms = xcalloc(count, sizeof(*terms));

	for (frame_id frame = 0; frame < count; frame++)
		terms[frame] = frame_term(glossary, frame, aspect);
	return glossary->frame_terms[aspect] = terms;
}

const struct term *glossary_term(const struct glossary *glossary, term_id id)
{
	return glossary->terms[id];
}

size_t glossary_size(const struct glossary *glossary)
{
	return arrlenu(glossary->terms);
}

uint32_t *glossary_scratch(struct glossary *glossary)
{
	return glossary->scratch;
}

int term_compare(const struct term *a, const struct term *b)
{
	return strcmp(a->text, b->text) ?: strcmp(a->dso, b->dso) ?: a->inlined - b->inlined;
}
