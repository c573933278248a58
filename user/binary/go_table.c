#include "binary/go_table.h"

#include "arch/arch.h"
#include "base/containers.h"
#include "binary/relative_relocations.h"
#include "profile/profile.h"

/* The layouts are those of pcHeader, moduledata, _func and inlinedCall in Go's runtime. */
#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1
#define HEADER_QUANTUM_BYTE 6
#define WORD sizeof(uint64_t)
#define MAX_INLINE_DEPTH 256
#define CHECKED_FUNCTIONS 32

enum header_word {
	HEADER_FUNCTION_COUNT = 1,
	HEADER_NAMES = 4,
	HEADER_UNITS,
	HEADER_FILES,
	HEADER_RUNS,
	HEADER_FUNCTIONS,
};

enum module_word {
	MODULE_HEADER = 0,
	MODULE_NAMES = 1,
	/* The others move from one release to the next, and are looked for among so many. */
	MODULE_WORDS = 64,
};

enum record_offset {
	RECORD_NAME = 4,
	RECORD_STACK_SIZES = 16,
	RECORD_FILES = 20,
	RECORD_LINES = 24,
	RECORD_PCDATA_COUNT = 28,
	RECORD_UNIT = 32,
	/* These two count back from the record's end, where the pcdata and funcdata follow. */
	RECORD_FLAGS_FROM_END = 3,
	RECORD_FUNCDATA_COUNT_FROM_END = 1,
};

#define FLAG_TOP_FRAME 1
#define FLAG_WRITES_SP 2
#define FLAG_ASSEMBLY 4
#define PCDATA_INLINE_INDEX 2
#define FUNCDATA_INLINE_TREE 3

struct go_layout {
	size_t record_size;
	size_t call_size;
	/* The address of the call in its parent follows. */
	size_t call_name;
	/* 0 where there is none. */
	size_t record_start_line, call_start_line;
};

static const struct go_layout layout_1_18 = { 40, 20, 12 };
static const struct go_layout layout_1_20 = { 44, 16, 4, 36, 12 };

struct go_table {
	const struct go_layout *layout;
	uint8_t quantum;
	uint64_t text;
	size_t count;
	struct cursor names, units, files, runs, functions;
	/* Failed where it was not found. */
	struct cursor funcdata;
};

static uint32_t peek32(struct cursor cursor, uint64_t offset)
{
	return cursor_peek(cursor, offset, 4);
}

static uint64_t peek_word(struct cursor cursor, uint64_t index)
{
	return cursor_peek(cursor, index * WORD, WORD);
}

static const struct go_layout *layout_of(struct cursor header)
{
	uint32_t quantum = cursor_peek(header, HEADER_QUANTUM_BYTE, 1);

	/* After the magic: two zeros, the shortest instruction and the size of a pointer. */
	if ((quantum != 1 && quantum != 4) || peek32(header, 4) != (quantum << 16 | WORD << 24))
		return NULL;
	if (peek32(header, 0) == MAGIC_1_18)
		return &layout_1_18;
	return peek32(header, 0) == MAGIC_1_20 ? &layout_1_20 : NULL;
}

struct module_search {
	struct load_image image;
	struct relative_relocations relocations;
	uint64_t words[MODULE_WORDS];
};

static bool read_module(struct module_search *search, uint64_t address)
{
	struct cursor bytes = load_image_at(&search->image, address), header;
	uint64_t *words = search->words;
	GElf_Rela relocation;

	for (size_t i = 0; i < MODULE_WORDS; i++)
		words[i] = cursor_read(&bytes, WORD);
	for (int i = 0; relative_relocations_next(&search->relocations, &i, &relocation);)
		if (relocation.r_offset - address < sizeof(search->words))
			words[(relocation.r_offset - address) / WORD] = relocation.r_addend;
	header = load_image_at(&search->image, words[MODULE_HEADER]);
	return words[MODULE_NAMES] == words[MODULE_HEADER] + peek_word(header, HEADER_NAMES);
}

static bool try_pointer(struct module_search *search, uint64_t address, uint64_t value,
			int *attempts)
{
	return layout_of(load_image_at(&search->image, value)) && (*attempts)-- > 0 &&
	       read_module(search, address);
}

