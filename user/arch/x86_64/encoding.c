#include "arch/x86_64/encoding.h"

#include "arch/arch.h"

#define REX_B 1
#define REX_X 2
#define REX_R 4
#define REX_W 8

/*
 * What follows each opcode, 16 to a line, as in the opcode maps of Intel's manual:
 *
 *   .  nothing           m  ModRM            x  no instruction      p  it is a prefix
 *   b  1 byte            B  ModRM, then b    w  2 bytes             e  3 bytes
 *   z  2 or 4 bytes      Z  ModRM, then z    d  4 bytes             v  2, 4 or 8 bytes
 *   o  an address        W  ModRM, then w    t  ModRM, and an immediate for `test` only
 */
static const char one_byte_forms[] = "mmmmbzxxmmmmbzxx"
				     "mmmmbzxxmmmmbzxx"
				     "mmmmbzpxmmmmbzpx"
				     "mmmmbzpxmmmmbzpx"
				     "pppppppppppppppp"
				     "................"
				     "xxxmppppzZbB...."
				     "bbbbbbbbbbbbbbbb"
				     "BZxBmmmmmmmmmmmm"
				     "..........x....."
				     "oooo....bz......"
				     "bbbbbbbbvvvvvvvv"
				     "BBw.xxBZe.w..bx."
				     "mmmmxxx.mmmmmmmm"
				     "bbbbbbbbddxb...."
				     "p.pp..tt......mm";
static const char two_byte_forms[] = "mmmmx.....x.xm.B"
				     "mmmmmmmmmmmmmmmm"
				     "xxxxxxxxmmmmmmmm"
				     "......x.xxxxxxxx"
				     "mmmmmmmmmmmmmmmm"
				     "mmmmmmmmmmmmmmmm"
				     "mmmmmmmmmmmmmmmm"
				     "BBBBmmm.Wmmmmmmm"
				     "dddddddddddddddd"
				     "mmmmmmmmmmmmmmmm"
				     "...mBmmm...mBmmm"
				     "mmmmmmmmmmBmmmmm"
				     "mmBmBBBm........"
				     "mmmmmmmmmmmmmmmm"
				     "mmmmmmmmmmmmmmmm"
				     "mmmmmmmmmmmmmmmm";

struct reader {
	struct cursor code;
	struct x86_encoding *encoding;
	uint8_t rex;
	bool has_short_address;
};

static uint8_t read_byte(struct reader *reader)
{
	return cursor_read(&reader->code, 1);
}

static int64_t read_signed(struct reader *reader, size_t size)
{
	unsigned int spare = 64 - 8 * size;

	return size ? (int64_t)(cursor_read(&reader->code, size) << spare) >> spare : 0;
}

/* Returns the first byte that is no prefix. */
static uint8_t read_prefixes(struct reader *reader)
{
	struct x86_encoding *encoding = reader->encoding;
	uint8_t byte;

	while (one_byte_forms[byte = read_byte(reader)] == 'p') {
		reader->rex = byte >> 4 == 4 ? byte : 0;
		reader->has_short_address |= byte == 0x67;
		encoding->has_address_prefix |= byte == 0x64 || byte == 0x65 || byte == 0x67;
		if (byte == 0x66) {
			encoding->operand_size = 2;
			encoding->prefix = encoding->prefix ?: X86_66;
		} else if (byte == 0xf2 || byte == 0xf3) {
			encoding->prefix = byte == 0xf2 ? X86_F2 : X86_F3;
		}
	}
	encoding->has_rex = reader->rex;
	return byte;
}

static char vector_form(const struct x86_encoding *encoding)
{
	/* By map. 5 and 6 hold AVX-512's half precision, and 8 to 10 are XOP's. */
	static const char forms[] = "xmmBxmmxBmZ";
	char legacy = two_byte_forms[encoding->opcode];

	if (encoding->map == X86_MAP_0F && (legacy == 'B' || legacy == '.'))
		return legacy;
	return encoding->map < strlen(forms) ? forms[encoding->map] : 'x';
}

