/* The masks are those of the encoding index in Arm's Architecture Reference Manual, chapter C4. */
#include "arch/arm64/instruction.h"

#define PAGE_BITS 12

static uint32_t bits(uint32_t word, int lowest, int count)
{
	return word >> lowest & ((1U << count) - 1);
}

static int64_t signed_bits(uint32_t word, int lowest, int count)
{
	int64_t sign = 1LL << (count - 1);

	return (bits(word, lowest, count) ^ sign) - sign;
}

static uint8_t register_or_sp(uint32_t word, int lowest)
{
	return bits(word, lowest, 5);
}

static uint8_t register_or_zero(uint32_t word, int lowest)
{
	return bits(word, lowest, 5) == ARM64_SP ? ARM64_NO_REGISTER : bits(word, lowest, 5);
}

static void decode_with_immediate(uint32_t word, uint64_t address, struct arm64_instruction *it)
{
	bool sets_flags = bits(word, 29, 1), is_64_bit = bits(word, 31, 1);

	it->destination = register_or_zero(word, 0);
	if ((word & 0x1f000000) == 0x10000000) { /* adr, adrp */
		uint64_t distance = signed_bits(word, 5, 19) * 4 + bits(word, 29, 2);

		it->kind = ARM64_SUM;
		it->offset = is_64_bit ? ((address >> PAGE_BITS) + distance) << PAGE_BITS :
					 address + distance;
	} else if ((word & 0x1f800000) == 0x11000000) { /* add, sub */
		int64_t amount = bits(word, 10, 12) << (bits(word, 22, 1) * 12);

		it->kind = is_64_bit ? ARM64_SUM : ARM64_OTHER;
		it->destination = sets_flags ? it->destination : register_or_sp(word, 0);
		it->base = register_or_sp(word, 5);
		it->offset = bits(word, 30, 1) ? -amount : amount;
	} else if ((word & 0x1f800000) == 0x12000000 && bits(word, 29, 2) != 3) { /* and, orr */
		it->destination = register_or_sp(word, 0);
	} else if ((word & 0x5f800000) == 0x52800000) { /* movz, movk */
		it->kind = bits(word, 29, 1) ? ARM64_MOVE_KEEPING : ARM64_SUM;
		it->offset = (uint64_t)bits(word, 5, 16) << (bits(word, 21, 2) * 16);
	} else if ((word & 0x7f800000) == 0x53000000 && bits(word, 10, 6) >= bits(word, 16, 6)) {
		it->kind = ARM64_SHIFT; /* lsr, ubfx */
		it->base = register_or_zero(word, 5);
		it->offset = bits(word, 16, 6);
	}
}

static void decode_with_registers(uint32_t word, struct arm64_instruction *it)
{
	bool is_extended = (word & 0x3fe00000) == 0x0b200000; /* add, sub: those that take sp */

	if ((word & 0x1fe00000) == 0x1a400000) /* ccmp, ccmn */
		return;
	it->destination = is_extended ? register_or_sp(word, 0) : register_or_zero(word, 0);
	if ((word & 0xffe0ffe0) == 0xaa0003e0) { /* mov */
		it->kind = ARM64_SUM;
		it->base = register_or_zero(word, 16);
	} else if ((word & 0xffe0fc00) == 0x8b000000) { /* add */
		it->kind = ARM64_SUM;
		it->base = register_or_zero(word, 5);
		it->index = register_or_zero(word, 16);
	} else if ((word & 0xbfe0fc00) == 0x8b206000) { /* add, sub, where sp is named */
		it->kind = bits(word, 30, 1) ? ARM64_DIFFERENCE : ARM64_SUM;
		it->base = register_or_sp(word, 5);
		it->index = register_or_zero(word, 16);
	}
}

static void decode_pair(uint32_t word, bool is_vector, struct arm64_instruction *it)
{
	uint32_t size = bits(word, 30, 2);
	int64_t offset = signed_bits(word, 15, 7) * (4 << (is_vector ? size : size / 2));

	it->second = is_vector ? ARM64_NO_REGISTER : register_or_zero(word, 10);
	it->is_wide = size == 2;
	it->write_back = bits(word, 23, 1) ? offset : 0;
	it->offset = bits(word, 23, 2) == 1 ? 0 : offset;
}