/*
 * Only the runtime's module data says where the code starts, and in a stripped file nothing names
 * it. It is known by its first two words, which point at the table's header and at its names.
 */
static bool find_module(struct module_search *search)
{
	GElf_Rela relocation;
	int attempts = 16;

	for (int i = 0; relative_relocations_next(&search->relocations, &i, &relocation);)
		if (try_pointer(search, relocation.r_offset, relocation.r_addend, &attempts))
			return true;
	array_for_each(segment, search->image.segments) {
		uint64_t address = roundup(segment->range.start, WORD);
		struct cursor bytes = load_image_at(&search->image, address);

		for (; (segment->flags & PF_W) && bytes.left >= WORD; address += WORD)
			if (try_pointer(search, address, cursor_read(&bytes, WORD), &attempts))
				return true;
	}
	return false;
}

/* Spares other files the search. */
static bool may_be_go(Elf *elf)
{
	GElf_Shdr header;

	return !elf_nextscn(elf, NULL) || load_image_section(elf, ".go.buildinfo", &header) ||
	       load_image_section(elf, ".gopclntab", &header) ||
	       load_image_section(elf, ".noptrdata", &header);
}

/* Two words in a row hold the start of the first function and the end of the last. */
static bool find_text(struct go_table *table, const uint64_t *words)
{
	uint64_t first = peek32(table->functions, 0);
	uint64_t end = peek32(table->functions, table->count * WORD);

	for (size_t i = MODULE_NAMES; i + 1 < MODULE_WORDS; i++) {
		table->text = words[i] - first;
		if (words[i + 1] == table->text + end)
			return true;
	}
	return false;
}

static void find_funcdata(struct go_table *table, const struct module_search *search);

static struct go_table *read_table(const struct module_search *search)
{
	struct cursor header = load_image_at(&search->image, search->words[MODULE_HEADER]);
	struct go_table table = {
		.layout = layout_of(header),
		.quantum = cursor_peek(header, HEADER_QUANTUM_BYTE, 1),
		.count = peek_word(header, HEADER_FUNCTION_COUNT),
		.names = cursor_at(header, peek_word(header, HEADER_NAMES)),
		.units = cursor_at(header, peek_word(header, HEADER_UNITS)),
		.files = cursor_at(header, peek_word(header, HEADER_FILES)),
		.runs = cursor_at(header, peek_word(header, HEADER_RUNS)),
		.functions = cursor_at(header, peek_word(header, HEADER_FUNCTIONS)),
	};

	if (!table.layout || table.count >= table.functions.left / WORD ||
	    !find_text(&table, search->words))
		return NULL;
	find_funcdata(&table, search);
	return xmemdup(&table, sizeof(table));
}

struct go_table *go_table_create(Elf *elf)
{
	struct module_search search = { 0 };
	struct go_table *table = NULL;

	if (!arch_of_elf(elf) || !may_be_go(elf))
		return NULL;
	load_image_init(&search.image, elf);
	search.relocations = relative_relocations_of(elf);
	if (find_module(&search))
		table = read_table(&search);
	load_image_deinit(&search.image);
	return table;
}

void go_table_destroy(struct go_table *table)
{
	free(table);
}

size_t go_table_count(const struct go_table *table)
{
	return table->count;
}

/* One more entry than there are functions gives the end of the last. */
static uint64_t function_start(const struct go_table *table, size_t index)
{
	return table->text + peek32(table->functions, index * WORD);
}

/* A name starts right after the end of another. */
static const char *name_at(const struct go_table *table, uint32_t offset)
{
	const char *name = cursor_string(table->names, offset);

	return name && *name && (!offset || !name[-1]) ? name : NULL;
}

