#include "symbol/line_table.h"

#include <dwarf.h>

#include "base/containers.h"

#define LENGTH_OF_DWARF64 0xffffffff
#define MD5_SIZE 16

struct line_file {
	const char *name;
	uint64_t dir;
	char *path;
};

struct line_program {
	const struct line_sections *sections;
	struct cursor code;
	size_t offset_size;
	unsigned int version;
	uint8_t instruction_size;
	int8_t line_base;
	uint8_t line_range;
	uint8_t opcode_base;
	struct cursor operand_counts;
};

static const char *take_string(struct cursor *cursor)
{
	const char *text = cursor_string(*cursor, 0);

	*cursor = text ? cursor_at(*cursor, strlen(text) + 1) : CURSOR_FAILED;
	return text;
}

/* Yields a string or a number, by @form. */
static uint64_t take_field(const struct line_program *program, struct cursor *header, uint64_t form,
			   const char **text)
{
	const struct line_sections *sections = program->sections;

	*text = NULL;
	switch (form) {
	case DW_FORM_string:
		*text = take_string(header);
		return 0;
	case DW_FORM_line_strp:
	case DW_FORM_strp:
		*text = cursor_string(form == DW_FORM_strp ? sections->str : sections->line_str,
				      cursor_read(header, program->offset_size));
		return 0;
	case DW_FORM_udata:
		return cursor_read_uleb128(header);
	case DW_FORM_data1:
		return cursor_read(header, 1);
	case DW_FORM_data2:
		return cursor_read(header, 2);
	case DW_FORM_data4:
		return cursor_read(header, 4);
	case DW_FORM_data8:
		return cursor_read(header, 8);
	case DW_FORM_data16:
	case DW_FORM_block:
		cursor_take(header, form == DW_FORM_block ? cursor_read_uleb128(header) : MD5_SIZE);
		return 0;
	default:
		*header = CURSOR_FAILED;
		return 0;
	}
}

/* DWARF 5 describes the fields of its directories and files before it lists them. */
static struct line_file *take_entries(const struct line_program *program, struct cursor *header)
{
	size_t field_count = cursor_read(header, 1);
	struct cursor fields = *header;
	struct line_file *entries = NULL;

	for (size_t i = 0; i < 2 * field_count; i++)
		cursor_read_uleb128(header);
	for (uint64_t left = cursor_read_uleb128(header); left && field_count && !header->failed;
	     left--) {
		struct cursor field = fields;
		struct line_file entry = {};

		for (size_t i = 0; i < field_count; i++) {
			uint64_t content = cursor_read_uleb128(&field);
			const char *text;
			uint64_t number =
				take_field(program, header, cursor_read_uleb128(&field), &text);

			if (content == DW_LNCT_path)
				entry.name = text;
			else if (content == DW_LNCT_directory_index)
				entry.dir = number;
		}
		arrput(entries, entry);
	}
	return entries;
}

static void take_files(struct line_table *table, const struct line_program *program,
		       struct cursor header)
{
	const char *name;

	if (program->version >= 5) {
		AUTO_ARRFREE struct line_file *dirs = take_entries(program, &header);

		array_for_each(dir, dirs)
			arrput(table->dirs, dir->name);
		table->files = take_entries(program, &header);
		return;
	}
	/* Before that, directory 0 is the compilation's and there is no file 0. */
	arrput(table->dirs, table->compilation_dir);
	arrput(table->files, (struct line_file){});
	while ((name = take_string(&header)) && *name)
		arrput(table->dirs, name);
	while ((name = take_string(&header)) && *name) {
		arrput(table->files, ((struct line_file){ name, cursor_read_uleb128(&header) }));
		/* Its time and size. */
		cursor_read_uleb128(&header);
		cursor_read_uleb128(&header);
	}
}

static bool read_header(struct line_table *table, struct line_program *program, struct cursor unit)
{
	uint64_t length = cursor_read(&unit, 4);

	program->offset_size = length == LENGTH_OF_DWARF64 ? 8 : 4;
	if (length == LENGTH_OF_DWARF64)
		length = cursor_read(&unit, 8);
	unit = cursor_take(&unit, length);
	program->version = cursor_read(&unit, 2);
	/* The sizes of an address and a segment selector. */
	cursor_take(&unit, program->version >= 5 ? 2 : 0);

	struct cursor header = cursor_take(&unit, cursor_read(&unit, program->offset_size));

	program->code = unit;
	program->instruction_size = cursor_read(&header, 1);
	/* The operations in an instruction, and whether rows start as statements. */
	cursor_take(&header, program->version >= 4 ? 2 : 1);
	program->line_base = (int8_t)cursor_read(&header, 1);
	program->line_range = cursor_read(&header, 1);
	program->opcode_base = cursor_read(&header, 1);
	program->operand_counts = cursor_take(&header, program->opcode_base - 1);
	if (header.failed || !program->line_range || program->version < 2 || program->version > 5)
		return false;
	take_files(table, program, header);
	return true;
}

