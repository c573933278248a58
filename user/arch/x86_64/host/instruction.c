#include "arch/x86_64/host/instruction.h"

#include "arch/x86_64/encoding.h"

#define OPCODE(map, opcode) ((map) << 8 | (opcode))
#define TWO_BYTE(opcode) OPCODE(X86_MAP_0F, opcode)
#define XGETBV 0xd0
#define RDPKRU 0xee
#define RDTSCP 0xf9

/*
 * The general registers that each opcode writes, 16 to a line. A capital writes a single byte.
 *
 *   r  ModRM's reg     m  its rm, or the opcode's own     x  both
 *   a  rax             d  rdx                             c  rcx
 *   ?  written_by_special() knows
 */
static const char one_byte_writes[] = "MmRraa..MmRraa.."
				      "MmRraa..MmRraa.."
				      "MmRraa..MmRraa.."
				      "MmRraa.........."
				      "................"
				      "........mmmmmmmm"
				      "...r.....r.r????"
				      "................"
				      "??.?..XxMmRrmr.m"
				      "????????ad.....a"
				      "aa..????..??????"
				      "MMMMMMMMmmmmmmmm"
				      "Mm....Mm??......"
				      "MmMm...a.......?"
				      "ccc.aa......aa.."
				      "......??......??";
static const char two_byte_writes[] = ".?rr.?.........."
				      "..............?."
				      "............??.."
				      ".???............"
				      "rrrrrrrrrrrrrrrr"
				      "r..............."
				      "................"
				      "..............?."
				      "................"
				      "MMMMMMMMMMMMMMMM"
				      "..?.mm.....mmm?r"
				      "??.m..rrr.?mrrrr"
				      "Xx...r.?mmmmmmmm"
				      ".......r........"
				      "................"
				      "................";

static uint8_t dwarf_number(uint8_t number)
{
	static const uint8_t first_eight[] = { UNWIND_AX, UNWIND_CX, UNWIND_DX, UNWIND_BX,
					       UNWIND_SP, UNWIND_BP, UNWIND_SI, UNWIND_DI };

	return number < 8 ? first_eight[number] : number < UNWIND_REGISTERS ? number : NO_REGISTER;
}

/* Without REX, the byte registers 4 to 7 are ah, ch, dh and bh. */
static unsigned int bit_of(const struct x86_encoding *code, uint8_t number, bool is_byte)
{
	return UNWIND_BIT(dwarf_number(is_byte && !code->has_rex ? number & 3 : number));
}

static unsigned int reg_bit(const struct x86_encoding *code, bool is_byte)
{
	return bit_of(code, code->reg, is_byte);
}

static unsigned int rm_bit(const struct x86_encoding *code, bool is_byte)
{
	return code->has_memory ? 0 : bit_of(code, code->rm, is_byte);
}

