#include "unwind/cfi_program.h"

#include <dwarf.h>

#include "base/memory.h"

/* Three instructions have an operand in these bits of their opcode. */
#define OPERAND_MASK 0x3f
#define NO_COLUMN (-1)

void cfi_program_init(struct cfi_program *program, struct frame_section *section)
{
	*program = (struct cfi_program){ section, .common_offset = UINT64_MAX };
}

static int place_of_column(const struct cfi_program *program, uint64_t column)
{
	if (column < UNWIND_REGISTERS)
		return (int)column;
	return column == program->section->common.return_column ? UNWIND_REGISTERS : NO_COLUMN;
}

static void set_place(struct cfi_program *program, uint64_t column, struct cfi_place place)
{
	int index = place_of_column(program, column);

	if (index != NO_COLUMN)
		program->frame.places[index] = place;
}

static void restore_place(struct cfi_program *program, uint64_t column)
{
	int index = place_of_column(program, column);

	if (index != NO_COLUMN)
		program->frame.places[index] = program->initial.places[index];
}

static uint64_t read_unsigned(struct cfi_program *program)
{
	return cursor_read_uleb128(&program->instructions);
}

static uint64_t read_factored(struct cfi_program *program, bool is_signed)
{
	uint64_t factor = program->section->common.data_alignment;

	return factor * (is_signed ? (uint64_t)cursor_read_sleb128(&program->instructions) :
				     read_unsigned(program));
}

static struct cursor read_block(struct cfi_program *program)
{
	return cursor_take(&program->instructions, read_unsigned(program));
}

static struct cfi_place in_register(uint64_t number)
{
	if (number >= UNWIND_REGISTERS)
		return (struct cfi_place){ CFI_ELSEWHERE };
	return (struct cfi_place){ CFI_IN_REGISTER, number };
}

/* For an instruction whose first operand, a column, has been read. */
static struct cfi_place read_place(struct cfi_program *program, uint8_t opcode)
{
	switch (opcode) {
	case DW_CFA_undefined:
		return (struct cfi_place){ CFI_UNDEFINED };
	case DW_CFA_same_value:
		return (struct cfi_place){ CFI_UNCHANGED };
	case DW_CFA_offset_extended:
	case DW_CFA_offset_extended_sf:
		return cfi_place_at_cfa(read_factored(program, opcode != DW_CFA_offset_extended));
	case DW_CFA_GNU_negative_offset_extended:
		return cfi_place_at_cfa(-read_factored(program, false));
	case DW_CFA_register:
		return in_register(read_unsigned(program));
	case DW_CFA_expression:
		return cfi_place_of_expression(read_block(program));
	case DW_CFA_val_expression:
		read_block(program);
		return (struct cfi_place){ CFI_ELSEWHERE };
	case DW_CFA_val_offset:
	case DW_CFA_val_offset_sf:
		read_factored(program, opcode != DW_CFA_val_offset);
		return (struct cfi_place){ CFI_ELSEWHERE };
	default:
		program->instructions = CURSOR_FAILED;
		return (struct cfi_place){ CFI_ELSEWHERE };
	}
}

/* Changing a register or an offset that is not there leaves the CFA unknown. */
static void define_cfa(struct cfi_program *program, uint8_t opcode)
{
	struct cfi_frame *frame = &program->frame;

	frame->cfa_expression = (struct cursor){};
	switch (opcode) {
	case DW_CFA_def_cfa:
	case DW_CFA_def_cfa_sf:
		frame->has_cfa_register = true;
		frame->cfa_register = read_unsigned(program);
		frame->cfa_offset = opcode == DW_CFA_def_cfa ? read_unsigned(program) :
							       read_factored(program, true);
		break;
	case DW_CFA_def_cfa_register:
		frame->cfa_register = read_unsigned(program);
		break;
	case DW_CFA_def_cfa_offset:
		frame->cfa_offset = read_unsigned(program);
		break;
	case DW_CFA_def_cfa_offset_sf:
		frame->cfa_offset = read_factored(program, true);
		break;
	default:
		frame->has_cfa_register = false;
		frame->cfa_expression = read_block(program);
	}
}