/* Keeps only the last row at an address, and only a row that says something new. */
static void add_row(struct line_table *table, struct line_row row)
{
	uint32_t first = arrlast(table->sequences);

	if (arrlen(table->rows) > first && arrlast(table->rows).address == row.address)
		(void)arrpop(table->rows);
	if (arrlen(table->rows) == first ||
	    memcmp(&arrlast(table->rows).place, &row.place, sizeof(row.place)) != 0)
		arrput(table->rows, row);
}

static void end_sequence(struct line_table *table, struct address_range code, uint64_t end,
			 struct valued_range **ranges)
{
	uint32_t first = arrlast(table->sequences);

	if (arrlen(table->rows) == first)
		return;

	uint64_t start = table->rows[first].address;

	if (start < code.start || start >= code.end) {
		arrsetlen(table->rows, first);
		return;
	}
	arrput(*ranges, ((struct valued_range){ start, end, arrlen(table->sequences) - 1 }));
	arrput(table->sequences, arrlen(table->rows));
}

static void run_standard(struct line_table *table, struct line_program *program, uint8_t opcode,
			 struct line_row *row)
{
	struct cursor *code = &program->code;

	switch (opcode) {
	case DW_LNS_copy:
		add_row(table, *row);
		break;
	case DW_LNS_advance_pc:
		row->address += cursor_read_uleb128(code) * program->instruction_size;
		break;
	case DW_LNS_advance_line:
		row->place.line += (uint32_t)cursor_read_sleb128(code);
		break;
	case DW_LNS_set_file:
		row->place.file = cursor_read_uleb128(code);
		break;
	case DW_LNS_const_add_pc:
		row->address +=
			(uint64_t)((UINT8_MAX - program->opcode_base) / program->line_range) *
			program->instruction_size;
		break;
	case DW_LNS_fixed_advance_pc:
		row->address += cursor_read(code, 2);
		break;
	default:
		for (size_t i = cursor_peek(program->operand_counts, opcode - 1, 1); i; i--)
			cursor_read_uleb128(code);
	}
}

static void run_program(struct line_table *table, struct line_program *program)
{
	const struct line_row first_row = { .place = { 1, 1 } };
	AUTO_ARRFREE struct valued_range *ranges = NULL;
	struct cursor *code = &program->code;
	struct line_row row = first_row;

	arrput(table->sequences, 0);
	while (code->left) {
		uint8_t opcode = cursor_read(code, 1);

		if (opcode >= program->opcode_base) {
			unsigned int step = opcode - program->opcode_base;

			row.address +=
				(uint64_t)(step / program->line_range) * program->instruction_size;
			row.place.line += program->line_base + step % program->line_range;
			add_row(table, row);
			continue;
		}
		if (opcode) {
			run_standard(table, program, opcode, &row);
			continue;
		}

		struct cursor extended = cursor_take(code, cursor_read_uleb128(code));

		opcode = cursor_read(&extended, 1);
		if (opcode == DW_LNE_set_address) {
			row.address =
				cursor_read(&extended, MIN(extended.left, sizeof(row.address)));
		} else if (opcode == DW_LNE_end_sequence) {
			end_sequence(table, program->sections->code, row.address, &ranges);
			row = first_row;
		}
	}
	range_map_init(&table->by_address, ranges, arrlen(ranges));
}

void line_table_init(struct line_table *table, const struct line_sections *sections,
		     uint64_t offset, const char *compilation_dir)
{
	struct line_program program = { sections };

	*table = (struct line_table){ compilation_dir };
	if (read_header(table, &program, cursor_at(sections->line, offset)))
		run_program(table, &program);
}

void line_table_deinit(struct line_table *table)
{
	array_for_each(file, table->files)
		free(file->path);
	arrfree(table->files);
	arrfree(table->dirs);
	arrfree(table->rows);
	arrfree(table->sequences);
	range_map_deinit(&table->by_address);
}

bool line_table_find(const struct line_table *table, uint64_t address, struct line_place *place)
{
	uint32_t sequence = range_map_find(&table->by_address, address);

	if (sequence == RANGE_MAP_NONE)
		return false;

	size_t low = table->sequences[sequence], high = table->sequences[sequence + 1];

	while (high - low > 1) {
		size_t middle = low + (high - low) / 2;

		if (table->rows[middle].address <= address)
			low = middle;
		else
			high = middle;
	}
	*place = table->rows[low].place;
	return true;
}

static char *join_path(const char *dir, const char *path)
{
	return *path == '/' || !dir || !*dir ? xstrdup(path) : xasprintf("%s/%s", dir, path);
}

const char *line_table_file(struct line_table *table, uint64_t number)
{
	if (number >= arrlenu(table->files) || !table->files[number].name)
		return NULL;

	struct line_file *file = &table->files[number];

	if (!file->path) {
		const char *dir = file->dir < arrlenu(table->dirs) ? table->dirs[file->dir] : NULL;
		AUTO_FREE char *in_dir = join_path(dir, file->name);

		file->path = join_path(file->dir ? table->compilation_dir : NULL, in_dir);
	}
	return file->path;
}