static unsigned int written_by_special(const struct x86_encoding *code)
{
	const unsigned int ax = UNWIND_BIT(UNWIND_AX), cx = UNWIND_BIT(UNWIND_CX),
			   dx = UNWIND_BIT(UNWIND_DX), si = UNWIND_BIT(UNWIND_SI),
			   di = UNWIND_BIT(UNWIND_DI);
	/* F2 or F3: it repeats a string instruction, and makes a vector instruction scalar. */
	bool has_repeat = code->prefix >= X86_F3, is_byte = !(code->opcode & 1);
	unsigned int count = has_repeat ? cx : 0, group = code->reg & 7;

	switch (OPCODE(code->map, code->opcode)) {
	case 0x80 ... 0x83: /* arithmetic, and cmp */
		return group == 7 ? 0 : rm_bit(code, is_byte);
	case 0x90 ... 0x97: /* xchg, and nop */
		return code->rm ? ax | rm_bit(code, false) : 0;
	case 0x6c ... 0x6f: /* ins, outs */
	case 0xa4 ... 0xa7: /* movs, cmps */
		return si | di | count;
	case 0xaa ... 0xab: /* stos */
	case 0xae ... 0xaf: /* scas */
		return di | count;
	case 0xac ... 0xad: /* lods */
		return ax | si | count;
	case 0xc8 ... 0xc9: /* enter, leave */
		return UNWIND_BIT(UNWIND_BP) | UNWIND_BIT(UNWIND_SP);
	case 0xdf: /* fnstsw */
		return !code->has_memory && group == 4 ? ax : 0;
	case 0xf6 ... 0xf7: /* test; not, neg; mul, div */
		return group < 2 ? 0 : group < 4 ? rm_bit(code, is_byte) : ax | (is_byte ? 0 : dx);
	case 0xfe ... 0xff: /* inc, dec */
		return group < 2 ? rm_bit(code, is_byte) : 0;
	case TWO_BYTE(0x01): /* Its ModRM byte is part of the opcode. */
		return code->modrm == XGETBV || code->modrm == RDPKRU ? ax | dx :
		       code->modrm == RDTSCP			      ? ax | cx | dx :
									0;
	case TWO_BYTE(0x05): /* syscall, which also writes r11 */
		return ax | cx | UNWIND_BIT(UNWIND_R8 + 3);
	case TWO_BYTE(0x1e): /* rdssp */
	case TWO_BYTE(0xae): /* rdfsbase, rdgsbase */
		return code->prefix == X86_F3 && group < 2 ? rm_bit(code, false) : 0;
	case TWO_BYTE(0x2c)... TWO_BYTE(0x2d): /* conversions to an integer */
		return has_repeat ? reg_bit(code, false) : 0;
	case TWO_BYTE(0x31)... TWO_BYTE(0x33): /* rdtsc, rdpmc */
		return ax | dx;
	case TWO_BYTE(0x7e): /* movd, movq */
		return has_repeat ? 0 : rm_bit(code, false);
	case TWO_BYTE(0xa2): /* cpuid */
		return ax | UNWIND_BIT(UNWIND_BX) | cx | dx;
	case TWO_BYTE(0xb0)... TWO_BYTE(0xb1): /* cmpxchg */
		return ax | rm_bit(code, is_byte);
	case TWO_BYTE(0xba): /* bt; bts, btr, btc */
		return group == 4 ? 0 : rm_bit(code, false);
	case TWO_BYTE(0xc7): /* cmpxchg16b; rdrand, rdseed */
		return group == 1 ? ax | dx : rm_bit(code, false);
	case OPCODE(X86_MAP_0F38, 0xf1): /* crc32, and movbe to memory */
		return has_repeat ? reg_bit(code, false) : 0;
	case OPCODE(X86_MAP_0F38, 0xf3): /* blsr, blsmsk, blsi */
		return bit_of(code, code->vvvv, false);
	case OPCODE(X86_MAP_0F38, 0xf6): /* adcx, adox, mulx */
		return reg_bit(code, false) | (code->scheme ? bit_of(code, code->vvvv, false) : 0);
	case OPCODE(X86_MAP_0F38, 0xf0): /* crc32, movbe */
	case OPCODE(X86_MAP_0F38, 0xf2): /* andn */
	case OPCODE(X86_MAP_0F38, 0xf5): /* bzhi, pdep, pext */
	case OPCODE(X86_MAP_0F38, 0xf7): /* bextr, shlx, sarx, shrx */
	case OPCODE(X86_MAP_0F3A, 0xf0): /* rorx */
		return reg_bit(code, false);
	case OPCODE(X86_MAP_0F3A, 0x14)... OPCODE(X86_MAP_0F3A, 0x17): /* pextr, extractps */
		return rm_bit(code, false);
	case OPCODE(X86_MAP_0F3A, 0x61): /* pcmpestri */
	case OPCODE(X86_MAP_0F3A, 0x63): /* pcmpistri */
		return cx;
	default:
		return 0;
	}
}

/* A letter of the tables above. */
static char writes_of(const struct x86_encoding *code)
{
	if (code->map != X86_MAP_0F)
		return code->map ? '?' : one_byte_writes[code->opcode];
	if (code->scheme == X86_LEGACY)
		return two_byte_writes[code->opcode];
	switch (code->opcode) {
	case 0x78 ... 0x79: /* conversions to an unsigned integer */
		return code->prefix >= X86_F3 ? 'r' : '.';
	case 0x93: /* kmov */
		return 'r';
	case 0x41 ... 0x4b: /* The others on masks, in the places of cmov and set. */
	case 0x90 ... 0x92:
	case 0x98 ... 0x99:
		return '.';
	default:
		return two_byte_writes[code->opcode];
	}
}