static void decode_single(uint32_t word, bool is_vector, struct arm64_instruction *it)
{
	uint32_t size = bits(word, 30, 2), form = bits(word, 10, 2);

	it->is_wide = size == 3;
	if (is_vector) {
		size += bits(word, 23, 1) * 4;
	} else if (bits(word, 23, 1)) { /* ldrsb, ldrsh, ldrsw, prfm */
		it->kind = ARM64_LOAD;
		it->destination = it->is_wide ? ARM64_NO_REGISTER : it->destination;
	}
	if (bits(word, 24, 1)) {
		it->offset = bits(word, 10, 12) << size;
	} else if (!bits(word, 21, 1)) {
		it->write_back = form & 1 ? signed_bits(word, 12, 9) : 0;
		it->offset = form == 1 ? 0 : signed_bits(word, 12, 9);
	} else if (form == 2) {
		it->index = register_or_zero(word, 16);
	} else { /* An atomic operation, which loads the old value. */
		it->kind = ARM64_LOAD;
		it->destination = register_or_zero(word, 0);
	}
}

static void decode_access(uint32_t word, uint64_t address, struct arm64_instruction *it)
{
	bool is_vector = bits(word, 26, 1);

	it->kind = bits(word, 22, 1) ? ARM64_LOAD : ARM64_STORE;
	it->destination = is_vector ? ARM64_NO_REGISTER : register_or_zero(word, 0);
	it->base = register_or_sp(word, 5);
	if ((word & 0x38000000) == 0x28000000) {
		decode_pair(word, is_vector, it);
	} else if ((word & 0x38000000) == 0x38000000) {
		decode_single(word, is_vector, it);
	} else if ((word & 0x3b000000) == 0x18000000) { /* A literal. */
		it->kind = ARM64_LOAD;
		it->base = ARM64_NO_REGISTER;
		it->offset = address + signed_bits(word, 5, 19) * 4;
	} else if ((word & 0xbe800000) == 0x0c800000) { /* ld1 to st4, which then move the base */
		static const uint8_t vectors[16] = { 4, 0, 4, 0, 3, 0, 3, 1, 2, 0, 2 };

		if (!bits(word, 24, 1) && bits(word, 16, 5) == ARM64_SP)
			it->write_back = vectors[bits(word, 12, 4)] * (8 << bits(word, 30, 1));
	}
}

static void decode_control(uint32_t word, uint64_t address, struct arm64_instruction *it)
{
	if ((word & 0x7c000000) == 0x14000000) { /* b, bl */
		it->kind = bits(word, 31, 1) ? ARM64_CALL : ARM64_JUMP;
		it->offset = address + signed_bits(word, 0, 26) * 4;
	} else if ((word & 0x7e000000) == 0x34000000 || (word & 0xff000000) == 0x54000000) {
		it->kind = ARM64_BRANCH; /* cbz, cbnz, b.cond */
		it->offset = address + signed_bits(word, 5, 19) * 4;
	} else if ((word & 0x7e000000) == 0x36000000) { /* tbz, tbnz */
		it->kind = ARM64_BRANCH;
		it->offset = address + signed_bits(word, 5, 14) * 4;
	} else if ((word & 0xfe000000) == 0xd6000000) { /* br, blr, ret, also with a signature */
		static const enum arm64_kind kinds[8] = { ARM64_JUMP, ARM64_CALL, ARM64_RETURN };

		it->kind = kinds[bits(word, 21, 3)] ?: ARM64_TRAP;
		it->base = register_or_zero(word, 5);
	} else if ((word & 0xff000000) == 0xd4000000) { /* svc, brk, hlt */
		it->kind = word == ARM64_SVC ? ARM64_SYSTEM_CALL : ARM64_TRAP;
	} else if ((word & 0xfff00000) == 0xd5300000) { /* mrs */
		it->kind = bits(word, 5, 15) == 0x5e82 ? ARM64_READ_THREAD_POINTER : ARM64_OTHER;
		it->destination = register_or_zero(word, 0);
	}
}

struct arm64_instruction arm64_decode(struct cursor code, uint64_t address)
{
	uint32_t word = cursor_read(&code, ARM64_INSTRUCTION_BYTES);
	struct arm64_instruction it = { .word = word };

	it.destination = it.second = it.base = it.index = ARM64_NO_REGISTER;
	if (!(word >> 16))
		it.kind = ARM64_TRAP;
	else if ((word & 0x1c000000) == 0x10000000)
		decode_with_immediate(word, address, &it);
	else if ((word & 0x1c000000) == 0x14000000)
		decode_control(word, address, &it);
	else if ((word & 0x0a000000) == 0x08000000)
		decode_access(word, address, &it);
	else if ((word & 0x0e000000) == 0x0a000000)
		decode_with_registers(word, &it);
	else if ((word & 0xffa0f800) == 0x04205000) /* addvl, addpl */
		it.destination = register_or_sp(word, 0);
	return it;
}