bool go_table_function(const struct go_table *table, size_t index, struct go_function *function)
{
	struct cursor record =
		cursor_at(table->functions, peek32(table->functions, index * WORD + 4));
	size_t size = table->layout->record_size;
	uint8_t flags = cursor_peek(record, size - RECORD_FLAGS_FROM_END, 1);

	*function = (struct go_function){
		.name = name_at(table, peek32(record, RECORD_NAME)),
		.range = { function_start(table, index), function_start(table, index + 1) },
		.is_top_frame = flags & FLAG_TOP_FRAME,
		.writes_sp = flags & FLAG_WRITES_SP,
		.is_assembly = flags & FLAG_ASSEMBLY,
		.record = record,
	};
	return index < table->count && record.left >= size && function->name &&
	       function->range.start == table->text + peek32(record, 0) &&
	       function->range.start < function->range.end;
}

static struct go_run run_at(const struct go_table *table, const struct go_function *function,
			    uint64_t field)
{
	uint32_t offset = peek32(function->record, field);

	return (struct go_run){
		.range = { function->range.start, function->range.start },
		.value = -1,
		.quantum = table->quantum,
		.function_start = function->range.start,
		.program = offset ? cursor_at(table->runs, offset) : CURSOR_FAILED,
	};
}

struct go_run go_table_stack_sizes(const struct go_table *table, const struct go_function *function)
{
	return run_at(table, function, RECORD_STACK_SIZES);
}

/* A run is a change of value in zigzag form, then a length. No change ends the list. */
bool go_run_next(struct go_run *run)
{
	uint32_t change = cursor_read_uleb128(&run->program);
	uint32_t length = cursor_read_uleb128(&run->program) * run->quantum;

	if (run->program.failed || (!change && run->range.end != run->function_start))
		return false;
	run->value = (int32_t)((uint32_t)run->value + (-(change & 1) ^ (change >> 1)));
	run->range = (struct address_range){ run->range.end, run->range.end + length };
	return true;
}

/* -1 where there is none. */
static int32_t value_at(const struct go_table *table, const struct go_function *function,
			uint64_t field, uint64_t address)
{
	struct go_run run = run_at(table, function, field);

	while (go_run_next(&run))
		if (address < run.range.end)
			return run.value;
	return -1;
}

bool go_table_find(const struct go_table *table, uint64_t address, struct go_function *function)
{
	size_t low = 0, high = table->count;

	while (high - low > 1) {
		size_t middle = low + (high - low) / 2;

		if (function_start(table, middle) <= address)
			low = middle;
		else
			high = middle;
	}
	return go_table_function(table, low, function) && address >= function->range.start &&
	       address < function->range.end &&
	       value_at(table, function, RECORD_STACK_SIZES, address) >= 0;
}

static struct go_frame frame_at(const struct go_table *table, const struct go_function *function,
				const char *name, uint64_t address)
{
	int32_t file = value_at(table, function, RECORD_FILES, address);
	int32_t line = value_at(table, function, RECORD_LINES, address);
	uint64_t slot = (uint64_t)peek32(function->record, RECORD_UNIT) + file;
	struct cursor entry = cursor_at(table->units, slot * 4);
	const char *path = cursor_string(table->files, cursor_read(&entry, 4));

	if (file < 0 || line < 0 || entry.failed || !path)
		return (struct go_frame){ name, "", 0 };
	return (struct go_frame){ name, path, line };
}

static uint32_t start_line_at(struct cursor record, size_t field)
{
	return field ? peek32(record, field) : 0;
}

/* Its offset in the funcdata, or UINT32_MAX where nothing is inlined. */
static uint32_t inline_tree(const struct go_table *table, const struct go_function *function)
{
	size_t size = table->layout->record_size;
	uint64_t pcdata_count = peek32(function->record, RECORD_PCDATA_COUNT);
	uint8_t funcdata_count =
		cursor_peek(function->record, size - RECORD_FUNCDATA_COUNT_FROM_END, 1);

	if (pcdata_count <= PCDATA_INLINE_INDEX || funcdata_count <= FUNCDATA_INLINE_TREE)
		return UINT32_MAX;
	return peek32(function->record, size + 4 * (pcdata_count + FUNCDATA_INLINE_TREE));
}

static uint64_t inline_index_field(const struct go_table *table)
{
	return table->layout->record_size + PCDATA_INLINE_INDEX * sizeof(uint32_t);
}

