/* By Capstone. Release 4 knows Armv8.0; later instructions are shown as numbers, but for a few. */
#include <capstone/capstone.h>

#include "arch/arm64/arch.h"
#include "arch/arm64/instruction.h"
#include "base/containers.h"

/* Branch protection puts these in nearly every function. */
static const char *protection_name(uint32_t word)
{
	static const struct {
		uint32_t word;
		char name[8];
	} names[] = {
		{ 0xd503233f, "paciasp" }, { 0xd503237f, "pacibsp" }, { 0xd50323bf, "autiasp" },
		{ 0xd50323ff, "autibsp" }, { 0xd50320ff, "xpaclri" }, { 0xd65f0bff, "retaa" },
		{ 0xd65f0fff, "retab" },   { 0xd503241f, "bti" },     { 0xd503245f, "bti c" },
		{ 0xd503249f, "bti j" },   { 0xd50324df, "bti jc" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (names[i].word == word)
			return names[i].name;
	return NULL;
}

static struct decoded_instruction decode(csh capstone, struct cursor code, uint64_t address)
{
	struct decoded_instruction decoded = { .size = ARM64_INSTRUCTION_BYTES };
	struct arm64_instruction plain = arm64_decode(code, address);
	const char *name = protection_name(plain.word);
	cs_insn *instruction = NULL;

	if (code.left < decoded.size || address % decoded.size)
		return (struct decoded_instruction){ .size = 1, .text = "(bad)" };

	size_t count = cs_disasm(capstone, code.next, decoded.size, address, 1, &instruction);

	if (name)
		snprintf(decoded.text, sizeof(decoded.text), "%s", name);
	else if (count)
		snprintf(decoded.text, sizeof(decoded.text), "%s%s%.80s", instruction->mnemonic,
			 *instruction->op_str ? " " : "", instruction->op_str);
	else
		snprintf(decoded.text, sizeof(decoded.text), ".inst 0x%08x", plain.word);
	if (plain.kind == ARM64_CALL || plain.kind == ARM64_JUMP || plain.kind == ARM64_BRANCH)
		decoded.target = plain.offset;
	cs_free(instruction, count);
	return decoded;
}

struct decoded_instruction *arm64_disassemble(struct cursor code, size_t length, uint64_t address)
{
	struct decoded_instruction *decoded = NULL;
	csh capstone;

	if (cs_open(CS_ARCH_ARM64, CS_MODE_LITTLE_ENDIAN, &capstone))
		return NULL;
	for (size_t at = 0; at < MIN(length, code.left); at += arrlast(decoded).size)
		arrput(decoded, decode(capstone, cursor_at(code, at), address + at));
	cs_close(&capstone);
	return decoded;
}
