/* What the BPF program and user space both see. */
#pragma once

#include "bpf/arch/unwind.h"
#include "bpf/budget_types.h"
#include "bpf/event_types.h"
#include "bpf/memory_types.h"
#include "bpf/numbers.h"
#include "bpf/process_types.h"
#include "bpf/runtime_types.h"
#include "bpf/wakeup_types.h"

#define MAX_USER_FRAMES 1024
#define MAX_KERNEL_FRAMES 256
#define CHUNK_FRAMES 16
#define GENERATIONS 2
#define COMM_SIZE 16
#define PID_LIMIT (1 << 22)
#define STACK_PAGE_SIZE 4096
#define MAX_PATH_BYTES 4096
#define MAX_NAME_BYTES 256
#define FOREIGN_SPAN_BITS 12
#define MAX_WALK_GAPS 4
#define MAX_RUNTIME_PARTS 4

/* A frame is a tag in the top four bits, and what the tag says in the rest. */
enum frame_tag {
	/* A source's id, then 32 bits of offset in that file. */
	FRAME_FILE = 1,
	/* An address in memory that no file backs. */
	FRAME_JIT = 2,
	/* A runtime's own code. There is a tag for each runtime_kind, from this one on. */
	FRAME_RUNTIME = 3,
	/* An address in the kernel, whose top bits are set already. */
	FRAME_KERNEL = 15,
};

#define FRAME_TAG_SHIFT 60
#define SOURCE_ID_MASK ((1U << 28) - 1)

static inline enum frame_tag frame_tag(__u64 frame)
{
	return frame >> FRAME_TAG_SHIFT;
}

static inline __u32 frame_source(__u64 frame)
{
	return (frame >> 32) & SOURCE_ID_MASK;
}

static inline bool frame_is_interpreted(__u64 frame)
{
	return frame_tag(frame) >= FRAME_RUNTIME &&
	       frame_tag(frame) < FRAME_RUNTIME + RUNTIME_KINDS;
}

/* Executable memory of one process. */
struct code_range {
	__u64 start;
	__u64 end;
	/* The frame of the byte at @start. Those of the others follow it. */
	__u64 first_frame;
};

static inline bool range_holds(const struct code_range *range, __u64 address)
{
	return address - range->start < range->end - range->start;
}

/* The id of a stack is that of its innermost chunk; 0 is the empty stack. */
struct stack_chunk {
	/* A hash of @parent and @frames. */
	__u64 id;
	__u64 parent;
	/* Innermost first, then zeroes. */
	__u64 frames[CHUNK_FRAMES];
};

static inline __u64 hash_mix(__u64 hash, __u64 value)
{
	hash = (hash ^ value) * 0x9fb21c651e98df25ULL;
	hash ^= hash >> 32;
	return hash * 0xd6e8feb86659fd93ULL + 1;
}

enum thread_state {
	STATE_RUNNING,
	STATE_SLEEPING,
	STATE_DISK,
	STATE_RUNNABLE,
	/* Any but running: the sum of a thread's waits while the budget could not tell them apart.
	 */
	STATE_WAITING,
	STATES,
};

struct count_key {
	/* With WALK_COPIED, the id of the copy. */
	__u64 user_stack;
	__u64 kernel_stack;
	/* Those that the program has set, as a frame of the announced set; or 0. */
	__u64 labels;
	struct wakeup wakeup;
	char comm[COMM_SIZE];
	/* As the recorder's PID namespace sees them. */
	__u32 pid;
	__u32 tid;
	/* Source ids. @process is 0 unless the stack has frames that only it can explain. */
	__u32 cgroup;
	__u32 process;
	__u8 ending;
	__u8 state;
	/* A bit for each runtime_kind that the process was known to hold. */
	__u16 runtimes;
	/* The steps of one of those were not loaded yet. */
	__u8 runtime_is_late;
	/* One in 2 to this power of such events was walked. Those that were not have no stacks. */
	__u8 thinning;
	__u8 is_thinned;
	/* Its place among the recording's events. Branches have the place after the last. */
	__u8 event;
};

