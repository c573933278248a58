/*
 * Display names: what frames and labels are called in a view. Things that merge there share one
 * display name. Text is neither escaped nor shortened, and a function's is qualified where
 * it has namesakes.
 */
#pragma once

#include "graph/function_names.h"

/* Dense, and meaningful only within one name table. */
typedef uint32_t display_name_id;

/* Which parts of a frame tell it from another, as pprof's option of this name does. */
enum granularity {
	GRANULARITY_FUNCTION,
	/* "name file.c:12" and "name 0x1a40" */
	GRANULARITY_FUNCTION_AND_LINE,
	GRANULARITY_FUNCTION_AND_ADDRESS,
	GRANULARITY_DSO,
	GRANULARITY_SOURCE_LINE,
	GRANULARITY_SOURCE_FILE,
	GRANULARITY_COUNT,
};

enum code_kind {
	/* A label, a file, or a reserved frame such as [truncated]. */
	CODE_NONE,
	CODE_USER,
	CODE_KERNEL,
	CODE_JIT,
	/* Of a language that mapping_runtime() knows by the display name's @dso. */
	CODE_RUNTIME,
};

struct display_name {
	display_name_id id;
	/* One of the frames that it stands for, or 0. */
	frame_id frame;
	enum code_kind kind;
	bool inlined;
	/* The file of code, without its directory; "" where there is none. */
	const char *dso;
	char text[];
};

/* Display names live as long as their name table, which must not outlive its profile. */
struct name_table;

/* Borrows @functions. With @by_name, only text tells display names apart, as a diff needs. */
struct name_table *name_table_create(const struct profile *profile,
				     const struct function_names *functions, bool by_name);
void name_table_destroy(struct name_table *table);

/* By frame id. Worked out on first use. */
const display_name_id *name_table_of_frames(struct name_table *table, enum granularity granularity);
display_name_id name_table_add_label(struct name_table *table, label_set_id labels,
				     const char *key);
display_name_id name_table_add_text(struct name_table *table, const char *text);

const struct display_name *name_table_get(const struct name_table *table, display_name_id id);
size_t name_table_size(const struct name_table *table);

/* A number for each display name, all 0, for grouping without hashing. To be left all 0. */
uint32_t *name_table_scratch(struct name_table *table);

/* An order that depends on the names alone, not on the order of the input. */
int display_name_compare(const struct display_name *a, const struct display_name *b);

/* A sample without frames stands under the empty frame, whose name is [unknown]. */
struct stack stack_or_unknown(struct stack stack);

/* Whether it is of interpreted or JIT-compiled code. */
bool frame_is_script(const struct profile *profile, const struct frame *frame);
/* The bare name, which filters match, for the caller to free. */
char *frame_function_name(const struct profile *profile, const struct frame *frame);
