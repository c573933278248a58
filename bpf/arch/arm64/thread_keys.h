/* Where the C libraries keep a thread's pthread keys on arm64, from its struct pthread. */
#pragma once

/* The first 32, as pairs of words. */
#define GLIBC_THREAD_KEYS 0x110
/* A pointer to them. */
#define MUSL_THREAD_KEYS 0x70
