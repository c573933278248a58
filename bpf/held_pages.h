/*
 * Which stack first touched each chosen page that is still resident. A *region* has the owners of
 * 32 blocks in a row. An *owner* is a count's key, with the number of blocks that it holds, so a
 * sweep need not look at pages.
 */
#pragma once

#include "bpf/budget.h"

#define REGION_BLOCKS 32
#define REGION_BYTES (REGION_BLOCKS * BLOCK_BYTES)
/* Most of a large mapping is often untouched, and is passed over by zones of 64 MB. */
#define ZONE_SHIFT 26
#define ZONE_WORDS 64
/* These bound one run of a program to some milliseconds. */
#define MOST_REGIONS (1 << 16)
#define MOST_PROBED_REGIONS (1 << 11)
#define MOST_ABSENT_BLOCKS (2 * REGION_BLOCKS)
/* Added to an owner's blocks while it is being given more, and once it is being deleted. */
#define OWNER_PINNED (1LL << 32)
#define OWNER_DELETED (-(1LL << 62))

/*
 * No field tells of another, so none needs a fence. Threads that race on the plain counts only blur
 * an estimate. A zone's bit is set before its region is put in the map, which orders the two.
 */
struct memory_process {
	/* When it ended, and its PAGE_AT_ bit, if it is kept until the window's end. */
	__u64 ended_ns;
	__u64 ending;
	__u64 entries_made;
	__u64 brk;
	/* The kernel's count of its file bytes, and how much of their growth has no owner yet. */
	__s64 file_bytes;
	__s64 file_growth;
	/* A bit for each zone that has had a region, modulo their number. */
	__u64 zones[ZONE_WORDS];
};

struct region_key {
	__u64 process;
	__u64 start;
};

struct region {
	__u64 swept_ns;
	/* The last sweep found it empty, and nothing has used it since. */
	__u64 is_idle;
	__u64 owners[REGION_BLOCKS];
};

struct page_owner {
	__s64 blocks;
	__u64 process;
	__u64 swept_ns;
	/* As in struct count: a jitdump names code by when it ran. */
	__u64 key_ns;
	struct count_key key;
};

#define MEMORY_TABLE(name, key_type, value_type) \
	struct {                                 \
		__uint(type, BPF_MAP_TYPE_HASH); \
		__uint(max_entries, 1);          \
		__type(key, key_type);           \
		__type(value, value_type);       \
	} name SEC(".maps")

/* By process_key(). */
MEMORY_TABLE(memory_processes, __u64, struct memory_process);
MEMORY_TABLE(regions, struct region_key, struct region);
/* By a hash, which is never 0 and has PAGE_OF_FILE as the owner's state has. */
MEMORY_TABLE(page_owners, __u64, struct page_owner);

extern struct memory_control memory_control;

static const union {
	struct memory_process process;
	struct region region;
	struct page_owner owner;
} blank_entry = {};

/* Another after each exec. */
static __always_inline __u64 process_key(struct task_struct *task, __u64 exec_id)
{
	return hash_mix(hash_mix(task->tgid, task->group_leader->start_time), exec_id);
}

static __always_inline struct memory_process *find_process(__u64 key)
{
	return bpf_map_lookup_elem(&memory_processes, &key);
}

/* With a fixed place in the block, a program that strides through memory would be misjudged. */
static __always_inline __u64 chosen_page(__u64 address)
{
	__u64 block = address & -BLOCK_BYTES;
	__u64 offset = hash_mix(settings.memory.salt, block) >> (64 - BLOCK_SHIFT);

	return block + (offset & -(1ULL << settings.memory.page_shift));
}

static __always_inline __u64 *zone_word(struct memory_process *process, __u64 address)
{
	return &process->zones[(address >> ZONE_SHIFT) / 64 % ZONE_WORDS];
}

static __always_inline __u64 zone_bit(__u64 address)
{
	return 1ULL << (address >> ZONE_SHIFT) % 64;
}

