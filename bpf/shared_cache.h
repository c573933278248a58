/* Words by 64-bit keys, for all CPUs. Any entry may be pushed out by another. */
#pragma once

#include "bpf/maps.h"

/* A JVM has tens of thousands of methods and call sites in its stacks. */
#define SHARED_CACHE_BITS 16

/* There is no lock or fence: halves of two entries, seen in whatever order, match no key. */
struct cache_entry {
	__u64 key_xor_value;
	__u64 value;
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1 << SHARED_CACHE_BITS);
	__type(key, __u32);
	__type(value, struct cache_entry);
} shared_cache SEC(".maps");

static __always_inline struct cache_entry *shared_cache_slot(__u64 key)
{
	return array_at(&shared_cache, key >> (64 - SHARED_CACHE_BITS));
}

/* Another key, whose slot is near. With a @number below 4 it is in the same cache line. */
static __always_inline __u64 shared_cache_neighbour(__u64 key, __u64 number)
{
	return key ^ number << (64 - SHARED_CACHE_BITS);
}

static __always_inline __u64 cache_entry_value(const volatile struct cache_entry *entry, __u64 key)
{
	if (!entry)
		return 0;

	__u64 value = entry->value;

	return (entry->key_xor_value ^ value) == key ? value : 0;
}

static __always_inline void cache_entry_set(struct cache_entry *entry, __u64 key, __u64 value)
{
	if (entry)
		*entry = (struct cache_entry){ key ^ value, value };
}

/* The value that was stored under @key, or 0. */
static __always_inline __u64 shared_cache_find(__u64 key)
{
	return cache_entry_value(shared_cache_slot(key), key);
}

static __always_inline void shared_cache_store(__u64 key, __u64 value)
{
	cache_entry_set(shared_cache_slot(key), key, value);
}
