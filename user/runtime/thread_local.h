/*
 * Finds an ELF thread-local variable, for read_thread_local() in bpf/thread_local.h. Each returns
 * whether it has filled in @variable. For the worker only.
 */
#pragma once

#include <libelf.h>
#include <stdbool.h>
#include <stdint.h>

#include "bpf/thread_local_types.h"

/* By its symbol, exported or not. */
bool thread_local_find(Elf *elf, const char *name, struct tls_variable *variable);

/* For a stripped file: the first that the exported @function uses, ahead of any return. */
bool thread_local_find_by_use(Elf *elf, const char *function, struct tls_variable *variable);
/* The same, for the function at the address @at. */
bool thread_local_find_at(Elf *elf, uint64_t at, struct tls_variable *variable);