struct count {
	__u64 hash;
	__u64 samples;
	__u64 weight;
	struct count_key key;
	/* When it was first and last added to. Both are 0 unless @key has a process. */
	__u64 first_ns;
	__u64 last_ns;
};

#define TIME_TICK_NS 1000000
#define TIME_BLOCK_ENTRIES 32

/* A part of a count: samples in one tick, or one wait that lasts as long as it weighs. */
struct count_time {
	/* Since the epoch. */
	__u64 ns;
	__u64 weight;
	/* Its place among its generation's counts. */
	__u32 count;
	/* 0 in an entry that is not in use. */
	__u32 samples;
};

/* A cache line each: one for each CPU, then a pool, and a last for what the recorder runs. */
struct lane {
	/* Odd while a program runs. */
	__u64 sequence;
	__u64 taken[GENERATIONS];
	/* Those that --min-block leaves out. */
	__u64 short_wait_ns[GENERATIONS];
	__u32 short_waits[GENERATIONS];
	/* In the time log. */
	__u32 next_time[GENERATIONS];
	/* Its CPU is not among those of -C. */
	__u32 excluded;
	/* The number of its working memory plus one, where not every CPU has one. 0 until taken. */
	__u32 scratch;
};

struct generation {
	/* Entries handed out. These pass the capacity when the maps are full. */
	__u64 chunks;
	__u64 counts;
	__u64 time_blocks;
	__u64 lost;
	__u64 lost_times;
	__u64 padding[3];
};

enum scope_kind {
	SCOPE_ALL,
	SCOPE_PROCESSES,
	SCOPE_THREADS,
	SCOPE_CGROUP,
};

enum walk_method {
	WALK_BY_TABLES,
	WALK_BY_FRAME_POINTERS,
	/* The kernel's own frame-pointer walk, where reading user memory could freeze it. */
	WALK_BY_KERNEL,
	/* Only the innermost frame, where any read of user memory could panic the kernel. */
	WALK_BY_REGISTERS,
};

/* Fixed before the program is loaded, so that the verifier drops what is not used. */
struct settings {
	__u32 scope;
	__u32 method;
	/* For each generation. An index has twice as many slots, rounded up to a power of two. */
	__u32 capacity;
	__u32 index_slots;
	/* 0 without a timeline. */
	__u64 time_blocks;
	__u32 source_capacity;
	__u32 ring_size;
	__u32 sample_idle;
	__u32 recorder_lane;
	__u32 waits;
	__u32 first_waits;
	__u32 processes;
	__u32 arguments;
	/* A bit for each runtime_kind whose steps are loaded. */
	__u64 runtimes;
	__u64 min_block_ns;
	/* The shortest wait that is given its waker, or 0 for none. */
	__u64 min_waker_ns;
	struct event_settings events[MAX_EVENTS];
	/* The possible ones, and how many the map of scratches has room for. See workplace.h. */
	__u32 cpus;
	__u32 cpu_scratches;
	__u32 pooled_lanes;
	__u8 traces_in_pool;
	__u8 has_probes;
	__u16 has_branches;
	struct memory_settings memory;
	__u64 jiffy_ns;
	__u64 page_size;
	/* For each event. */
	__u32 budget_share;
	__u8 event_count;
	/* 0 where there is one event, so that the verifier knows its settings. */
	__u8 event_mask;
	__u8 has_cgroup_clock;
	/* Whether sched_switch passes it, as from Linux 5.18. */
	__u8 has_prev_state;
};

#define SOURCE_MARK_SLOTS 1024
/* A process that may write a jitdump has new counts this often: 67 ms. */
#define JIT_EPOCH_SHIFT 26

/* What user space has learned of sources, as sets of ids. Any id may be pushed out by another. */
struct source_marks {
	/* They hold no ELF program, so each mapping is a source, to be named by its process. */
	__u32 jit_files[SOURCE_MARK_SLOTS];
	__u32 processes_without_jitdump[SOURCE_MARK_SLOTS];
};

