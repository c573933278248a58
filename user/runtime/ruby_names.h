/* Ruby's announced code as names and lines, spelled as backtraces are since 3.4. */
#pragma once

#include "runtime/runtime.h"

void ruby_describe(const struct announced_code *code, uint32_t position,
		   struct code_function **chain);
