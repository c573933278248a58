/* Names the methods and stubs that the BPF program has read from HotSpot. */
#pragma once

#include "runtime/runtime.h"

void java_describe(const struct announced_code *code, uint32_t position,
		   struct code_function **chain);
