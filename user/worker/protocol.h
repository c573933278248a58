/* What the recorder and its helper processes say to each other. */
#pragma once

#include <stdint.h>

#include "symbol/kernel.h"
#include "worker/worker.h"

/* Where a helper process finds its socket, and the pipe whose closing ends it. */
#define HELPER_SOCKET_FD 3
#define HELPER_LIFELINE_FD 4

/* The hidden commands. */
#define HELPER_PARSE "parse_files"
#define HELPER_OPEN "open_files"
#define HELPER_DESCRIBE "describe_containers"
#define HELPER_FETCH "fetch_debug_file"

/* A file comes as itself, or in an envelope (opener.h). */
enum message_type {
	/* A names_request and the file. Answered by a packed answer (answer.h). */
	MESSAGE_NAMES,
	/*
	 * The cache's size in 64 bits, then each known_file with its addresses. Answered for each
	 * by a size in 64 bits and a packed answer, padded to that width. A size of 0 asks for the
	 * file.
	 */
	MESSAGE_KNOWN_NAMES,
	/* The file. Answered by a table_size, and then by the bare cells of a packed table. */
	MESSAGE_UNWIND_TABLE,
	/* The file, and its address in a process or 0. Answered by a runtime_finding. */
	MESSAGE_RUNTIME,
	/*
	 * Each code_text with its texts, then a count and as many positions, of 32 bits each.
	 * Answered by a packed answer.
	 */
	MESSAGE_CODE,
	/* The file, a byte each of probe_kind and elf_detail, its path and a name. See probe.h. */
	MESSAGE_PROBE,
	/* As json_strings_find() takes and gives. */
	MESSAGE_JSON,
	/* A BPF iterator, and how many bytes to read from it. Fails with -ENODATA at its end. */
	MESSAGE_ITERATE,
	/* The value is the file's id. */
	MESSAGE_FORGET,
	/* From the worker, during a request: a debug_place and a path. Answered by a descriptor. */
	MESSAGE_OPEN,
	/* From the worker, during a request: a memory_read. Answered by the bytes. */
	MESSAGE_READ,
	/* The value is 0 or a negative errno. */
	MESSAGE_ANSWER,
};

#define LARGEST_MEMORY_READ (1 << 20)

struct known_file {
	uint64_t id;
	uint64_t address_count;
};

struct memory_read {
	uint64_t address;
	uint64_t size;
};

/*
 * Followed by the addresses, the extents (for JIT code, the times), and three strings with their
 * zeros: path, build id and code layout.
 */
struct names_request {
	uint64_t address_count;
	uint64_t extent_count;
	uint64_t cache_bytes;
	struct kernel_versions kernel_versions;
	uint32_t id;
	/* A worker_file_kind and an elf_detail. */
	uint16_t kind;
	uint16_t detail;
};