static unsigned int written_by(const struct x86_encoding *code)
{
	char letter = writes_of(code);
	bool is_byte = letter >= 'A' && letter <= 'Z';

	switch (is_byte ? letter - 'A' + 'a' : letter) {
	case 'r':
		return reg_bit(code, is_byte);
	case 'm':
		return rm_bit(code, is_byte);
	case 'x':
		return reg_bit(code, is_byte) | rm_bit(code, is_byte);
	case 'a':
		return UNWIND_BIT(UNWIND_AX);
	case 'd':
		return UNWIND_BIT(UNWIND_DX);
	case 'c':
		return UNWIND_BIT(UNWIND_CX);
	case '?':
		return written_by_special(code);
	default:
		return 0;
	}
}

/* A part of a register is no pointer. */
static uint8_t whole(const struct x86_encoding *code, uint8_t number)
{
	return code->operand_size == 8 ? dwarf_number(number) : NO_REGISTER;
}

/* Of an address that is only a register and a constant. */
static uint8_t base_of(const struct x86_encoding *code)
{
	if (!code->has_memory || code->has_address_prefix || code->index != X86_NO_REGISTER)
		return NO_REGISTER;
	return dwarf_number(code->base);
}

static enum instruction_kind describe(struct instruction *instruction, enum instruction_kind kind,
				      uint8_t destination, uint8_t source, int64_t offset)
{
	instruction->destination = destination;
	instruction->source = source;
	instruction->offset = offset;
	return kind;
}

static enum instruction_kind read_move(const struct x86_encoding *code, uint8_t value, bool to_rm,
				       struct instruction *instruction)
{
	uint8_t other = code->has_memory ? base_of(code) : whole(code, code->rm);
	enum instruction_kind kind = to_rm ? INSTRUCTION_STORE : INSTRUCTION_LOAD;

	if (other == NO_REGISTER)
		return INSTRUCTION_OTHER;
	return describe(instruction, code->has_memory ? kind : INSTRUCTION_COPY,
			to_rm ? other : value, to_rm ? value : other, code->displacement);
}

/* @operation is numbered as in the opcodes 0x80 to 0x83. */
static enum instruction_kind read_arithmetic(const struct x86_encoding *code, uint8_t operation,
					     uint8_t number, struct instruction *instruction)
{
	const uint8_t add = 0, bitwise_and = 4, subtract = 5;

	if (operation == bitwise_and && number == UNWIND_SP)
		return INSTRUCTION_ALIGN;
	if (operation != add && operation != subtract)
		return INSTRUCTION_OTHER;
	return describe(instruction, INSTRUCTION_COPY, number, number,
			operation == add ? code->immediate : -code->immediate);
}

/* A push or a pop. */
static enum instruction_kind moves_stack(const struct x86_encoding *code,
					 enum instruction_kind kind, uint8_t number,
					 struct instruction *instruction)
{
	instruction->written |= UNWIND_BIT(UNWIND_SP);
	if (code->operand_size == 2)
		return INSTRUCTION_OTHER;
	if (kind == INSTRUCTION_POP && number == UNWIND_SP)
		kind = INSTRUCTION_LOAD;
	return describe(instruction, kind, number, number, 0);
}

static enum instruction_kind jumps(const struct x86_encoding *code, enum instruction_kind kind,
				   struct instruction *instruction)
{
	instruction->target = instruction->range.end + code->immediate;
	return kind;
}

static enum instruction_kind classify(const struct x86_encoding *code,
				      struct instruction *instruction)
{
	uint8_t rm = code->has_memory ? NO_REGISTER : dwarf_number(code->rm), group = code->reg & 7;

