/* Takes the runtimes that are not to be loaded out of the BPF object. */
#pragma once

#include <stdint.h>

/*
 * Points each call to a function of a runtime outside @runtimes at unloaded_step(), so that libbpf
 * links none of them. Those calls never run, but the kernel's time to load a program grows with its
 * dead code too. @object is a copy of our own ELF file.
 */
void runtime_calls_unlink(void *object, uint64_t runtimes);
