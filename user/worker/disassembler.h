/* Decoding other people's machine code, in a helper process with no privileges. */
#pragma once

#include "arch/arch.h"
#include "base/address_range.h"
#include "worker/helper.h"

/*
 * Decodes the bytes of the file @fd at @offsets, which are loaded at @address. Starts @helper if
 * it is not running. Returns an stb_ds array, or NULL on failure.
 */
struct decoded_instruction *disassembler_ask(struct helper *helper, const struct arch *arch, int fd,
					     struct address_range offsets, uint64_t address);

/* The helper's side, for the hidden command `disassemble`. Returns its exit status. */
int disassembler_serve(void);