	switch (code->scheme == X86_LEGACY ? OPCODE(code->map, code->opcode) : -1) {
	case 0x05: /* add rax */
	case 0x2d: /* sub rax */
		return read_arithmetic(code, code->opcode >> 3, whole(code, 0), instruction);
	case 0x21: /* and */
	case 0x23:
		return instruction->written & UNWIND_BIT(UNWIND_SP) ? INSTRUCTION_ALIGN :
								      INSTRUCTION_OTHER;
	case 0x31: /* xor */
	case 0x33:
		return rm == dwarf_number(code->reg) ?
			       describe(instruction, INSTRUCTION_CLEAR, rm, rm, 0) :
			       INSTRUCTION_OTHER;
	case 0x50 ... 0x57:
		return moves_stack(code, INSTRUCTION_PUSH, rm, instruction);
	case 0x58 ... 0x5f:
	case 0x8f:
		return moves_stack(code, INSTRUCTION_POP, rm, instruction);
	case 0x68:
	case 0x6a:
	case 0x9c:
		return moves_stack(code, INSTRUCTION_PUSH, NO_REGISTER, instruction);
	case 0x9d:
		return moves_stack(code, INSTRUCTION_POP, NO_REGISTER, instruction);
	case 0x70 ... 0x7f:
	case 0xe0 ... 0xe3:
	case TWO_BYTE(0x80)... TWO_BYTE(0x8f):
		return jumps(code, INSTRUCTION_BRANCH, instruction);
	case 0x80: /* gcc aligns to 256 bytes by clearing the lowest byte. */
	case 0x30:
	case 0xb4:
		return instruction->written & UNWIND_BIT(UNWIND_SP) ? INSTRUCTION_ALIGN :
								      INSTRUCTION_OTHER;
	case 0x81:
	case 0x83:
		return read_arithmetic(code, group, code->operand_size == 8 ? rm : NO_REGISTER,
				       instruction);
	case 0x89:
	case 0x8b:
		return read_move(code, whole(code, code->reg), code->opcode == 0x89, instruction);
	case 0xc7: /* mov of a constant, or xbegin */
		return group ? jumps(code, INSTRUCTION_BRANCH, instruction) :
			       read_move(code, NO_REGISTER, true, instruction);
	case 0x8d: /* lea */
		return describe(instruction, INSTRUCTION_COPY, whole(code, code->reg),
				base_of(code), code->displacement);
	case 0x90:
		return code->rm || code->prefix == X86_F3 ? INSTRUCTION_OTHER : INSTRUCTION_PADDING;
	case TWO_BYTE(0x1f):
		return INSTRUCTION_PADDING;
	case 0xc2 ... 0xc3:
		return INSTRUCTION_RETURN;
	case 0xc9:
		return INSTRUCTION_LEAVE;
	case 0xe8:
		return jumps(code, INSTRUCTION_CALL, instruction);
	case 0xe9:
	case 0xeb:
		return jumps(code, INSTRUCTION_JUMP, instruction);
	case 0xff:
		if (group == 4)
			return code->has_memory && code->base == X86_RIP ?
				       INSTRUCTION_JUMP_BY_SLOT :
				       INSTRUCTION_JUMP_COMPUTED;
		if (group == 6)
			return moves_stack(code, INSTRUCTION_PUSH, rm, instruction);
		return group == 2 ? INSTRUCTION_CALL : INSTRUCTION_OTHER;
	case TWO_BYTE(0x05):
		return INSTRUCTION_SYSCALL;
	case 0xcc:	     /* int3 */
	case 0xf4:	     /* hlt */
	case TWO_BYTE(0x0b): /* ud2 */
	case TWO_BYTE(0xb9): /* ud1 */
		return INSTRUCTION_TRAP;
	default:
		return INSTRUCTION_OTHER;
	}
}

/* What only tables and zeros between functions decode to: I/O, far jumps, and unassigned forms. */
static bool is_data(const struct x86_encoding *code, struct cursor bytes)
{
	uint8_t group = code->reg & 7;

	switch (OPCODE(code->map, code->opcode)) {
	case 0x00:
		return !cursor_peek(bytes, 0, 2);
	case 0x6c ... 0x6f:
	case 0xca ... 0xcb:
	case 0xe4 ... 0xe7:
	case 0xec ... 0xef:
		return true;
	case 0x8d:
		return !code->has_memory;
	case 0x8f:
		return group;
	case 0xc6 ... 0xc7: /* Only mov, xabort and xbegin. */
		return group && code->modrm != 0xf8;
	case 0xfe:
		return group > 1;
	case 0xff:
		return group > 1 && group % 2;
	default:
		return false;
	}
}

bool instruction_decode(const struct code_file *file, uint64_t address,
			struct instruction *instruction)
{
	struct cursor bytes = file->bytes_at(file, address);
	struct x86_encoding code;

	if (!x86_encoding_read(bytes, &code) || is_data(&code, bytes))
		return false;
	*instruction = (struct instruction){
		.range = { address, address + code.length },
		.destination = NO_REGISTER,
		.source = NO_REGISTER,
		.written = written_by(&code),
	};
	instruction->kind = classify(&code, instruction);
	return true;
}
