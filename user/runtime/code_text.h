/* Decodes announced code into names and lines. For the worker only. */
#pragma once

#include "runtime/runtime.h"

/* Takes a code_text and its texts from the front of @packed. */
bool code_unpack(struct cursor *packed, struct announced_code *code);

/* An stb_ds array of one function or more, outermost first. Each has a name. */
struct code_function *code_describe(const struct announced_code *code, uint32_t position);
void code_chain_free(struct code_function **chain);

/* From code points of @width bytes each, or from UTF-8 where that is 0. NULL if it is empty. */
char *code_text_to_utf8(struct cursor text, size_t width);
