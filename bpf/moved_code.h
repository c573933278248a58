/*
 * To save TLB misses, a program may copy its code to huge pages and put those at the same address.
 * The kernel then no longer knows which file the code is from, but what lies around it tells.
 */
#pragma once

#include "bpf/user_memory.h"
#include "bpf/vma.h"

#define AT_PHDR 3
#define AT_PHNUM 5
#define PT_LOAD 1
#define PF_X 1
#define PROGRAM_HEADER_LIMIT 64
/* Code that was moved a huge page at a time can lie in as many VMAs. */
#define MOVED_PIECE_LIMIT 32

/* Sets @scratch->origin by the VMA that was just found. Its file is NULL unless a loader's. */
VERIFIED_ONCE int read_origin(struct scratch *scratch)
{
	if (!scratch)
		return false;

	struct vm_area_struct *vma = scratch->vmas.vma;
	struct code_origin *origin = &scratch->origin;

	origin->flags = scratch->vmas.flags;
	origin->bias = scratch->vmas.start - BPF_CORE_READ(vma, vm_pgoff) * settings.page_size;
	/* Loaders map programs privately. A shared mapping is a JIT's second view of its code. */
	origin->file =
		origin->flags & (VM_MAYSHARE | VM_HUGETLB) ? NULL : BPF_CORE_READ(vma, vm_file);
	return origin->file != NULL;
}

VERIFIED_ONCE int find_program_headers(struct scratch *scratch)
{
	if (!scratch)
		return false;

	struct moved_code_search *search = &scratch->moved;
	struct mm_struct *mm = (void *)scratch->vmas.mm;

	if (scratch->range.end <= BPF_CORE_READ(mm, start_code) ||
	    scratch->range.start >= BPF_CORE_READ(mm, end_code))
		return false;
	bpf_core_read(search->auxiliary_vector, sizeof(search->auxiliary_vector), &mm->saved_auxv);
	search->knows_load_bias = false;
	/* The kernel writes AT_PHDR, AT_PHENT and AT_PHNUM in a row. */
	for (__u32 i = 0; i + 2 < AUXILIARY_PAIRS; i++) {
		if (search->auxiliary_vector[i][0] == AT_PHDR &&
		    search->auxiliary_vector[i + 2][0] == AT_PHNUM) {
			search->next_header = search->auxiliary_vector[i][1];
			search->headers_left = search->auxiliary_vector[i + 2][1];
			return true;
		}
	}
	return false;
}

/* Keeps the side of @boundary that has @address. */
static __always_inline void cut_range(struct code_range *range, __u64 address, __u64 boundary)
{
	if (!range_holds(range, boundary))
		return;
	if (address < boundary)
		range->end = boundary;
	else
		range->start = boundary;
}

static __always_inline int program_header_step(struct scratch *scratch)
{
	struct moved_code_search *search = &scratch->moved;
	const struct program_header *header = &search->header;
	struct mm_struct *mm = (void *)scratch->vmas.mm;

	if (!search->headers_left-- ||
	    !read_user(scratch, &search->header, sizeof(*header), search->next_header))
		return 1;
	search->next_header += sizeof(*header);
	if (header->type != PT_LOAD || !(header->flags & PF_X))
		return 0;
	if (!search->knows_load_bias)
		search->load_bias = BPF_CORE_READ(mm, start_code) - header->address;
	search->knows_load_bias = true;

	__u64 start = search->load_bias + header->address, end = start + header->file_size;

	cut_range(&scratch->range, search->address, start);
	cut_range(&scratch->range, search->address, end);
	if (search->address < start || search->address >= end)
		return 0;
	scratch->origin.bias = start - header->offset;
	scratch->origin.file = BPF_CORE_READ(mm, exe_file);
	return 1;
}
DEFINE_LOOP(program_header_step)

/* Stops at a file's VMA, or at anything that is not more code. */
static __always_inline bool is_more_code(struct scratch *scratch, __u64 address)
{
	return vma_find(&scratch->vmas, address) && !read_origin(scratch) &&
	       scratch->vmas.flags & VM_EXEC;
}

/* The two ends of a hole in a library. Segments differ in bias, so the code's own must show. */
VERIFIED_ONCE int join_origins(struct scratch *scratch)
{
	if (!scratch)
		return false;

	const struct code_origin *below = &scratch->moved.below;
	struct code_origin *above = &scratch->origin;

	if (above->file != below->file)
		return false;
	if (!((below->flags ^ above->flags) & VM_EXEC))
		return below->bias == above->bias && below->flags & above->flags & VM_READ;
	if (below->flags & VM_EXEC)
		above->bias = below->bias;
	return true;
}

/*
 * Sets @scratch->origin for @scratch->range, which no file backs, and may narrow the range around
 * @scratch->moved.address. It moves the cursor of VMAs.
 */
static __always_inline bool find_moved_code(struct scratch *scratch)
{
	scratch->origin.file = NULL;
	if (settings.method <= WALK_BY_FRAME_POINTERS && find_program_headers(scratch))
		program_header_step_loop(scratch, PROGRAM_HEADER_LIMIT);
	if (scratch->origin.file)
		return true;
	for (int i = 0; i < MOVED_PIECE_LIMIT && is_more_code(scratch, scratch->vmas.start - 1);
	     i++)
		;
	if (!scratch->origin.file)
		return false;
	scratch->moved.below = scratch->origin;
	scratch->origin.file = NULL;
	scratch->vmas.end = scratch->range.end;
	for (int i = 0; i < MOVED_PIECE_LIMIT && is_more_code(scratch, scratch->vmas.end); i++)
		;
	return join_origins(scratch);
}
