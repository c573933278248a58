/*
 * Finds the VMA at an address by reading the kernel's own tree, with no lock: bpf_find_vma() works
 * only once in an interrupt. What it finds must belong to the same mm and hold the address.
 * Each address comes from the read before it, which is all the order that the kernel's readers
 * have. docs/architecture.md says what a search that races with a change can still return.
 */
#pragma once

#include "bpf/arch/registers.h"
#include "bpf/process.h"

/* From include/linux/maple_tree.h: a node's type is in the low bits of the pointer to it. */
#define MAPLE_NODE_MASK 0xffULL
#define MAPLE_TYPE(node) (((node) >> 3) & 0xf)
#define MAPLE_LEAF_64 1
#define MAPLE_ARANGE_64 3
#define MAPLE_RANGE_PIVOTS 15
#define MAPLE_ARANGE_PIVOTS 9
#define MAPLE_HEIGHT_LIMIT 8
#define RB_HEIGHT_LIMIT 40

static __always_inline void vma_cursor_reset(struct vma_cursor *cursor, struct mm_struct *mm)
{
	cursor->mm = (__u64)mm;
	cursor->node = 0;
}

/* Another for each mm, and after each change to its mappings. 0 before Linux 6.4. */
static __always_inline __u64 mappings_version(struct mm_struct *mm)
{
	struct mm_struct___6_4 *mm_6_4 = (void *)mm;
	__u64 identity = hash_mix(0, address_space_id(mm));

	if (!address_space_id(mm))
		return 0;
	if (bpf_core_field_exists(mm->mm_lock_seq.sequence))
		return hash_mix(identity, mm->mm_lock_seq.sequence);
	if (bpf_core_field_exists(mm_6_4->mm_lock_seq))
		return hash_mix(identity, mm_6_4->mm_lock_seq);
	return 0;
}

static __always_inline bool maple_load(struct vma_cursor *cursor, __u64 node)
{
	long error = bpf_probe_read_kernel(cursor->words, sizeof(cursor->words),
					   (void *)(node & ~MAPLE_NODE_MASK));

	cursor->node = error ? 0 : node;
	return !error;
}

/*
 * A node is its parent, its pivots, then its slots; pivot N is the last address of slot N. Goes
 * down one level and returns 0, or returns 1 having set what @cursor found from a leaf.
 */
VERIFIED_ONCE int maple_descend(struct vma_cursor *cursor, __u64 address)
{
	if (!cursor)
		return 1;

	__u64 pivots = MAPLE_TYPE(cursor->node) == MAPLE_ARANGE_64 ? MAPLE_ARANGE_PIVOTS :
								     MAPLE_RANGE_PIVOTS;
	__u64 first = cursor->node_first, last = cursor->node_last, slot;

	for (slot = 0; slot < pivots; slot++) {
		__u64 pivot = cursor->words[1 + slot];

		if (slot && !pivot)
			break;
		if (pivot >= address) {
			last = pivot;
			break;
		}
		first = pivot + 1;
	}

	__u64 entry = cursor->words[(1 + pivots + slot) % MAPLE_NODE_WORDS];

	if (MAPLE_TYPE(cursor->node) == MAPLE_LEAF_64) {
		cursor->vma = (void *)entry;
		cursor->start = first;
		cursor->end = last == LAST_ADDRESS ? last : last + 1;
		return 1;
	}
	cursor->node_first = first;
	cursor->node_last = last;
	return !maple_load(cursor, entry);
}

static __always_inline void maple_search(struct vma_cursor *cursor, __u64 address)
{
	struct mm_struct *mm = (void *)cursor->mm;

	/* Libraries lie side by side, so the last search's leaf often serves. */
	if (MAPLE_TYPE(cursor->node) != MAPLE_LEAF_64 || address < cursor->node_first ||
	    address > cursor->node_last) {
		cursor->node_first = 0;
		cursor->node_last = LAST_ADDRESS;
		if (!maple_load(cursor, (__u64)BPF_CORE_READ(mm, mm_mt.ma_root)))
			return;
	}
	for (int level = 0; level < MAPLE_HEIGHT_LIMIT; level++) {
		if (maple_descend(cursor, address))
			return;
	}
}

/* Before Linux 6.1. */
static __always_inline void rb_search(struct vma_cursor *cursor, __u64 address)
{
	struct mm_struct___6_0 *mm = (void *)cursor->mm;
	struct rb_node *node = BPF_CORE_READ(mm, mm_rb.rb_node);

	for (int level = 0; level < RB_HEIGHT_LIMIT && node; level++) {
		struct vm_area_struct *vma =
			(void *)node - bpf_core_field_offset(struct vm_area_struct___6_0, vm_rb);
		__u64 start = BPF_CORE_READ(vma, vm_start), end = BPF_CORE_READ(vma, vm_end);

		if (address < start) {
			cursor->end = start;
			node = BPF_CORE_READ(node, rb_left);
		} else if (address >= end) {
			cursor->start = end;
			node = BPF_CORE_READ(node, rb_right);
		} else {
			cursor->end = end;
			cursor->vma = vma;
			return;
		}
	}
}

VERIFIED_ONCE int vma_find(struct vma_cursor *cursor, __u64 address)
{
	if (!cursor)
		return false;
	cursor->vma = NULL;
	cursor->start = address;
	cursor->end = LAST_ADDRESS;
	if (bpf_core_field_exists(struct mm_struct, mm_mt))
		maple_search(cursor, address);
	else
		rb_search(cursor, address);

	struct vm_area_struct *vma = cursor->vma;

	if (!vma || (__u64)BPF_CORE_READ(vma, vm_mm) != cursor->mm)
		return false;

	__u64 start = BPF_CORE_READ(vma, vm_start), end = BPF_CORE_READ(vma, vm_end);

	if (address < start || address >= end)
		return false;
	cursor->start = start;
	cursor->end = end;
	cursor->flags = BPF_CORE_READ(vma, vm_flags);
	return true;
}
