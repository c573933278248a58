/* The program's maps. User space sets the sizes that are left out here. */
#pragma once

#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

#include "bpf/arch/fence.h"
#include "bpf/scratch.h"

/*
 * The verifier checks a global function once, whoever calls it and however often, which keeps
 * loading quick. In return it assumes that a pointer argument may be NULL.
 */
#define VERIFIED_ONCE __noinline

/* Hides what the compiler knows of @value, so that it keeps a check that the verifier needs. */
#define OPAQUE(value) asm volatile("" : "+r"(value))

/* bpf_loop() hands its callback a pointer to the stack only. */
struct loop {
	struct scratch *scratch;
};

/*
 * Defines @step##_loop(scratch, limit), which repeats @step until that returns other than 0, and
 * returns how often it ran.
 */
#define DEFINE_LOOP(step)                                                             \
	static long step##_callback(__u32 index, struct loop *loop)                   \
	{                                                                             \
		return step(loop->scratch) ? 1 : 0;                                   \
	}                                                                             \
	static __always_inline long step##_loop(struct scratch *scratch, __u32 limit) \
	{                                                                             \
		struct loop loop = { scratch };                                       \
		return bpf_loop(limit, step##_callback, &loop, 0);                    \
	}

#define SHARED_ARRAY(name, value_type)             \
	struct {                                   \
		__uint(type, BPF_MAP_TYPE_ARRAY);  \
		__uint(map_flags, BPF_F_MMAPABLE); \
		__type(key, __u32);                \
		__type(value, value_type);         \
	} name SEC(".maps")

extern const volatile struct settings settings;
extern struct control control;

SHARED_ARRAY(lanes, struct lane);
/* Each of these four holds both generations, one after the other. */
SHARED_ARRAY(chunks, struct stack_chunk);
SHARED_ARRAY(chunk_index, __u64);
SHARED_ARRAY(counts, struct count);
SHARED_ARRAY(count_index, __u64);
/* A bit for each pid in scope. */
SHARED_ARRAY(scope_bits, __u64);

struct {
	__uint(type, BPF_MAP_TYPE_CGROUP_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u32);
} scope_cgroup SEC(".maps");

/* By the source's key. The ring's commit is a fence, so an id's record is there before the id. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__type(key, __u64);
	__type(value, struct known_source);
} sources SEC(".maps");

struct unwind_table_map {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE | BPF_F_INNER_MAP);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(__u64));
};

/* By source id. No fence: a table is filled before it is put here, and never changes. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH_OF_MAPS);
	__type(key, __u32);
	__array(values, struct unwind_table_map);
} unwind_tables SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} ring SEC(".maps");

#define array_at(map, index)                       \
	({                                         \
		__u32 index_ = (index);            \
		bpf_map_lookup_elem(map, &index_); \
	})

/* A record that @can_wait wakes the recorder only if the ring is filling. */
static __always_inline __u64 ring_wakeup(bool can_wait)
{
	return can_wait && bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) <= settings.ring_size / 8 ?
		       BPF_RB_NO_WAKEUP :
		       BPF_RB_FORCE_WAKEUP;
}

/* The last quarter of the ring is kept for sources. */
static __always_inline bool ring_has_spare_room(void)
{
	return bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) < settings.ring_size / 4 * 3;
}
