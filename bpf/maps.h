/* The program's maps and working memory. User space sets the sizes that are left out here. */
#pragma once

#include <linux/bpf.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "bpf/runtime_state.h"
#include "bpf/shared.h"
#include "vmlinux/vmlinux.h"

/*
 * The verifier checks a global function once, whoever calls it and however often, which keeps
 * loading quick. In return it assumes that a pointer argument may be NULL.
 */
#define VERIFIED_ONCE __noinline

/* Hides what the compiler knows of @value, so that it keeps a check that the verifier needs. */
#define OPAQUE(value) asm volatile("" : "+r"(value))

#define MAPLE_NODE_WORDS 32
#define RECENT_RANGES 8
#define STACK_WINDOW_BYTES 1024
#define RULE_CACHE_BITS 9
#define PAGE_WORDS (STACK_PAGE_SIZE / sizeof(__u64))
#define SEEN_SPANS 16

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

struct cached_rule {
	__u64 frame;
	struct unwind_rule rule;
};

/* A run of frames on its way into the stack store. */
struct chunk_cursor {
	__u64 id;
	__u64 remaining;
	bool kernel;
	bool store;
	bool failed;
};

struct copy_cursor {
	__u64 next_page;
	/* Of the stack that is being copied. */
	__u64 bottom;
	__u64 top;
	/* Where the frame pointers lead so far. */
	__u64 chain;
	bool has_chain;
	bool switched;
	bool failed;
	__u64 cost;
	__u32 next_word;
	__u32 lookups;
	/* The VMAs and gaps that were looked up last. */
	struct {
		__u64 start;
		__u64 size;
	} seen[SEEN_SPANS];
	/* Not sent if its address is 0. */
	struct page_record page;
};

/* One for each lane. The caches, and the two fields after @weight, last from sample to sample. */
struct scratch {
	struct task_struct *task;
	struct count_key key;
	__u64 key_hash;
	__u64 key_probe;
	__u64 samples;
	__u64 weight;
	__u64 events_passed;
	__u64 chosen_event;
	/* When the current thread came onto this CPU or was last sampled; 0 if unknown. */
	__u64 running_since_ns;
	struct vma_cursor vmas;
	struct code_range range;
	struct code_range recent[RECENT_RANGES];
	__u64 recent_key;
	__u32 recent_count;
	__u32 kernel_depth;
	struct chunk_cursor chunking;
	struct unwind_rule rule;
	struct copy_cursor copy;
	struct stack_window window;
	struct walk walk;
	/* A chunk may be read from any index of the frames before it. */
	__u64 walk_overrun[CHUNK_FRAMES];
	__u64 kernel_frames[MAX_KERNEL_FRAMES + CHUNK_FRAMES];
	struct cached_rule rules[1 << RULE_CACHE_BITS];
	struct path_cursor path;
	struct source_record source;
	struct runtime_scratch runtime;
};

/* bpf_loop() hands its callback a pointer to the stack only. */
struct loop {
	struct scratch *scratch;
};

/* Defines @step##_loop(scratch, limit), which repeats @step until that returns other than 0. */
#define DEFINE_LOOP(step)                                                             \
	static long step##_callback(__u32 index, struct loop *loop)                   \
	{                                                                             \
		return step(loop->scratch) ? 1 : 0;                                   \
	}                                                                             \
	static __always_inline void step##_loop(struct scratch *scratch, __u32 limit) \
	{                                                                             \
		struct loop loop = { scratch };                                       \
		bpf_loop(limit, step##_callback, &loop, 0);                           \
	}

#define SHARED_ARRAY(name, value_type)             \
	struct {                                   \
		__uint(type, BPF_MAP_TYPE_ARRAY);  \
		__uint(map_flags, BPF_F_MMAPABLE); \
		__type(key, __u32);                \
		__type(value, value_type);         \
	} name SEC(".maps")

const volatile struct settings settings = {};
struct control control = {};

SHARED_ARRAY(lanes, struct lane);
/* Each of these four holds both generations, one after the other. */
SHARED_ARRAY(chunks, struct stack_chunk);
SHARED_ARRAY(chunk_index, __u64);
SHARED_ARRAY(counts, struct count);
SHARED_ARRAY(count_index, __u64);
/* A bit for each pid in scope. */
SHARED_ARRAY(scope_bits, __u64);

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct scratch));
} scratches SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_CGROUP_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u32);
} scope_cgroup SEC(".maps");

/* By the source's key. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__type(key, __u64);
	__type(value, struct known_source);
} sources SEC(".maps");

/* By source id. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, MAX_RUNTIMES);
	__type(key, __u32);
	__type(value, struct runtime);
} runtimes SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1 << CODE_CACHE_BITS);
	__type(key, __u32);
	__type(value, struct cached_code);
} code_cache SEC(".maps");

/* See user_memory.h. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct foreign_span));
} foreign_spans SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, FOREIGN_BYTES);
} foreign_copies SEC(".maps");

struct unwind_table_map {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE | BPF_F_INNER_MAP);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(__u64));
};

/* By source id. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH_OF_MAPS);
	__type(key, __u32);
	__array(values, struct unwind_table_map);
} unwind_tables SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} ring SEC(".maps");

static __always_inline void *array_at(void *map, __u32 index)
{
	return bpf_map_lookup_elem(map, &index);
}
