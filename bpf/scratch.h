/* The working memory of one run of a program. */
#pragma once

#include "bpf/runtime_state.h"
#include "bpf/shared.h"

#define MAPLE_NODE_WORDS 32
#define RECENT_RANGES 8
#define STACK_WINDOW_BYTES 2048
#define RULE_SETS 218
#define PAGE_WORDS (STACK_PAGE_SIZE / sizeof(__u64))
#define SEEN_SPANS 16
#define CACHED_DATA_PAGES 8

struct vma_cursor {
	__u64 mm;
	/* The maple node in @words, and the addresses that it covers. */
	__u64 node;
	__u64 node_first;
	__u64 node_last;
	__u64 words[MAPLE_NODE_WORDS];

	/* What the last search found: a VMA, or a gap if @vma is NULL. */
	__u64 start;
	__u64 end;
	__u64 flags;
	struct vm_area_struct *vma;
};

/* The file that some code is from. */
struct code_origin {
	struct file *file;
	/* The code's address less its offset in the file. */
	__u64 bias;
	/* Those of the VMA that told. */
	__u64 flags;
};

/* Elf64_Phdr */
struct program_header {
	__u32 type, flags;
	__u64 offset, address, physical_address, file_size, memory_size, alignment;
};

#define AUXILIARY_PAIRS 12

/* See moved_code.h. */
struct moved_code_search {
	__u64 address;
	union {
		__u64 auxiliary_vector[AUXILIARY_PAIRS][2];
		struct program_header header;
	};
	__u64 next_header;
	__u64 headers_left;
	__u64 load_bias;
	bool knows_load_bias;
	struct code_origin below;
};

struct path_cursor {
	struct dentry *dentry;
	struct vfsmount *mount;
	struct dentry *root_dentry;
	struct vfsmount *root_mount;
	struct kernfs_node *cgroup_node;
	__u64 length;
};

struct stack_window {
	__u64 start;
	__u64 size;
	__u64 value;
	__u8 bytes[STACK_WINDOW_BYTES + sizeof(__u64)];
};

/* What the walk's loop does next. See walk.h. */
enum walk_phase {
	PHASE_DONE,
	/* A frame on the stack. */
	PHASE_FIND_OWNER,
	PHASE_STEP_BY_RUNTIME,
	PHASE_STEP_BY_RULE,
	PHASE_STOPPED,
	PHASE_RESUME,
	/* Which runtimes the process holds, where the frames so far do not tell. */
	PHASE_RECALL_RUNTIMES,
	PHASE_SEARCH_RUNTIMES,
	/* Frames that live off the stack. */
	PHASE_CHOOSE_RUNTIME,
	PHASE_BEGIN_RUNTIME,
	PHASE_RUNTIME_FRAME,
	PHASE_WEAVE,
	/* A copy of the stack, for user space. */
	PHASE_BEGIN_COPY,
	PHASE_READ_PAGE,
	PHASE_SCAN_PAGE,
	PHASE_END_COPY,
	/* Addresses that came from elsewhere become frames. */
	PHASE_TRANSLATE,
	PHASE_FINISH,
};

struct walk_cursor {
	struct unwind_state state;
	/* That of @state's address. */
	__u64 frame;
	__u64 search_address;
	__u32 phase;
	__u32 phase_after_search;
	/* Until the phase at hand gives up. */
	__u32 steps_left;
	__u32 searches_left;
	/* Why the steps stopped last, and the first failure that a runtime resumed after. */
	__u32 ending;
	__u32 failure;
	__u32 resumptions;
	/* Bits by runtime_kind: those that the process holds, and those yet to be asked. */
	__u32 runtimes;
	__u32 runtimes_left;
	/* For steps to set, so that they can tell their first turn in a walk. */
	__u32 runtimes_begun;
	/* The one whose step runs. */
	__u32 runtime;
	/* Where the frames of this run of its loop begin in the runtime_stack. */
	__u32 run_start;
	bool has_searched;
	bool knows_thread;
};

/* What the walk knows of the thread once it has asked. */
struct thread_facts {
	__u64 thread_pointer;
	/* Tells this program in this process from all others. */
	__u64 program_key;
	/* The same, but it changes at each drain. */
	__u64 drain_key;
	/* Changes when code is mapped or unmapped. */
	__u64 code_pages;
	/* What pthread_self() returns. */
	__u64 pthread;
	bool is_main;
};

struct known_range {
	struct code_range range;
	/* The bit of the runtime that its file holds, or 0. */
	__u64 runtime;
};

struct cached_rule {
	__u64 frame;
	struct unwind_rule rule;
};

/* See futexes.h. */
struct cached_place {
	__u64 key;
	/* How many had been announced. */
	__u64 sources;
	__u64 frame;
};

/* A source's id, which lasts until the next drain. @key says whose, and which drain. */
struct cached_source {
	__u64 key;
	__u64 id;
};

/* A run of frames on its way into the stack store. */
struct chunk_cursor {
	__u64 id;
	__u64 remaining;
	bool kernel;
	bool store;
	bool failed;
};

