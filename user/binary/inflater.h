/* A zlib stream that is read a part at a time. Its checksum is not checked. */
#pragma once

#include "base/cursor.h"

struct inflater;

/* Copies that are this far apart take about a sixth as much memory as the bytes between them. */
extern const uint64_t inflater_copy_distance;

/* The bytes of @packed must outlive the result and its copies. */
struct inflater *inflater_create(struct cursor packed);
/* Stands where @inflater does. */
struct inflater *inflater_copy(struct inflater *inflater);
void inflater_destroy(struct inflater *inflater);

/* Returns false where the stream is damaged or has less than @size left. It is then of no use. */
bool inflater_read(struct inflater *inflater, uint8_t *bytes, uint32_t size);