/* Most of the bits of VEX and EVEX are stored inverted. */
static char read_vector_opcode(struct reader *reader, uint8_t escape)
{
	struct x86_encoding *encoding = reader->encoding;
	bool is_short = escape == 0xc5, is_evex = escape == 0x62;
	uint8_t first = read_byte(reader), second = is_short ? first & 0x7f : read_byte(reader);

	if (reader->rex || encoding->prefix || (is_evex && ((first & 8) || !(second & 4))))
		return 'x';
	reader->rex = (~first >> 5 & (is_short ? REX_R : 7)) | (second >> 4 & REX_W);
	encoding->scheme = is_evex ? X86_EVEX : X86_VEX;
	encoding->map = is_short ? X86_MAP_0F : first & (is_evex ? 7 : 31);
	encoding->prefix = second & 3;
	encoding->vvvv = ~second >> 3 & 15;
	/* The mask and the vectors' length. */
	if (is_evex)
		read_byte(reader);
	encoding->opcode = read_byte(reader);
	return vector_form(encoding);
}

/* Returns the form of what follows. */
static char read_opcode(struct reader *reader)
{
	struct x86_encoding *encoding = reader->encoding;
	uint8_t byte = encoding->opcode = read_prefixes(reader);

	if (byte == 0xc4 || byte == 0xc5 || byte == 0x62 ||
	    (byte == 0x8f && cursor_peek(reader->code, 0, 1) & 0x18))
		return read_vector_opcode(reader, byte);
	if (byte != 0x0f)
		return one_byte_forms[byte];
	byte = encoding->opcode = read_byte(reader);
	encoding->map = byte == 0x38 ? X86_MAP_0F38 : byte == 0x3a ? X86_MAP_0F3A : X86_MAP_0F;
	if (encoding->map == X86_MAP_0F)
		return two_byte_forms[byte];
	encoding->opcode = read_byte(reader);
	return encoding->map == X86_MAP_0F38 ? 'm' : 'B';
}

static uint8_t extended(const struct reader *reader, uint8_t field, uint8_t rex_bit)
{
	return (field & 7) | (reader->rex & rex_bit ? 8 : 0);
}

static void read_modrm(struct reader *reader)
{
	struct x86_encoding *encoding = reader->encoding;
	uint8_t modrm = encoding->modrm = read_byte(reader), mode = modrm >> 6;
	bool has_sib = (modrm & 7) == 4;

	encoding->reg = extended(reader, modrm >> 3, REX_R);
	encoding->rm = encoding->base = extended(reader, modrm, REX_B);
	if (mode == 3)
		return;
	encoding->has_memory = true;
	encoding->index = X86_NO_REGISTER;
	if (has_sib) {
		uint8_t sib = read_byte(reader), index = extended(reader, sib >> 3, REX_X);

		encoding->base = extended(reader, sib, REX_B);
		encoding->index = index == 4 ? X86_NO_REGISTER : index;
	}
	if (mode || (encoding->base & 7) == 5)
		encoding->displacement = read_signed(reader, mode == 1 ? 1 : 4);
	if (!mode && (encoding->base & 7) == 5)
		encoding->base = has_sib ? X86_NO_REGISTER : X86_RIP;
}

static bool has_modrm(char form)
{
	return form == 'm' || form == 'B' || form == 'W' || form == 'Z' || form == 't';
}

static size_t immediate_size(const struct reader *reader, char form)
{
	const struct x86_encoding *encoding = reader->encoding;

	if (form == 't' && (encoding->reg & 7) < 2)
		form = encoding->opcode & 1 ? 'z' : 'b';
	switch (form) {
	case 'b':
	case 'B':
		return 1;
	case 'w':
	case 'W':
		return 2;
	case 'e':
		return 3;
	case 'd':
		return 4;
	case 'z':
	case 'Z':
		return encoding->operand_size == 2 ? 2 : 4;
	case 'v':
		return encoding->operand_size;
	case 'o':
		return reader->has_short_address ? 4 : 8;
	default:
		return 0;
	}
}

bool x86_encoding_read(struct cursor code, struct x86_encoding *encoding)
{
	struct reader reader = { code, encoding };

	*encoding = (struct x86_encoding){ .operand_size = 4 };
	if (reader.code.left > LONGEST_INSTRUCTION)
		reader.code.left = LONGEST_INSTRUCTION;

	char form = read_opcode(&reader);

	if (reader.rex & REX_W)
		encoding->operand_size = 8;
	if (has_modrm(form))
		read_modrm(&reader);
	else
		encoding->rm = extended(&reader, encoding->opcode, REX_B);
	encoding->immediate = read_signed(&reader, immediate_size(&reader, form));
	if (form == 'x' || reader.code.failed)
		return false;
	encoding->length = reader.code.next - code.next;
	return true;
}
