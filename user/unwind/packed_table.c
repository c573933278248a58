#include "unwind/packed_table.h"

#include "arch/host.h"
#include "base/memory.h"

#define ROWS_PER_CELL 2
#define CELLS_PER_RULE 2

static const struct packed_header *header_of(const struct packed_table *table)
{
	return (const struct packed_header *)table->cells;
}

static struct packed_block *blocks_of(const struct packed_table *table)
{
	return (struct packed_block *)(table->cells + 1);
}

static uint32_t *rows_of(const struct packed_table *table)
{
	return (uint32_t *)table->cells;
}

/* The first rule says nothing. No real file has more rules than a row can name. */
static uint32_t pack_row(struct unwind_row row)
{
	return row.offset << TABLE_RULE_BITS | (row.rule < TABLE_RULE_MASK ? row.rule + 1 : 0);
}

/* Returns where the rows end. */
static size_t pack_rows(struct packed_table *packed, const struct unwind_table *table, size_t next)
{
	const struct packed_header *header = header_of(packed);
	uint32_t *rows = rows_of(packed), rule = 0;
	size_t row = 0;

	for (uint32_t i = 0; i < header->block_count; i++) {
		size_t first = next;

		rows[next++] = rule;
		for (; row < table->row_count &&
		       table->rows[row].offset >> TABLE_BLOCK_SHIFT == header->first_block + i;
		     row++) {
			uint32_t own = pack_row(table->rows[row]);

			next -= own <= TABLE_RULE_MASK;
			rows[next++] = own;
			rule = own & TABLE_RULE_MASK;
		}
		blocks_of(packed)[i] = (struct packed_block){ first, next - first };
	}
	return next;
}

struct packed_table packed_table_of(const struct unwind_table *table)
{
	struct packed_header header = {};

	if (table->row_count) {
		header.first_block = table->rows->offset >> TABLE_BLOCK_SHIFT;
		header.block_count =
			(table->rows[table->row_count - 1].offset >> TABLE_BLOCK_SHIFT) -
			header.first_block + 1;
	}

	size_t rule_cell = packed_rule_cell(&header, 1);
	size_t row_cell = rule_cell + CELLS_PER_RULE * table->rule_count;
	size_t most_rows = table->row_count + header.block_count;
	struct packed_table packed = { xcalloc(row_cell + howmany(most_rows, ROWS_PER_CELL),
					       sizeof(*packed.cells)) };

	memcpy(packed.cells, &header, sizeof(header));
	if (table->rule_count)
		memcpy(packed.cells + rule_cell, table->rules,
		       table->rule_count * sizeof(*table->rules));

	size_t end = pack_rows(&packed, table, ROWS_PER_CELL * row_cell);

	packed.cell_count = howmany(end, ROWS_PER_CELL);
	return packed;
}

static const struct unwind_rule *rule_of(const struct packed_table *table, uint32_t row)
{
	return (const struct unwind_rule *)&table->cells[packed_rule_cell(header_of(table), row)];
}

bool packed_table_is_sound(const struct packed_table *table)
{
	if (!table->cell_count || header_of(table)->block_count >= table->cell_count)
		return false;

	const struct packed_header *header = header_of(table);
	const struct packed_block *blocks = blocks_of(table);
	uint64_t next = header->block_count ? blocks->first_row : 0, first_row = next;
	uint32_t last_rule = 0;

	for (const struct packed_block *block = blocks; block < blocks + header->block_count;
	     block++) {
		if (block->first_row != next || !block->row_count)
			return false;
		next += block->row_count;
	}
	if (next > ROWS_PER_CELL * table->cell_count)
		return false;
	for (uint64_t i = first_row; i < next; i++)
		last_rule = MAX(last_rule, rows_of(table)[i] & TABLE_RULE_MASK);
	for (uint32_t rule = 0; header->block_count && rule <= last_rule; rule++) {
		if (packed_rule_cell(header, rule) + CELLS_PER_RULE > table->cell_count ||
		    !host_arch.is_sound(rule_of(table, rule)))
			return false;
	}
	return true;
}

struct unwind_rule packed_table_find(const struct packed_table *table, uint32_t offset)
{
	const struct packed_header *header = header_of(table);
	uint32_t number = header ? (offset >> TABLE_BLOCK_SHIFT) - header->first_block : 0;

	if (!header || number >= header->block_count)
		return (struct unwind_rule){ .kind = UNWIND_NO_RULE };

	const struct packed_block *block = &blocks_of(table)[number];
	const uint32_t *found = rows_of(table) + block->first_row;

	for (size_t left = block->row_count; left > 1; left -= left / 2)
		found += found[left / 2] <= packed_row_limit(offset) ? left / 2 : 0;
	return *rule_of(table, *found);
}
