/* The caller of an arm64 function that has not begun, which holds with or without unwind data. */
#pragma once

#include "bpf/arch/arm64/unwind_rule.h"

#define RULE_AT_ENTRY                                              \
	((struct unwind_rule){ .kind = UNWIND_OFFSET,              \
			       .base = UNWIND_SP,                  \
			       .flags = UNWIND_RETURN_IN_REGISTER, \
			       .return_register = UNWIND_LR })