static inline bool has_mark(const __u32 *set, __u32 id)
{
	return id && set[id % SOURCE_MARK_SLOTS] == id;
}

/* Memory that both sides write while the program runs. */
struct control {
	__u32 generation;
	/* The command's pid, which comes into scope when it execs. */
	__u32 launched_pid;
	/* The recorder's own, found by calibrate(). */
	__u32 pid_level;
	/* Tracepoints fire from when they are attached, so they look at this. */
	__u32 sampling;
	__u64 pid_namespace;
	__u64 root;
	__u64 copy_allowance;
	__u64 sources_retired;
	/* All times are the kernel's, which differ from those in a time namespace. */
	__u64 start_ns;
	/* Added to one of those, it gives the time since the epoch. */
	__u64 epoch_offset_ns;
	__u64 cgroup_id;
	/* Mappings are looked up anew after each. */
	__u64 drains;
	/* How many files are known to hold a runtime, and how often that has changed. */
	__u32 runtime_count;
	__u32 runtime_changes;
	/* Up to when the sweep that is under way counts; 0 between sweeps. */
	__u64 sweep_ns;
	/* Set while the threads that waited at the start are being listed. */
	__u64 listing;
	/* See cgroup_clock.h. */
	__u32 clocks_need_review;
	__u32 scope_left_cgroup;
	/* The recorder reads the ring at times of its own, so a copy need not wake it. */
	__u64 ring_is_polled;
	__u64 line_padding;

	__u64 sources_announced;
	__u64 copied_bytes;
	__u64 copies;
	__u64 code_bytes;
	__u64 missed_process_changes;
	/* They trap only in the processes that were in scope at the start, until that has grown. */
	__u32 uprobes_are_narrow;
	__u32 scope_has_grown;
	__u64 scratches_taken;
	/* Those in scope, on a CPU that had just come online and had none yet. */
	__u64 events_without_scratch;

	struct generation generations[GENERATIONS];
	struct source_marks marks;
};

/* Places in a map of programs. See entries.h. */
enum scheduler_walker {
	WALKER_OF_SWITCH,
	WALKER_OF_FIRST_WAKEUP,
	WALKER_OF_WAKING,
	SCHEDULER_WALKERS,
};

enum record_type {
	/* A generation is half full, a budget overflows, or a CPU has taken a scratch. */
	RECORD_WAKEUP,
	RECORD_SOURCE,
	RECORD_CODE,
	/* A copy is one BEGIN, any other parts, and an END unless the ring filled up. */
	RECORD_COPY_BEGIN,
	RECORD_COPY_RANGE,
	RECORD_COPY_PAGE,
	RECORD_COPY_RUNTIME,
	RECORD_COPY_END,
};

struct record_header {
	__u32 type;
	/* Records of different lanes interleave. */
	__u32 lane;
};

/* A source is what user space needs to explain an id. It is announced before the id is used. */
enum source_kind {
	SOURCE_FILE,
	SOURCE_VDSO,
	SOURCE_PROCESS,
	SOURCE_CGROUP,
};

struct known_source {
	__u32 id;
	/* Of a file's ctime. Another means a new source. */
	__u32 version;
};

struct file_identity {
	__u64 inode;
	__u64 size;
	__s64 mtime_seconds;
	__u64 mtime_nanoseconds;
};

struct source_record {
	struct record_header header;
	/* In the map of known sources. Deleting it has the source announced anew. */
	__u64 key;
	__u32 id;
	__u32 kind;

	/* A thread that uses the source, and its eldest ancestor with the same root directory. */
	__u32 tid;
	__u32 keeper_pid;
	__u64 root;
	__u32 root_mount_id;
	__u32 version;

	/* That thread's process. */
	__u32 pid;
	__u32 innermost_pid;
	__u32 uid;
	/* SOURCE_FILE: whether the id is for this mapping alone. */
	__u32 is_per_process;
	__u64 start_boottime;

