#include "format/pprof_wire.h"

#include <errno.h>
#include <protobuf-c/protobuf-c.h>
#include <string.h>

#include "base/containers.h"

#define WIRE_TYPE_BITS 3
#define VARINT_BITS 7
#define VARINT_MORE 0x80
/* Enough to tell pprof from other bytes, and few enough that later damage is called damage. */
#define TELLING_FIELD_COUNT 8
#define HIGHEST_LIKELY_FIELD 31

static int read_varint(const uint8_t **position, const uint8_t *end, uint64_t *value)
{
	*value = 0;
	for (int shift = 0; shift < 64; shift += VARINT_BITS) {
		if (*position == end)
			return -ENODATA;

		uint8_t byte = *(*position)++;

		*value |= (uint64_t)(byte & ~VARINT_MORE) << shift;
		if (!(byte & VARINT_MORE))
			return 0;
	}
	return -EINVAL;
}

int pprof_next_field(const uint8_t **position, const uint8_t *end, struct pprof_field *field)
{
	uint64_t tag, value;

	*field = (struct pprof_field){ .start = *position };

	int error = read_varint(position, end, &tag);

	if (error)
		return error;
	field->number = tag >> WIRE_TYPE_BITS;

	unsigned int type = tag & ((1 << WIRE_TYPE_BITS) - 1);
	bool is_table = field->number >= PPROF_SAMPLES && field->number <= PPROF_STRINGS;
	bool has_length = type == PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED;

	/* The format has no fixed-width field at this level. */
	if (!field->number || (!has_length && (is_table || type != PROTOBUF_C_WIRE_TYPE_VARINT)))
		return -EINVAL;
	error = read_varint(position, end, &value);
	if (error)
		return error;
	field->content = *position;
	field->size = has_length ? value : 0;
	if (field->size > (size_t)(end - *position))
		return -ENODATA;
	*position += field->size;
	return 0;
}

static uint8_t *put_varint(uint8_t *to, uint64_t value)
{
	for (; value >= VARINT_MORE; value >>= VARINT_BITS)
		*to++ = value | VARINT_MORE;
	*to++ = value;
	return to;
}

void pprof_append_varint(uint8_t **bytes, uint64_t value)
{
	if (value < VARINT_MORE) {
		arrput(*bytes, value);
		return;
	}

	uint8_t *room = arraddnptr(*bytes, PPROF_LONGEST_VARINT);
	size_t length = put_varint(room, value) - *bytes;

	arrsetlen(*bytes, length);
}

struct pprof_varint pprof_varint_of(uint32_t number)
{
	uint8_t bytes[PPROF_LONGEST_VARINT];
	struct pprof_varint varint = { put_varint(bytes, number) - bytes };

	memcpy(varint.bytes + sizeof(varint.bytes) - varint.size, bytes, varint.size);
	return varint;
}

uint8_t *pprof_put_number(uint8_t *to, unsigned int field, uint64_t number)
{
	if (!number)
		return to;
	to = put_varint(to, field << WIRE_TYPE_BITS | PROTOBUF_C_WIRE_TYPE_VARINT);
	return put_varint(to, number);
}

uint8_t *pprof_put_message(uint8_t *to, unsigned int field, const uint8_t *bytes, size_t size)
{
	to = put_varint(to, field << WIRE_TYPE_BITS | PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED);
	to = put_varint(to, size);
	return (uint8_t *)memmove(to, bytes, size) + size;
}

uint8_t *pprof_put_numbers(uint8_t *to, unsigned int field, const uint64_t *numbers, size_t count)
{
	/* They are moved back once their length is known. */
	uint8_t *start = to + pprof_numbers_bound(0), *end = start;

	if (!count)
		return to;
	for (size_t i = 0; i < count; i++)
		end = put_varint(end, numbers[i]);
	return pprof_put_message(to, field, start, end - start);
}

uint8_t *pprof_append_entry(uint8_t **bytes, enum pprof_table table, size_t size)
{
	arrput(*bytes, table << WIRE_TYPE_BITS | PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED);
	pprof_append_varint(bytes, size);

	size_t offset = arrlenu(*bytes);

	arrsetlen(*bytes, offset + size);
	return *bytes + offset;
}

bool pprof_recognize(const void *data, size_t size)
{
	const uint8_t *position = data, *end = position + size;
	struct pprof_field field;
	size_t count = 0;
	int error = 0;

	while (!error && position < end && count < TELLING_FIELD_COUNT) {
		error = pprof_next_field(&position, end, &field);
		if (error == -EINVAL || field.number > HIGHEST_LIKELY_FIELD)
			return false;
		count += !error;
	}
	return count;
}
