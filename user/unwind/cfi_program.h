/*
 * Runs a function's call frame instructions, and gives its rows in turn. libdw runs them anew for
 * each row and keeps a tree of all functions, which takes many times the time and the memory.
 */
#pragma once

#include "arch/cfi_place.h"
#include "binary/eh_frame.h"

/* Compilers remember one state at a time. */
#define CFI_MOST_REMEMBERED 16

struct cfi_program {
	struct frame_section *section;
	/* The CIE whose instructions gave @initial, and whether they all ran. */
	uint64_t common_offset;
	bool has_initial;
	struct cfi_frame initial;

	struct cursor instructions;
	struct cfi_frame frame;
	struct cfi_frame remembered[CFI_MOST_REMEMBERED];
	size_t remembered_count;
	/* Where the next row starts, unless the last one ended further on. */
	uint64_t location;
	struct cfi_row row;
};

void cfi_program_init(struct cfi_program *program, struct frame_section *section);
/* @function is the one that was read from the section last. */
void cfi_program_start(struct cfi_program *program, const struct function_entry *function);
/* Sets @program->row. False at the function's end, and at an instruction that makes no sense. */
bool cfi_program_next_row(struct cfi_program *program);
