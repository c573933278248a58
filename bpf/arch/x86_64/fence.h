/* See bpf/arch/fence.h. The processor keeps that order, so this only holds the compiler to it. */
#pragma once

#define fence() asm volatile("" ::: "memory")