/* Innermost first. Moves @address to the outermost call. Returns -1 for a tree it cannot read. */
static int inlined_frames(const struct go_table *table, const struct go_function *function,
			  uint64_t *address, struct go_frame frames[MAX_INLINE_DEPTH])
{
	const struct go_layout *layout = table->layout;
	uint64_t index_field = inline_index_field(table);
	uint32_t offset = inline_tree(table, function);
	struct cursor tree = cursor_at(table->funcdata, offset);

	if (offset == UINT32_MAX)
		return 0;
	for (int depth = 0; depth < MAX_INLINE_DEPTH; depth++) {
		int32_t index = value_at(table, function, index_field, *address);
		struct cursor call = cursor_at(tree, index * layout->call_size + layout->call_name);
		const char *name = name_at(table, cursor_read(&call, 4));
		uint64_t parent = function->range.start + cursor_read(&call, 4);

		if (index < 0)
			return depth;
		if (call.failed || !name || parent >= function->range.end)
			break;
		frames[depth] = frame_at(table, function, name, *address);
		frames[depth].start_line = start_line_at(cursor_at(tree, index * layout->call_size),
							 layout->call_start_line);
		*address = parent;
	}
	return -1;
}

/* Whether the @index-th function has an inlined call, and in @is_readable how that went. */
static bool try_inlined_call(const struct go_table *table, size_t index, bool *is_readable)
{
	struct go_frame frames[MAX_INLINE_DEPTH];
	struct go_function function;

	if (!go_table_function(table, index, &function) ||
	    inline_tree(table, &function) == UINT32_MAX)
		return false;
	for (struct go_run run = run_at(table, &function, inline_index_field(table));
	     go_run_next(&run);) {
		if (run.value < 0)
			continue;
		/* Zeroes would pass for a call of the first name. */
		*is_readable = inlined_frames(table, &function, &run.range.start, frames) > 0 &&
			       frames[0].name != (const char *)table->names.next;
		return true;
	}
	return false;
}

/* It is the word from which the trees of inlined calls make sense. A few may be damaged. */
static void find_funcdata(struct go_table *table, const struct module_search *search)
{
	for (size_t word = MODULE_NAMES; word < MODULE_WORDS; word++) {
		size_t good = 0, bad = 0;
		bool is_readable;

		table->funcdata = load_image_at(&search->image, search->words[word]);
		for (size_t i = 0; !table->funcdata.failed && i < table->count &&
				   good < CHECKED_FUNCTIONS && bad <= CHECKED_FUNCTIONS / 8;
		     i++) {
			if (try_inlined_call(table, i, &is_readable))
				++*(is_readable ? &good : &bad);
		}
		if (good == CHECKED_FUNCTIONS || (good && !bad))
			return;
	}
	table->funcdata = CURSOR_FAILED;
}

bool go_table_find_named(const struct go_table *table, const char *name,
			 struct go_function *function)
{
	/* This spares a large program the reading of all its records. */
	if (table->names.left < table->units.left ||
	    !memmem(table->names.next, table->names.left - table->units.left, name, strlen(name)))
		return false;
	for (size_t i = 0; i < table->count; i++) {
		if (go_table_function(table, i, function) && !strcmp(function->name, name))
			return true;
	}
	return false;
}

size_t go_table_frames(const struct go_table *table, uint64_t address, struct go_frame *frames,
		       size_t capacity)
{
	struct go_frame inlined[MAX_INLINE_DEPTH];
	struct go_function function;
	size_t count = 1;
	int depth;

	if (!capacity || !go_table_find(table, address, &function))
		return 0;
	depth = inlined_frames(table, &function, &address, inlined);
	frames[0] = depth < 0 ? (struct go_frame){ function.name, "", 0 } :
				frame_at(table, &function, function.name, address);
	frames[0].start_line = start_line_at(function.record, table->layout->record_start_line);
	if (depth < 0 && table->funcdata.failed && count < capacity)
		frames[count++] = frame_at(table, &function, FRAME_NAME_INLINED, address);
	while (depth > 0 && count < capacity)
		frames[count++] = inlined[--depth];
	return count;
}