	/* SOURCE_FILE: a VMA of it, and the address there of offset 0. */
	__u64 start;
	__u64 end;
	__u64 bias;
	struct file_identity identity;
	/* The kernel's number for its filesystem. */
	__u64 device;

	/* The path's components, last first, each ended by a zero. The record ends with them. */
	char names[MAX_PATH_BYTES + MAX_NAME_BYTES];
};

/* Frames that are left to user space, since they begin in a file with no table yet. */
struct walk_gap {
	/* Of the frame in that file, which is the last of the @depth frames before the gap. */
	struct unwind_state state;
	/* The stack pointer at which a runtime took the walk up again, or 0. */
	__u64 resumed_at;
	__u64 depth;
};

/* A walk so far. As a record it ends after @depth frames. */
struct walk {
	struct record_header header;
	__u64 copy_id;
	__u32 generation;
	__u32 depth;
	/* If its gaps can be filled. WALK_COPIED where that rests with the last of them. */
	__u32 ending;
	__u32 gap_count;
	struct walk_gap gaps[MAX_WALK_GAPS];
	/* Innermost first. */
	__u64 frames[MAX_USER_FRAMES];
};

struct runtime_frame {
	__u64 frame;
	/* Its low half: see weave.h. 0 where the frame before has the same. */
	__u32 anchor;
} __attribute__((packed, aligned(4)));

/* Its @frame, which clang would load and store in halves for BPF. */
#ifdef __bpf__
#define RUNTIME_FRAME_WORD(entry) (*(__u64 *)(void *)(entry))
#else
#define RUNTIME_FRAME_WORD(entry) ((entry)->frame)
#endif

/* The frames of one runtime among a thread's. */
struct runtime_part {
	/* The frame of the first byte of the interpreter's loop. */
	__u64 loop_frame;
	__u32 loop_size;
	__u16 first;
	__u16 end;
	/* As in struct runtime, but from the loop. */
	__s32 inner_loop_distance;
	__u32 inner_loop_size;
};

/* A thread's frames that live off its stack. As a record it ends after @depth of them. */
struct runtime_stack {
	struct record_header header;
	__u32 depth;
	__u16 part_count;
	/* JIT code runs in the loop's frame, so its frame pointer would lead past the loop. */
	__u16 jit_shares_frame;
	struct runtime_part parts[MAX_RUNTIME_PARTS];
	/* The stack_mark() of each native frame, and one for where the last step led. */
	__u32 marks[MAX_USER_FRAMES + 2];
	union {
		/* Innermost first. */
		struct runtime_frame frames[MAX_USER_FRAMES];
		/* For the steps on the stack, which all come before those frames. */
		struct code_link chain[MAX_CHAIN_LINKS];
	};
};

#define CODE_HASH_BLOCK 32
/* The longest line table leaves a name and a file the room that nearly all need. */
#define CODE_TEXT_BYTES (MAX_CODE_NAME_BYTES + MAX_CODE_LINES_BYTES)

/* It ends with the texts. */
struct code_record {
	struct record_header header;
	struct code_text code;
	__u8 texts[CODE_TEXT_BYTES + CODE_HASH_BLOCK];
};

struct range_record {
	struct record_header header;
	struct code_range range;
};

struct page_record {
	struct record_header header;
	__u64 address;
	__u64 words[STACK_PAGE_SIZE / sizeof(__u64)];
};

struct copy_end_record {
	struct record_header header;
	/* What the copy added to control.copied_bytes. */
	__u64 cost;
};

_Static_assert(FRAME_RUNTIME + RUNTIME_KINDS <= FRAME_KERNEL, "each runtime has a tag");
_Static_assert(sizeof(struct stack_chunk) == 144, "shared with BPF");
_Static_assert(sizeof(struct count_key) == 88 && sizeof(struct count) == 128, "shared with BPF");
_Static_assert(sizeof(struct lane) == 64 && sizeof(struct control) % 64 == 0, "whole cache lines");
_Static_assert(__builtin_offsetof(struct source_record, names) == 136, "shared with BPF");
