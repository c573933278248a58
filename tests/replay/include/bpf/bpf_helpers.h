/* Stands in for libbpf's header, so that the BPF program's walk compiles as ordinary C. */
#pragma once

#include <linux/bpf.h>
#include <stdbool.h>
#include <stddef.h>

#define SEC(name)
#define __noinline static __attribute__((unused))
#define __uint(name, value) int(*name)[value]
#define __type(name, type) typeof(type) *name
#define __array(name, type) typeof(type) *name[]
#define barrier() __asm__ volatile("" ::: "memory")

/* An entry of an array is there from the start, as zeroes. */
#define MAP_IS_ARRAY(map) (sizeof(*(map)->type) == sizeof(int[BPF_MAP_TYPE_ARRAY]))
#define bpf_map_lookup_elem(map, index) \
	replay_map_entry(map, *(index), MAP_IS_ARRAY(map) ? sizeof(*(map)->value) : 0)

/* Adds one of @size if there is none, unless that is 0. */
void *replay_map_entry(const void *map, __u64 key, size_t size);

long bpf_loop(__u32 limit, void *callback, void *context, __u64 flags);
long bpf_probe_read_user(void *to, __u32 size, const void *from);
long bpf_probe_read_kernel(void *to, __u32 size, const void *from);
long bpf_ringbuf_output(void *map, void *record, __u64 size, __u64 flags);
__u64 bpf_ringbuf_query(void *map, __u64 what);
