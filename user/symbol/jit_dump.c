#include "symbol/jit_dump.h"

#include <sys/mman.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/containers.h"
#include "symbol/jit_records.h"

#define MAGIC 0x4a695444
#define HEADER_SIZE_AT 8
#define FLAGS_AT 32
#define FLAG_PROCESSOR_CLOCK 1
#define RECORD_HEADER_SIZE 16
/* A load and a move begin with a pid, a tid and a second copy of the address. */
#define UNUSED_FIELDS_SIZE 16
#define SAME_FILE_AGAIN "\xff"
/* V8 and LLVM add this to the address of each line, to suit the files that `perf inject` makes. */
#define ELF_HEADER_SIZE 64
/* The writer goes on while we open the file. */
#define WRITING_SLACK_NS (60 * NS_PER_SECOND)

enum record_type {
	RECORD_LOAD,
	RECORD_MOVE,
	RECORD_LINES,
};

struct parser {
	struct jit_dump *dump;
	/* Lines come before their function. */
	struct {
		uint64_t key;
		struct cursor value;
	} * lines;
};

static void add_load(struct jit_dump *dump, struct load load, uint64_t size)
{
	load.code.end = load.code.start + size;
	load.until_ns = FOREVER;
	load.order = arrlenu(dump->loads);
	if (load.code.end > load.code.start)
		arrput(dump->loads, load);
}

static void read_load(struct parser *parser, struct cursor record, uint64_t time_ns)
{
	uint64_t address = cursor_read(&record, 8), size = cursor_read(&record, 8);
	const char *name = cursor_string(record, sizeof(uint64_t));
	struct function *function = xcalloc(1, sizeof(*function));

	*function = (struct function){ name && *name ? name : NULL, address,
				       hmget(parser->lines, address) };
	if (name)
		function->code = cursor_at(record, sizeof(uint64_t) + strlen(name) + 1);
	function->code.left = MIN(function->code.left, size);
	(void)hmdel(parser->lines, address);
	arrput(parser->dump->functions, function);
	add_load(parser->dump, (struct load){ { address }, time_ns, .function = function }, size);
}

static void read_move(struct parser *parser, struct cursor record, uint64_t time_ns)
{
	uint64_t from = cursor_read(&record, 8), to = cursor_read(&record, 8);

	add_load(parser->dump, (struct load){ { to }, time_ns, .moved_from = from },
		 cursor_read(&record, 8));
}

static void read_lines(struct parser *parser, struct cursor record)
{
	uint64_t address = cursor_read(&record, 8);

	hmput(parser->lines, address, record);
	/* No writer's functions all begin with so much code that has no line. */
	if (cursor_read(&record, 8) && cursor_read(&record, 8) - address < ELF_HEADER_SIZE)
		parser->dump->line_shift = 0;
}

/* The last record may have been written only in part. */
static void read_records(struct jit_dump *dump, struct cursor rest, uint64_t now_ns)
{
	struct parser parser = { dump };

	while (rest.left >= RECORD_HEADER_SIZE) {
		struct cursor record = rest;
		uint64_t type = cursor_read(&record, 4), size = cursor_read(&record, 4);
		uint64_t time_ns = cursor_read(&record, 8);

		if (size < RECORD_HEADER_SIZE)
			break;
		record.left = MIN(record.left, size - RECORD_HEADER_SIZE);
		if (type == RECORD_LOAD)
			read_load(&parser, cursor_at(record, UNUSED_FIELDS_SIZE), time_ns);
		else if (type == RECORD_MOVE)
			read_move(&parser, cursor_at(record, UNUSED_FIELDS_SIZE), time_ns);
		else if (type == RECORD_LINES)
			read_lines(&parser, record);
		if (type <= RECORD_MOVE && (!time_ns || time_ns > now_ns))
			dump->has_our_clock = false;
		rest = cursor_at(rest, size);
	}
	dump->is_behind = rest.left || rest.failed;
	hmfree(parser.lines);
}

static int compare_loads(const void *left, const void *right)
{
	const struct load *a = left, *b = right;

	if (a->since_ns != b->since_ns)
		return a->since_ns < b->since_ns ? -1 : 1;
	return (a->order > b->order) - (a->order < b->order);
}

struct jit_dump *jit_dump_create(int fd, uint64_t now_ns, jit_code_reader *read_code)
{
	struct stat status;
	size_t size = fd < 0 || fstat(fd, &status) ? 0 : status.st_size;
	void *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);

	if (bytes == MAP_FAILED)
		return NULL;

	struct jit_dump *dump = xcalloc(1, sizeof(*dump));

	*dump = (struct jit_dump){ { bytes, size },
				   .read_code = read_code,
				   .line_shift = ELF_HEADER_SIZE };
	if (cursor_peek(dump->bytes, 0, 4) != MAGIC) {
		jit_dump_destroy(dump);
		return NULL;
	}
	dump->has_our_clock = !(cursor_peek(dump->bytes, FLAGS_AT, 8) & FLAG_PROCESSOR_CLOCK);
	read_records(dump, cursor_at(dump->bytes, cursor_peek(dump->bytes, HEADER_SIZE_AT, 4)),
		     now_ns + WRITING_SLACK_NS);
	if (dump->loads)
		qsort(dump->loads, arrlenu(dump->loads), sizeof(*dump->loads), compare_loads);
	return dump;
}

void jit_dump_destroy(struct jit_dump *dump)
{
	if (!dump)
		return;
	array_for_each(function, dump->functions) {
		arrfree((*function)->lines);
		free(*function);
	}
	arrfree(dump->functions);
	array_for_each(load, dump->loads)
		free(load->current_code);
	arrfree(dump->loads);
	munmap((void *)dump->bytes.next, dump->bytes.left);
	free(dump);
}

static void unpack_lines(struct function *function, uint64_t shift)
{
	struct cursor rest = TAKE_LEAVING(function->packed_lines, CURSOR_FAILED);

	for (uint64_t left = cursor_read(&rest, 8); left; left--) {
		uint64_t offset = cursor_read(&rest, 8) - function->first_address - shift;
		/* The column follows it. */
		int32_t line = (int32_t)cursor_read(&rest, 8);
		const char *file = cursor_string(rest, 0);

		if (!file)
			return;
		rest = cursor_at(rest, strlen(file) + 1);
		if (function->lines && !strcmp(file, SAME_FILE_AGAIN))
			file = arrlast(function->lines).file;
		arrput(function->lines, ((struct line_entry){ offset, file, MAX(line, 0) }));
	}
}

struct source_frame jit_dump_describe(const struct jit_dump *dump, const struct load *load,
				      uint64_t address)
{
	struct function *function = load->function;

	unpack_lines(function, dump->line_shift);

	size_t low = 0, high = arrlenu(function->lines);

	if (!high)
		return (struct source_frame){ function->name };
	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (function->lines[middle].offset <= address - load->code.start)
			low = middle + 1;
		else
			high = middle;
	}

	const struct line_entry *entry = &function->lines[low ? low - 1 : 0];
	struct source_frame frame = { function->name, entry->file, low ? entry->line : 0 };

	/* The lines of what was inlined are another file's. */
	if (strcmp(entry->file, function->lines->file) != 0)
		frame.start_file = function->lines->file;
	return frame;
}
