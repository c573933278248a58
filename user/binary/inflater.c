/* By ISA-L where mk/names.mk finds it quicker, and otherwise by zlib. ISA-L has no archive. */
#include "binary/inflater.h"

#include <limits.h>

#include "base/memory.h"

#define ZLIB_HEADER_BYTES 2

#if !defined(STACKTALLY_STATIC) && !defined(INFLATE_BY_ZLIB)
#include <isa-l/igzip_lib.h>

const uint64_t inflater_copy_distance = 512 << 10;

struct inflater {
	struct inflate_state stream;
};

struct inflater *inflater_create(struct cursor packed)
{
	struct inflater *inflater = xcalloc(1, sizeof(*inflater));

	packed = cursor_at(packed, ZLIB_HEADER_BYTES);
	isal_inflate_init(&inflater->stream);
	inflater->stream.next_in = (uint8_t *)packed.next;
	inflater->stream.avail_in = MIN(packed.left, UINT_MAX);
	return inflater;
}

struct inflater *inflater_copy(struct inflater *inflater)
{
	return xmemdup(inflater, sizeof(*inflater));
}

void inflater_destroy(struct inflater *inflater)
{
	free(inflater);
}

bool inflater_read(struct inflater *inflater, uint8_t *bytes, uint32_t size)
{
	inflater->stream.next_out = bytes;
	inflater->stream.avail_out = size;
	return isal_inflate(&inflater->stream) == ISAL_DECOMP_OK && !inflater->stream.avail_out;
}
#else
#include <zlib.h>

const uint64_t inflater_copy_distance = 256 << 10;

struct inflater {
	z_stream stream;
};

struct inflater *inflater_create(struct cursor packed)
{
	struct inflater *inflater = xcalloc(1, sizeof(*inflater));

	packed = cursor_at(packed, ZLIB_HEADER_BYTES);
	inflater->stream = (z_stream){ (uint8_t *)packed.next, MIN(packed.left, UINT_MAX) };
	if (inflateInit2(&inflater->stream, -MAX_WBITS) != Z_OK)
		out_of_memory();
	return inflater;
}

struct inflater *inflater_copy(struct inflater *inflater)
{
	struct inflater *copy = xcalloc(1, sizeof(*copy));

	if (inflateCopy(&copy->stream, &inflater->stream) != Z_OK)
		out_of_memory();
	return copy;
}

void inflater_destroy(struct inflater *inflater)
{
	if (inflater)
		inflateEnd(&inflater->stream);
	free(inflater);
}

bool inflater_read(struct inflater *inflater, uint8_t *bytes, uint32_t size)
{
	inflater->stream.next_out = bytes;
	inflater->stream.avail_out = size;
	inflate(&inflater->stream, Z_NO_FLUSH);
	return !inflater->stream.avail_out;
}
#endif
