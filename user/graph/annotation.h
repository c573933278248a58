/* One function's samples by source line and by instruction. */
#pragma once

#include "format/source_file.h"
#include "graph/selection.h"

#define AUTO_ANNOTATION CLEANUP(annotation_destroy_indirect)

/* As in a report: @self where the sample fell, @children where it fell or passed. */
struct annotated_tally {
	struct tally children, self;
	/* As @children's weight, but recursion counts only for the function's innermost frame. */
	int64_t heat;
	/* Private. */
	uint32_t last_sample_plus_one;
};

struct source_place {
	/* NULL and 0 where unknown. */
	struct source_file *file;
	uint32_t line;
};

struct annotated_line {
	struct source_place place;
	/* The function that the line is of. From @depth 1 it was inlined in the line above. */
	const struct display_name *function;
	uint32_t depth;
	struct annotated_tally tally;
};

struct annotated_instruction {
	/* In the file, as a frame's address is. */
	uint64_t offset;
	uint32_t size;
	/* As linked, if @text is known. */
	uint64_t address;
	/* NULL without the program. */
	char *text;
	/* The innermost, and the function inlined there or NULL. */
	struct source_place place;
	char *inlined;
	/* The address to which it jumps within the function, or 0. */
	uint64_t jump_target;
	/* Self includes inlined code. */
	struct annotated_tally tally;
};

/* It owns all strings that are not const. The arrays are stb_ds's. */
struct annotation {
	const struct selection *selection;
	const struct display_name *function;
	/* Those of its row. */
	struct annotated_tally tally;
	/* The part of its Children that fell in calls inlined in it. */
	struct tally inlined;
	/* By file and line, each followed by those inlined in it. */
	struct annotated_line *lines;
	struct source_file **files;

	/* Where its code is; and a process that ran it, or 0. */
	const char *path, *build_id;
	int64_t pid;
	/* The samples are of several builds, whose addresses have nothing to do with each other. */
	bool mixes_builds;
	/* By offset. At first, one of size 1 for each sampled address. */
	struct annotated_instruction *instructions;
	/* Why they have no text, or NULL. */
	char *code_remark;
};

/* Whoever may read files: it sets the code, and fills in the source files. */
struct annotator {
	void (*complete)(void *context, struct annotation *annotation);
	void *context;
};

/* Borrows @selection. @function is of GRANULARITY_FUNCTION. */
struct annotation *annotation_create(const struct selection *selection,
				     const struct display_name *function);
void annotation_destroy(struct annotation *annotation);

/* Adds the file where it is new. */
struct source_place annotation_place(struct annotation *annotation, const char *path,
				     uint32_t line);

/* Takes @instructions, which are by offset and do not overlap, and counts their samples. */
void annotation_set_code(struct annotation *annotation, struct annotated_instruction *instructions);
void annotated_instructions_free(struct annotated_instruction *instructions);

/* Whether the text of any of the function's own lines is at hand. */
bool annotation_has_source(const struct annotation *annotation);
/* NULL where it is not at hand. */
const char *source_place_text(struct source_place place);

static inline void annotation_destroy_indirect(struct annotation **annotation)
{
	annotation_destroy(*annotation);
}
