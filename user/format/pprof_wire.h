/*
 * The top level of a pprof file, a field at a time. protobuf-c handles only whole messages, and
 * the whole of a profile would take several times the memory of the model.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* The tables that pprof.proto leaves out of its Header. */
enum pprof_table {
	PPROF_SAMPLES = 2,
	PPROF_MAPPINGS = 3,
	PPROF_LOCATIONS = 4,
	PPROF_FUNCTIONS = 5,
	PPROF_STRINGS = 6,
};

struct pprof_field {
	uint64_t number;
	/* All of the field runs from @start to the end of its content. */
	const uint8_t *start;
	const uint8_t *content;
	size_t size;
};

/* Reads the field at *@position and steps over it. -ENODATA where it is cut off, or -EINVAL. */
int pprof_next_field(const uint8_t **position, const uint8_t *end, struct pprof_field *field);

void pprof_append_varint(uint8_t **bytes, uint64_t value);

#define PPROF_LONGEST_VARINT 10

static inline size_t pprof_numbers_bound(size_t count)
{
	return (count + 2) * PPROF_LONGEST_VARINT;
}

/* Puts a packed repeated field at @to, which has pprof_numbers_bound() bytes. Returns its end. */
uint8_t *pprof_put_numbers(uint8_t *to, unsigned int field, const uint64_t *numbers, size_t count);

/* A number that is encoded once and written often. Its bytes end where the struct does. */
struct pprof_varint {
	uint8_t size;
	uint8_t bytes[7];
};

struct pprof_varint pprof_varint_of(uint32_t number);

/* Puts @varint before @end, and may spoil as many bytes as the struct has. Returns its start. */
static inline uint8_t *pprof_prepend_varint(uint8_t *end, const struct pprof_varint *varint)
{
	memcpy(end - sizeof(*varint), varint, sizeof(*varint));
	return end - varint->size;
}

/* A number's field, or a message's without its content. The field's own number is below 16. */
#define PPROF_LONGEST_FIELD (1 + PPROF_LONGEST_VARINT)

/* Puts a field at @to unless @number is 0, which a reader assumes. Returns its end. */
uint8_t *pprof_put_number(uint8_t *to, unsigned int field, uint64_t number);

/* Puts a field of @size bytes at @to. Returns its end. */
uint8_t *pprof_put_message(uint8_t *to, unsigned int field, const uint8_t *bytes, size_t size);

/* Appends an entry of @table to an stb_ds array, and returns where its @size bytes go. */
uint8_t *pprof_append_entry(uint8_t **bytes, enum pprof_table table, size_t size);

/* Whether these first bytes of a file are laid out as pprof is. */
bool pprof_recognize(const void *data, size_t size);
