/* This architecture's struct unwind_rule, struct unwind_state and unwind_step(). */
#pragma once

#include "bpf/arch/arch.h"
#include ARCH_HEADER(function_entry.h)
#include ARCH_HEADER(unwind_step.h)
