/*
 * The unprivileged process that parses other people's files, seen from the recorder. Calls block
 * until the answer or a time limit. A worker belongs to one thread; there may be several workers.
 * The process starts at the first request and again after it dies. A file that kills it, or that
 * runs it out of time or memory, gets one warning and is read less fully from then on, at worst
 * not at all. A file on which it blocks for seconds fails with -ESTALLED, and the process is
 * abandoned. Other failures are not worded.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/probe.h"

struct address_range;
struct code_place;
struct opener;
struct packed_table;
struct runtime_finding;
struct worker;

struct worker_options {
	/* Source lines and inlined calls, beyond what symbol tables give. */
	bool dwarf;
	/* The servers to ask for debug files, separated by spaces. Used only with @debuginfod. */
	const char *debuginfod_urls;
	bool debuginfod;
	const char *const *debug_dirs;
	size_t debug_dir_count;
	/* What the process may keep cached between requests; 0 for the default. */
	size_t cache_bytes;
	/* For one attempt at one request; 0 for the default. */
	uint64_t time_limit_ns;
};

enum worker_file_kind {
	/* Addresses are offsets in the file. Also the vDSO, copied to a memfd. */
	WORKER_FILE_ELF,
	/* A perf-PID.map, which may have grown since the last request. Addresses are absolute. */
	WORKER_FILE_JIT_MAP,
	/* The running kernel, its modules and BPF programs. Needs no descriptor. */
	WORKER_FILE_KERNEL,
	/* An ELF file known by @build_id and @code_layout. @fd is -1, or a file to try first. */
	WORKER_FILE_RECORDED,
};

/* Set in an offset of a WORKER_FILE_ELF to ask for the variable there. See data_names.h. */
#define WORKER_OFFSET_OF_DATA (1ULL << 63)
/* Likewise, to ask for what elf_names_find_as_linked() gives. */
#define WORKER_OFFSET_AS_LINKED (1ULL << 62)

/* The descriptors stay the caller's. */
struct worker_file {
	/* Names the content in the worker's cache. Never reused for other content. */
	uint32_t id;
	enum worker_file_kind kind;
	/* A regular file, open for reading, or an envelope with one for each attempt. */
	int fd;
	/* The root directory of a process that maps it, for its debug files; -1 for our own. */
	int root_fd;
	/* Within that root. */
	const char *path;
	/* For WORKER_FILE_RECORDED, as an earlier answer gave them. The layout may be NULL. */
	const char *build_id;
	const char *code_layout;
	/* If set, it holds the file and its root under @id, and the two descriptors are unused. */
	struct opener *opener;
	/* With no opener, how long the worker may block on it; 0 for the whole time limit. */
	uint64_t patience_ns;
};

struct symbol_frame {
	/* Demangled and never empty: "libfoo.so+0x1a40", "[kernel]" or "[unknown]" at worst. */
	const char *name;
	/* "" and 0 where unknown. For the kernel, the file is the module, such as "ext4.ko". */
	const char *file;
	uint32_t line;
	/* As in struct frame, and 0 or NULL where unknown. */
	uint32_t start_line;
	const char *start_file, *signature;
	/* As in struct source_frame. */
	uint32_t discriminator, symbol_offset;
};

/* The physical function, then the calls inlined in it, outermost first. Never empty. */
struct symbol_chain {
	const struct symbol_frame *frames;
	size_t depth;
};

/* Valid until the next call on the same worker. */
struct symbol_answer {
	/* In hexadecimal, or "". */
	const char *build_id;
	/*
	 * Where the file's code is loaded, or "". A separate debug file does not say, so a
	 * recording keeps this for `symbolize` as the fact FACT_CODE_LAYOUT + build id.
	 */
	const char *code_layout;
	/* One for each address asked, in their order. */
	const struct symbol_chain *chains;
};

/* What @options points to must outlive the worker. */
struct worker *worker_create(const struct worker_options *options);
void worker_destroy(struct worker *worker);

/*
 * Fails with -ENOEXEC for a file that is not of its kind, -EPERM for a hidden kallsyms, -ENOENT for
 * a recorded file that is nowhere to be found. A @count of 0 reads kallsyms ahead of need.
 */
int worker_symbolize(struct worker *worker, const struct worker_file *file,
		     const uint64_t *addresses, size_t count, struct symbol_answer *answer);

/* Offsets in a WORKER_FILE_ELF that an opener holds. */
struct worker_question {
	struct worker_file file;
	const uint64_t *addresses;
	size_t count;
	bool is_answered;
};

/* It must not call the worker. */
typedef void answer_receiver(void *context, const struct worker_question *question,
			     const struct symbol_answer *answer);

/*
 * Answers in one request those of the stb_ds array @questions whose files the process still has
 * from an earlier one. The rest, and all trouble with a file, are left to worker_symbolize().
 */
void worker_symbolize_known(struct worker *worker, struct worker_question *questions,
			    answer_receiver *receive, void *context);

/* For a JIT map, and the jitdump of its process. @times is an stb_ds array: see jit_dump.h. */
int worker_symbolize_jit(struct worker *worker, const struct worker_file *file,
			 const uint64_t *addresses, struct address_range *times,
			 struct symbol_answer *answer);

struct table_size {
	uint32_t cells;
	uint32_t rows;
};

/* Returns a table with room for @size, or NULL. It is called anew for each attempt. */
typedef struct packed_table *table_allocator(void *context, struct table_size size);

/*
 * Runs unwind_table_build_file() on @file and keeps nothing of it. The table is left in the memory
 * that @allocate gave, if it gave any. Fails with -ETIMEDOUT at the time limit.
 */
int worker_unwind_table(struct worker *worker, const struct worker_file *file,
			table_allocator *allocate, void *context);

/* The process whose memory a request may read: that behind a source. NULL or zeroed for none. */
struct worker_process {
	struct opener *opener;
	uint32_t source;
};

/*
 * Runs runtime_inspect() on @file. Fails with -ENOENT where it holds no runtime, and with -ESRCH
 * where @process does not map it.
 */
int worker_find_runtime(struct worker *worker, const struct worker_file *file,
			const struct worker_process *process, struct runtime_finding *finding);

/* Runs probe_sites_find() on @file. */
int worker_find_probe(struct worker *worker, const struct worker_file *file, enum probe_kind kind,
		      const char *name, struct probe_finding *finding);

/* Runs code_describe() on each place. Those of one code should be next to each other. */
int worker_describe_code(struct worker *worker, const struct code_place *places, size_t count,
			 struct symbol_answer *answer);

/*
 * Sets @strings, to free, to what stands at @count JSON @pointers in the value that @text starts
 * with: NULL where that is no string, or an empty one.
 */
void worker_json_strings(struct worker *worker, const char *text, const char *const *pointers,
			 size_t count, char **strings);

/* Reads @count bytes from a BPF iterator, and drops them. Fails with -ENODATA at its end. */
int worker_iterate(struct worker *worker, int iterator, int count, uint64_t patience_ns);

/* When this returns the process holds no descriptor or mapping on behalf of file @id. */
void worker_forget(struct worker *worker, uint32_t id);
