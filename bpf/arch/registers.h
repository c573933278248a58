/* For BPF only: how this architecture's kernel keeps a thread's registers. */
#pragma once

#include "bpf/arch/arch.h"
#include ARCH_HEADER(registers.h)