/* Whole pages of another task's memory. */
struct foreign_span {
	__u64 visit;
	__u64 start;
	__u64 end;
	/* Their address in the kernel, or 0 if they cannot be read. */
	__u64 copy;
};

struct foreign_memory {
	/* Counts the times that all spans were dropped. 0 in a lane that walks the current task. */
	__u64 visit;
	__u64 used;
	__u64 missing_start;
	__u64 missing_end;
};

#define COPY_SPANS 16

enum memory_kind {
	MEMORY_NOT_SEEN,
	MEMORY_UNMAPPED,
	MEMORY_DATA,
	MEMORY_CODE,
};

struct copy_span {
	__u64 bottom;
	__u64 top;
};

/* How Go's runtime.g and OCaml's struct stack_info begin. */
struct goroutine_header {
	__u64 low, high;
};

struct ocaml_stack_header {
	__u64 sp, exception, handler;
	/* Or -1. */
	__u32 size_class;
};

struct copy_cursor {
	__u64 next_page;
	/* Whole pages: those that are being copied, and all that are planned. */
	struct copy_span span;
	struct copy_span spans[COPY_SPANS];
	/* The top of the thread's own stack, and the lowest pointer into it so far. */
	struct copy_span own_stack;
	union {
		__u64 word;
		struct goroutine_header goroutine;
		struct ocaml_stack_header ocaml;
	} read;
	__u32 span_count;
	__u32 next_span;
	/* How many of them are of the stack on which the walk stopped. */
	__u32 first_span_count;
	/* Where the frame pointers lead so far. */
	__u64 chain;
	bool has_chain;
	bool has_followed_chain;
	bool began_on_own_stack;
	bool failed;
	bool page_is_read;
	__u64 cost;
	/* Of the page before. */
	__u64 last_word;
	/* The address of the last that points to code, and a bit for each that did up to there. */
	__u64 last_code_word;
	__u64 code_words;
	struct range_record range;
	__u32 next_word;
	__u32 lookups;
	/* The VMAs and gaps that were looked up last. */
	struct {
		__u64 start;
		__u64 size;
		enum memory_kind kind;
	} seen[SEEN_SPANS];
	/* Not sent if its address is 0. */
	struct page_record page;
};

/*
 * One for each lane. The caches, and the field after @weight, last from sample to sample. Beyond
 * its first 32 KB an access takes three instructions, so large arrays stand last.
 */
struct scratch {
	struct task_struct *task;
	struct count_key key;
	__u64 key_hash;
	__u64 key_probe;
	__u64 key_ns;
	/* The count that was last added to, and the time of the last sample that was logged. */
	__u64 count_number;
	__u64 logged_ns;
	__u64 samples;
	__u64 weight;
	/* When the current thread came onto this CPU or was last sampled; 0 if unknown. */
	__u64 running_since_ns;
	/* For a pooled lane. */
	__u32 is_claimed;
	bool is_at_entry;
	bool last_count_was_new;
	/* Whether any change to the process's mappings changes @recent_key. */
	bool has_mappings_version;
	struct cached_source cgroup, process;
	struct vma_cursor vmas;
	struct code_range range;
	__u64 range_runtime;
	struct known_range recent[RECENT_RANGES];
	__u64 recent_key;
	/* As it was when the walk began, so that what the walk misses is looked for again. */
	__u64 runtime_changes;
	__u32 recent_count;
	__u32 kernel_depth;
	struct chunk_cursor chunking;
	struct unwind_rule rule;
	struct stack_window window;
	struct foreign_memory foreign;
	struct thread_facts thread;
	struct walk_cursor cursor;
	struct walk walk;
	/* A chunk may be read from any index of the frames before it. */
	__u64 walk_overrun[CHUNK_FRAMES];
	struct cached_place data_pages[CACHED_DATA_PAGES];
	struct count_key saved_key;
	/* Somewhere in the kernel stack that the program runs on. */
	__u64 stack_address;
	struct code_origin origin;
	struct moved_code_search moved;
	struct page_range pages;
	/* The events' counts when they last ran the program on this CPU. */
	__u64 faults_seen[FAULT_EVENTS];
	struct path_cursor path;
	/*
	 * The code record is in use only within a runtime's steps, and the native frames beside it
	 * only while they are woven. A step may announce its process, which has no path.
	 */
	union {
		struct runtime_scratch runtime;
		struct {
			__u8 unshared[__builtin_offsetof(struct runtime_scratch,
							 source_without_path)];
			struct source_record source;
			struct copy_cursor copy;
			/* They are read after the user's. */
			__u64 kernel_frames[MAX_KERNEL_FRAMES + CHUNK_FRAMES];
			__u64 end_of_shared[0];
		};
	};
	struct cached_rule rules[RULE_SETS][2];
};

_Static_assert(__builtin_offsetof(struct scratch, end_of_shared) <=
		       __builtin_offsetof(struct scratch, runtime.stack),
	       "only the code record is shared");
_Static_assert(sizeof(struct scratch) + sizeof(struct lane) + sizeof(struct budget) <= 64 << 10,
	       "a CPU's working memory");