VERIFIED_ONCE int release_blocks(__u64 id, __s64 blocks)
{
	struct page_owner *owner = blocks ? bpf_map_lookup_elem(&page_owners, &id) : NULL;

	if (owner && __sync_fetch_and_add(&owner->blocks, -blocks) == blocks &&
	    !__sync_val_compare_and_swap(&owner->blocks, 0, OWNER_DELETED))
		bpf_map_delete_elem(&page_owners, &id);
	return 0;
}

/* Makes @scratch->key the owner in @scratch->pages, until unpin_owner(), if there is room. */
static __always_inline void pin_owner(struct scratch *scratch, struct memory_process *process)
{
	identify_stacks(scratch, false);
	hash_count(scratch);

	__u64 id = hash_mix(scratch->key_hash, scratch->pages.process) << 2 | 2 |
		   (scratch->key.state & PAGE_OF_FILE);
	struct page_owner *owner = bpf_map_lookup_elem(&page_owners, &id);

	if (!owner) {
		bpf_map_update_elem(&page_owners, &id, &blank_entry, BPF_NOEXIST);
		owner = bpf_map_lookup_elem(&page_owners, &id);
		process->entries_made++;
	}
	if (!owner || __sync_fetch_and_add(&owner->blocks, OWNER_PINNED) < 0)
		return;
	if (!owner->process) {
		owner->key = scratch->key;
		owner->key_ns = scratch->key_ns;
		/* A sweep on another CPU must not see it before its key. */
		__sync_lock_test_and_set(&owner->process, scratch->pages.process);
	}
	scratch->pages.owner = id;
}

static __always_inline void unpin_owner(struct page_range *range)
{
	release_blocks(range->owner, OWNER_PINNED - range->claimed);
}

static __always_inline void note_lost_block(struct page_range *range, __u64 owner)
{
	if (!owner)
		return;
	if (owner != range->loser) {
		release_blocks(range->loser, range->lost);
		range->loser = owner;
		range->lost = 0;
	}
	range->lost++;
	range->forgot_file_pages |= owner & PAGE_OF_FILE;
}

static __always_inline struct region *find_region(const struct page_range *range, __u64 address)
{
	struct region_key key = { range->process, address & -REGION_BYTES };

	return bpf_map_lookup_elem(&regions, &key);
}

static __always_inline __u64 *owner_slot(struct region *region, __u64 address)
{
	return &region->owners[address / BLOCK_BYTES % REGION_BLOCKS];
}

static __always_inline void add_region(const struct page_range *range, __u64 address)
{
	struct memory_process *process = find_process(range->process);
	struct region_key key = { range->process, address & -REGION_BYTES };

	if (!process)
		return;
	__sync_fetch_and_or(zone_word(process, address), zone_bit(address));
	process->entries_made++;
	bpf_map_update_elem(&regions, &key, &blank_entry, BPF_NOEXIST);
}

/* Returns the owner that loses a block: the one before, or @owner itself if there is no room. */
VERIFIED_ONCE __u64 exchange_owner(struct page_range *range, __u64 page, __u64 owner)
{
	if (!range)
		return 0;

	struct region *region = find_region(range, page);

	if (!region) {
		add_region(range, page);
		region = find_region(range, page);
	}
	if (!region || !owner) {
		range->refused++;
		return owner;
	}
	region->is_idle = false;
	return __sync_lock_test_and_set(owner_slot(region, page), owner);
}

/* A read from here cannot bring a page in. */
static __always_inline bool is_resident(const struct page_range *range, __u64 page)
{
	char byte;

	return range->is_plain_memory &&
	       (settings.method == WALK_BY_KERNEL || !bpf_probe_read_user(&byte, 1, (void *)page));
}

static __always_inline bool takes_owners_away(enum range_action action)
{
	return action == RANGE_FORGET || action == RANGE_FORGET_ABSENT || action == RANGE_MOVE;
}

static __always_inline bool probes(enum range_action action)
{
	return action == RANGE_ADOPT || action == RANGE_SEEK || action == RANGE_FORGET_ABSENT;
}

