/* The entries of call frame information. They survive stripping, and say where functions are. */
#pragma once

#include "binary/load_image.h"

/* What the functions of one CIE have in common. */
struct common_entry {
	uint64_t offset;
	struct cursor instructions;
	uint64_t code_alignment;
	int64_t data_alignment;
	uint64_t return_column;
	uint8_t address_encoding;
	bool has_augmentation_data;
	bool is_signal;
};

/* .eh_frame or .debug_frame. It borrows the bytes from the Elf. */
struct frame_section {
	const unsigned char *identity;
	Elf_Data data;
	uint64_t address;
	bool is_eh_frame;
	/* That of the function that was read last. */
	struct common_entry common;
};

/* An FDE. Its addresses are link-time addresses. */
struct function_entry {
	uint64_t offset;
	struct address_range range;
	struct cursor instructions;
};

/* Where the file has no such section, it is empty. */
struct frame_section eh_frame_section(Elf *elf);
/* A compressed section must have been inflated. */
struct frame_section debug_frame_section(Elf *elf);

/* Reads the first function from *@offset on, and moves that past it. False at the end. */
bool frame_section_next(struct frame_section *section, uint64_t *offset,
			struct function_entry *function);
/* Reads an address as the last function's entry writes them. @cursor is within @section. */
uint64_t frame_section_read_address(const struct frame_section *section, struct cursor *cursor);

/* An stb_ds array, sorted for address_ranges_find(), that the caller frees. NULL for none. */
struct address_range *eh_frame_functions(Elf *elf);
