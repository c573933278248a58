/* The caller of an x86-64 function that has not begun, which holds with or without unwind data. */
#pragma once

#include "bpf/arch/x86_64/unwind_rule.h"

#define RULE_AT_ENTRY \
	((struct unwind_rule){ .kind = UNWIND_OFFSET, .base = UNWIND_SP, .offset = 8 })
