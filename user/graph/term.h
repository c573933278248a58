/*
 * Terms: what frames and labels are called in a view. Things that merge there share one term.
 * Text is as the profile has it, neither escaped nor shortened.
 */
#pragma once

#include "profile/profile.h"

/* Dense, and meaningful only within one glossary. */
typedef uint32_t term_id;

/* What is looked at in a frame. */
enum aspect {
	ASPECT_FUNCTION,
	/* "name file.c:12" and "name 0x1a40" */
	ASPECT_FUNCTION_AND_LINE,
	ASPECT_FUNCTION_AND_ADDRESS,
	ASPECT_DSO,
	ASPECT_SOURCE_LINE,
	ASPECT_SOURCE_FILE,
	ASPECT_COUNT,
};

enum code_kind {
	/* A label, a file, or a reserved frame such as [truncated]. */
	CODE_NONE,
	CODE_USER,
	CODE_KERNEL,
	CODE_JIT,
	CODE_PYTHON,
};

struct term {
	term_id id;
	/* One of the frames that it stands for, or 0. */
	frame_id frame;
	enum code_kind kind;
	bool inlined;
	/* The file of code, without its directory; "" where there is none. */
	const char *dso;
	char text[];
};

/* Terms live as long as their glossary, which must not outlive its profile. */
struct glossary;

/* With @by_name, only text tells terms apart, so that two builds of a program can be compared. */
struct glossary *glossary_create(const struct profile *profile, bool by_name);
void glossary_destroy(struct glossary *glossary);

/* By frame id. Worked out on first use. */
const term_id *glossary_frame_terms(struct glossary *glossary, enum aspect aspect);
term_id glossary_label_term(struct glossary *glossary, label_set_id labels, const char *key);
term_id glossary_plain_term(struct glossary *glossary, const char *text);

const struct term *glossary_term(const struct glossary *glossary, term_id id);
size_t glossary_size(const struct glossary *glossary);

/* A number for each term, all 0, for grouping without hashing. To be left all 0. */
uint32_t *glossary_scratch(struct glossary *glossary);

/* An order that depends on the names alone, not on the order of the input. */
int term_compare(const struct term *a, const struct term *b);

/* A sample without frames stands under the empty frame, whose name is [unknown]. */
struct stack stack_or_unknown(struct stack stack);

const char *frame_mapping_path(const struct profile *profile, const struct frame *frame);
/* The name that views show, for the caller to free. */
char *frame_function_name(const struct profile *profile, const struct frame *frame);
