/* The working memory of one run of a program. */
#pragma once

#include "bpf/runtime_state.h"
#include "bpf/shared.h"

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