/* Whole blocks move, so that none lands on another. Those at the two ends may fall outside. */
static __always_inline __u64 move_block(struct page_range *range, __u64 page, __u64 owner)
{
	page = chosen_page(page + range->distance);
	if (page < range->new_start || page >= range->new_end)
		return owner;
	return exchange_owner(range, page, owner);
}

/* Does the action on the block of @page, whose @region may be NULL. Returns whether to stop. */
VERIFIED_ONCE int block_step(struct scratch *scratch, struct region *region, __u64 page)
{
	if (!scratch)
		return true;

	struct page_range *range = &scratch->pages;
	__u64 owner = region ? *owner_slot(region, page) : 0;

	if (takes_owners_away(range->action)) {
		if (!region || !owner || (probes(range->action) && is_resident(range, page)))
			return false;
		owner = __sync_lock_test_and_set(owner_slot(region, page), 0);
		if (owner && range->action == RANGE_MOVE)
			owner = move_block(range, page, owner);
		note_lost_block(range, owner);
		return false;
	}
	if (range->action != RANGE_CLAIM && owner)
		return false;
	if (range->action != RANGE_CLAIM && !is_resident(range, page)) {
		if (++range->absent_blocks == MOST_ABSENT_BLOCKS)
			range->allowed = 0;
		return !range->allowed;
	}
	if (range->action == RANGE_SEEK)
		return true;
	note_lost_block(range, exchange_owner(range, page, range->owner));
	range->claimed++;
	return !--range->allowed;
}

/* Where the next region of the process can be, from @address on. */
static __always_inline __u64 skip_unused_zones(const struct page_range *range, __u64 address)
{
	struct memory_process *process = find_process(range->process);
	__u64 zones = process ? *zone_word(process, address) : 0;

	if (zones & zone_bit(address))
		return address;
	return (address | (zones ? 1ULL << ZONE_SHIFT : 64ULL << ZONE_SHIFT) - 1) + 1;
}

/* Takes the part of the range that lies in its first region. */
VERIFIED_ONCE int region_step(struct scratch *scratch)
{
	if (!scratch)
		return true;

	struct page_range *range = &scratch->pages;
	struct region *region = find_region(range, range->start);
	bool empties = takes_owners_away(range->action);
	bool is_whole = !(range->start % REGION_BYTES) && range->end - range->start >= REGION_BYTES;

	if (!region && empties) {
		range->start = skip_unused_zones(range, (range->start | (REGION_BYTES - 1)) + 1);
		return range->start >= range->end;
	}

	__u64 end = range->end;

	if (probes(range->action)) {
		range->is_plain_memory = vma_find(&scratch->vmas, range->start) &&
					 !(scratch->vmas.flags & VM_OF_DEVICE);
		end = smaller(end, scratch->vmas.end);
	}
	for (int i = 0; i < REGION_BLOCKS; i++) {
		__u64 page = chosen_page(range->start);

		if (page >= range->start && page < end && block_step(scratch, region, page))
			return true;
		range->start = smaller((range->start | (BLOCK_BYTES - 1)) + 1, end);
		if (range->start >= end || !(range->start % REGION_BYTES))
			break;
	}
	if (empties && is_whole && !probes(range->action))
		bpf_map_delete_elem(&regions, &(struct region_key){ range->process,
								    range->start - REGION_BYTES });
	return range->start >= range->end;
}
DEFINE_LOOP(region_step)

/* Leaves the start of @scratch->pages where it has stopped. */
static __always_inline void act_on_range(struct scratch *scratch, enum range_action action)
{
	struct page_range *range = &scratch->pages;

	range->action = action;
	if (range->start < range->end)
		region_step_loop(scratch, probes(action) && !takes_owners_away(action) ?
						  MOST_PROBED_REGIONS :
						  MOST_REGIONS);
	release_blocks(range->loser, range->lost);
	range->lost = 0;
}