static void remember_state(struct cfi_program *program)
{
	if (program->remembered_count < CFI_MOST_REMEMBERED)
		program->remembered[program->remembered_count++] = program->frame;
	else
		program->instructions = CURSOR_FAILED;
}

static void restore_state(struct cfi_program *program)
{
	if (program->remembered_count)
		program->frame = program->remembered[--program->remembered_count];
	else
		program->instructions = CURSOR_FAILED;
}

static void advance(struct cfi_program *program, uint64_t distance)
{
	program->location += distance * program->section->common.code_alignment;
}

static void run_instruction(struct cfi_program *program)
{
	struct cursor *instructions = &program->instructions;
	uint8_t opcode = cursor_read(instructions, 1);
	uint64_t operand = opcode & OPERAND_MASK;

	switch (opcode == operand ? opcode : opcode - operand) {
	case DW_CFA_advance_loc:
		advance(program, operand);
		break;
	case DW_CFA_advance_loc1:
	case DW_CFA_advance_loc2:
	case DW_CFA_advance_loc4:
		advance(program, cursor_read(instructions, 1U << (opcode - DW_CFA_advance_loc1)));
		break;
	case DW_CFA_set_loc:
		program->location = frame_section_read_address(program->section, instructions);
		break;
	case DW_CFA_offset:
		set_place(program, operand, cfi_place_at_cfa(read_factored(program, false)));
		break;
	case DW_CFA_restore:
		restore_place(program, operand);
		break;
	case DW_CFA_restore_extended:
		restore_place(program, read_unsigned(program));
		break;
	case DW_CFA_def_cfa:
	case DW_CFA_def_cfa_sf:
	case DW_CFA_def_cfa_register:
	case DW_CFA_def_cfa_offset:
	case DW_CFA_def_cfa_offset_sf:
	case DW_CFA_def_cfa_expression:
		define_cfa(program, opcode);
		break;
	case DW_CFA_remember_state:
		remember_state(program);
		break;
	case DW_CFA_restore_state:
		restore_state(program);
		break;
	case DW_CFA_GNU_args_size:
		read_unsigned(program);
		break;
	/* This one says that the return address is signed. A walk strips every one. */
	case DW_CFA_GNU_window_save:
	case DW_CFA_nop:
		break;
	default:
		operand = read_unsigned(program);
		set_place(program, operand, read_place(program, opcode));
	}
}

static void run_common_entry(struct cfi_program *program, const struct common_entry *common)
{
	program->common_offset = common->offset;
	program->frame = program->initial = (struct cfi_frame){};
	program->instructions = common->instructions;
	program->remembered_count = program->location = 0;
	while (program->instructions.left)
		run_instruction(program);
	program->initial = program->frame;
	program->has_initial = !program->instructions.failed && !program->location;
}

void cfi_program_start(struct cfi_program *program, const struct function_entry *function)
{
	const struct common_entry *common = &program->section->common;

	if (common->offset != program->common_offset)
		run_common_entry(program, common);
	program->frame = program->initial;
	program->instructions = program->has_initial ? function->instructions : CURSOR_FAILED;
	program->remembered_count = 0;
	program->location = function->range.start;
	program->row = (struct cfi_row){
		.function = function->range,
		.range.end = function->range.start,
		.frame = &program->frame,
		.return_column = place_of_column(program, common->return_column),
		.is_signal = common->is_signal,
	};
}

bool cfi_program_next_row(struct cfi_program *program)
{
	struct cfi_row *row = &program->row;
	uint64_t start = row->range.end, end = row->function.end;

	if (start >= end)
		return false;
	while (program->instructions.left && program->location <= start)
		run_instruction(program);
	if (program->location > start)
		end = MIN(end, program->location);
	row->range = (struct address_range){ start, end };
	return !program->instructions.failed;
}
