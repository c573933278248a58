/* Growable arrays and hash maps: stb_ds, on allocation that cannot fail. */
#pragma once

#include "base/memory.h"

#define STBDS_REALLOC(context, pointer, size) xrealloc(pointer, size)
#define STBDS_FREE(context, pointer) free(pointer)
#include <stb/stb_ds.h>

#define AUTO_ARRFREE CLEANUP(arrfree_indirect)

/* @item points at each element in turn. The body must not add or remove any. */
#define array_for_each(item, array) \
	for (typeof(&*(array)) item = (array); item && item < (array) + arrlen(array); item++)
#define map_for_each(item, map) \
	for (typeof(&*(map)) item = (map); item && item < (map) + hmlen(map); item++)

/* arrsetlen(array, 0) draws a warning about its unsigned comparison. */
#define arrclear(array) ((array) ? (void)(stbds_header(array)->length = 0) : (void)0)

static inline void arrfree_indirect(void *array)
{
	char *elements;

	memcpy(&elements, array, sizeof(elements));
	arrfree(elements);
}
