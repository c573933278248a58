/*
 * By Capstone, which has a static archive. Release 4 does not know many of AVX-512's instructions,
 * and misreads the registers of others, so all of them are shown as bytes.
 */
#include <capstone/capstone.h>

#include "arch/x86_64/arch.h"
#include "arch/x86_64/encoding.h"
#include "base/containers.h"

static void write_bytes(struct decoded_instruction *decoded, const uint8_t *bytes)
{
	char *end = stpcpy(decoded->text, ".byte");

	for (size_t i = 0; i < decoded->size; i++)
		end += sprintf(end, "%s 0x%02x", i ? "," : "", bytes[i]);
}

static struct decoded_instruction decode(csh capstone, struct cursor code, uint64_t address)
{
	struct decoded_instruction decoded = { .size = 1, .text = "(bad)" };
	struct x86_encoding encoding;
	cs_insn *instruction = NULL;

	if (!x86_encoding_read(code, &encoding))
		return decoded;
	decoded.size = encoding.length;

	size_t count = cs_disasm(capstone, code.next, decoded.size, address, 1, &instruction);

	if (count && instruction->size == decoded.size && encoding.scheme != X86_EVEX) {
		snprintf(decoded.text, sizeof(decoded.text), "%s%s%.80s", instruction->mnemonic,
			 *instruction->op_str ? " " : "", instruction->op_str);
		if (cs_insn_group(capstone, instruction, CS_GRP_BRANCH_RELATIVE))
			decoded.target = address + decoded.size + encoding.immediate;
	} else {
		write_bytes(&decoded, code.next);
	}
	cs_free(instruction, count);
	return decoded;
}

struct decoded_instruction *x86_disassemble(struct cursor code, size_t length, uint64_t address)
{
	struct decoded_instruction *decoded = NULL;
	csh capstone;

	if (cs_open(CS_ARCH_X86, CS_MODE_64, &capstone))
		return NULL;
	cs_option(capstone, CS_OPT_DETAIL, CS_OPT_ON);
	for (size_t at = 0; at < MIN(length, code.left); at += arrlast(decoded).size)
		arrput(decoded, decode(capstone, cursor_at(code, at), address + at));
	cs_close(&capstone);
	return decoded;
}
