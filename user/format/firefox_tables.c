#include "format/firefox_tables.h"

#include <json.h>
#include <string.h>

#include "base/containers.h"
#include "base/text.h"
#include "profile/runtimes.h"
#include "profile/wakers.h"

#define NO_PREFIX UINT32_MAX
/* Perfetto misreads a frame that names no library. */
#define NO_LIBRARY "stacktally"

struct gecko_frame {
	uint32_t location, line, category;
};

struct gecko_stack {
	uint32_t prefix, frame;
};

/* Colours are names that the Firefox Profiler knows. It takes the grey one for the default. */
static const struct {
	const char *name, *colour;
} categories[] = { [FIREFOX_OTHER] = { "Other", "grey" },
		   [FIREFOX_USER] = { "User", "yellow" },
		   [FIREFOX_KERNEL] = { "Kernel", "orange" },
		   [FIREFOX_JIT] = { "JIT", "green" },
		   [FIREFOX_SLEEPING] = { "Sleeping", "transparent" },
		   [FIREFOX_DISK] = { "Disk", "red" },
		   [FIREFOX_RUNNABLE] = { "Runnable", "lightblue" },
#define RUNTIME_CATEGORY(kind, room, mapping, language, ...) \
	[FIREFOX_RUNTIME + RUNTIME_##kind] = { language, "purple" },
		   FOR_EACH_RUNTIME(RUNTIME_CATEGORY) };

void firefox_tables_deinit(struct firefox_tables *tables)
{
	interner_deinit(&tables->strings);
	interner_deinit(&tables->frames);
	interner_deinit(&tables->stacks);
	hmfree(tables->known_frames);
	hmfree(tables->known_rows);
}

uint32_t firefox_add_string(struct firefox_tables *tables, const char *text)
{
	return interner_add(&tables->strings, text, strlen(text));
}

const char *firefox_category_name(enum firefox_category category)
{
	return categories[category].name;
}

enum firefox_category firefox_wait_category(const struct profile *profile, uint32_t row)
{
	const struct label *state =
		profile_find_label(profile, profile_sample(profile, row)->labels, LABEL_STATE);

	for (int wait = FIREFOX_SLEEPING; state && wait <= FIREFOX_RUNNABLE; wait++) {
		if (!strcasecmp(profile_string(profile, state->text), categories[wait].name))
			return wait;
	}
	return FIREFOX_OTHER;
}

static enum firefox_category code_category(const char *path)
{
	int runtime = mapping_runtime(path);

	if (runtime >= 0)
		return FIREFOX_RUNTIME + runtime;
	if (mapping_is_kernel(path))
		return FIREFOX_KERNEL;
	if (!strcmp(path, MAPPING_JIT))
		return FIREFOX_JIT;
	return *path ? FIREFOX_USER : FIREFOX_OTHER;
}

static uint32_t add_named_frame(struct firefox_tables *tables, const char *name, const char *path,
				uint32_t line, enum firefox_category category)
{
	AUTO_FREE char *location = xasprintf("%s (in %s)", *name ? name : FRAME_NAME_UNKNOWN,
					     *path ? basename(path) : NO_LIBRARY);
	AUTO_FREE char *printable = text_printable(location);
	struct gecko_frame frame = { firefox_add_string(tables, printable), line, category };

	return interner_add(&tables->frames, &frame, sizeof(frame));
}

static uint32_t add_frame(struct firefox_tables *tables, frame_id id)
{
	const struct firefox_known *known = hmgetp_null(tables->known_frames, id);

	if (known)
		return known->value;

	const struct profile *profile = tables->profile;
	const struct frame *frame = profile_frame(profile, id);
	const char *path = frame_mapping_path(profile, frame);
	const char *name = tables->names && tables->names[id] ?
				   tables->names[id] :
				   profile_string(profile, frame->name);
	uint32_t number = add_named_frame(tables, name, path, frame->line, code_category(path));

	hmput(tables->known_frames, id, number);
	return number;
}

static uint32_t extend_stack(struct firefox_tables *tables, uint32_t prefix, uint32_t frame)
{
	struct gecko_stack stack = { prefix, frame };

	return interner_add(&tables->stacks, &stack, sizeof(stack));
}

uint32_t firefox_add_stack(struct firefox_tables *tables, uint32_t row)
{
	const struct firefox_known *known = hmgetp_null(tables->known_rows, row);

	if (known)
		return known->value;

	const struct profile *profile = tables->profile;
	struct stack whole = profile_stack(profile, profile_sample(profile, row)->stack);
	struct stack frames = stack_of_waiter(profile, whole, profile_woken_by(profile));
	enum firefox_category wait = firefox_wait_category(profile, row);
	uint32_t stack = NO_PREFIX;

	for (size_t i = 0; i < MAX(frames.depth, 1); i++)
		stack = extend_stack(tables, stack,
				     add_frame(tables, frames.depth ? frames.frames[i] : 0));
	if (wait != FIREFOX_OTHER) {
		AUTO_FREE char *name = xasprintf("[%s]", categories[wait].name);

		stack = extend_stack(tables, stack, add_named_frame(tables, name, "", 0, wait));
	}
	hmput(tables->known_rows, row, stack);
	return stack;
}

void firefox_write_text(FILE *out, const char *before, const char *bytes)
{
	AUTO_FREE char *text = text_printable(bytes);
	json_object *string = json_object_new_string(text);

	if (!string)
		out_of_memory();
	fprintf(out, "%s%s", before,
		json_object_to_json_string_ext(string, JSON_C_TO_STRING_NOSLASHESCAPE));
	json_object_put(string);
}

static void write_number_or_null(FILE *out, uint32_t number, uint32_t none)
{
	if (number == none)
		fputs("null", out);
	else
		fprintf(out, "%u", number);
}

void firefox_write_tables(const struct firefox_tables *tables, FILE *out)
{
	fputs("\"stringTable\":[", out);
	for (uint32_t id = 0; id < tables->strings.count; id++)
		firefox_write_text(out, id ? "," : "", interner_key(&tables->strings, id));
	fputs("],\n\"frameTable\":{\"schema\":{\"location\":0,\"relevantForJS\":1,"
	      "\"innerWindowID\":2,\"implementation\":3,\"optimizations\":4,\"line\":5,"
	      "\"column\":6,\"category\":7,\"subcategory\":8},\"data\":[",
	      out);
	for (uint32_t id = 0; id < tables->frames.count; id++) {
		const struct gecko_frame *frame = interner_key(&tables->frames, id);

		fprintf(out, "%s[%u,false,0,null,null,", id ? "," : "", frame->location);
		write_number_or_null(out, frame->line, 0);
		fprintf(out, ",null,%u,0]", frame->category);
	}
	fputs("]},\n\"stackTable\":{\"schema\":{\"prefix\":0,\"frame\":1},\"data\":[", out);
	for (uint32_t id = 0; id < tables->stacks.count; id++) {
		const struct gecko_stack *stack = interner_key(&tables->stacks, id);

		fputs(id ? ",[" : "[", out);
		write_number_or_null(out, stack->prefix, NO_PREFIX);
		fprintf(out, ",%u]", stack->frame);
	}
	fputs("]}", out);
}

void firefox_write_categories(FILE *out)
{
	fputs("\"categories\":[", out);
	for (size_t i = 0; i < ARRAY_SIZE(categories); i++)
		fprintf(out, "%s{\"name\":\"%s\",\"color\":\"%s\",\"subcategories\":[\"Other\"]}",
			i ? "," : "", categories[i].name, categories[i].colour);
	fputc(']', out);
}
