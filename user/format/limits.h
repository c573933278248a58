/* What a reader refuses. docs/input.md states each of these. */
#pragma once

#define MIB (1UL << 20)

#define MAX_TEXT_SIZE (65536 * MIB)
#define MAX_LINE_SIZE (16 * MIB)
#define MAX_PPROF_SIZE (2048 * MIB)
#define MAX_PPROF_ENTRY_SIZE (4 * MIB)
#define MAX_STACK_DEPTH 65536
#define MAX_SAMPLE_TYPES 256
#define MAX_PATH_SIZE 8192
#define MAX_COMMENTS 4096
/* These are comments too, but there is one for each program that was ever sampled. */
#define MAX_CODE_LAYOUTS 65536

/* Past one of these a file is read without its times. Events count beyond one for each sample. */
#define MAX_TIMED_EVENTS (4 * MIB)
#define MAX_RECORDED_INTERVALS MIB
#define MAX_PROCESSES (4 * MIB)

/* Compressed data may expand freely up to this size, and beyond it by this factor. */
#define FREE_EXPANSION_SIZE (64 * MIB)
#define MAX_EXPANSION 200

/* Inlining lets one byte of pprof stand for many frames. It is held to a factor in the same way. */
#define FREE_FRAME_COUNT (16 * MIB)
#define MAX_FRAMES_PER_BYTE 32

#define MAX_SOURCE_LINE 0x7fffffff
