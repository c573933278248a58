#include "symbol/jit_dump.h"

#include <search.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/containers.h"
#include "base/cursor.h"
#include "profile/profile.h"
#include "symbol/range_map.h"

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
#define FOREVER UINT64_MAX

enum record_type {
	RECORD_LOAD,
	RECORD_MOVE,
	RECORD_LINES,
};

struct line_entry {
	uint64_t offset;
	const char *file;
	uint32_t line;
};

struct function {
	const char *name;
	uint64_t first_address;
	/* After the address in its record of lines. */
	struct cursor packed_lines;
	/* NULL until it is needed. */
	struct line_entry *lines;
};

/* A function's stay at one place. */
struct load {
	struct address_range code;
	uint64_t since_ns, until_ns;
	uint64_t moved_from;
	struct function *function;
	size_t order;
	bool replaces_other;
};

struct jit_dump {
	struct cursor bytes;
	/* By time. */
	struct load *loads;
	struct function **functions;
	bool has_our_clock;
	uint64_t line_shift;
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
	hmfree(parser.lines);
}

static int compare_loads(const void *left, const void *right)
{
	const struct load *a = left, *b = right;

	if (a->since_ns != b->since_ns)
		return a->since_ns < b->since_ns ? -1 : 1;
	return (a->order > b->order) - (a->order < b->order);
}

struct jit_dump *jit_dump_create(int fd, uint64_t now_ns)
{
	struct stat status;
	size_t size = fd < 0 || fstat(fd, &status) ? 0 : status.st_size;
	void *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);

	if (bytes == MAP_FAILED)
		return NULL;

	struct jit_dump *dump = xcalloc(1, sizeof(*dump));

	*dump = (struct jit_dump){ { bytes, size }, .line_shift = ELF_HEADER_SIZE };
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

static struct source_frame describe(const struct jit_dump *dump, const struct load *load,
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

/* Loads that overlap are equal. None in the tree do. */
static int compare_places(const void *left, const void *right)
{
	const struct load *a = left, *b = right;

	return (a->code.start >= b->code.end) - (a->code.end <= b->code.start);
}

static struct load *live_load(void *const *live, struct address_range code)
{
	struct load **found = tfind(&(struct load){ code }, live, compare_places);

	return found ? *found : NULL;
}

static void end_load(void **live, struct load *load, uint64_t time_ns)
{
	load->until_ns = time_ns;
	tdelete(load, live, compare_places);
}

/* No record says that code was freed. New code in any part of it ends all of it. */
static void begin_load(void **live, struct load *load)
{
	struct load *other;

	if (!load->function &&
	    (other = live_load(live,
			       (struct address_range){ load->moved_from, load->moved_from + 1 })) &&
	    other->code.start == load->moved_from) {
		load->function = other->function;
		end_load(live, other, load->since_ns);
	}
	for (; (other = live_load(live, load->code)); load->replaces_other = true)
		end_load(live, other, load->since_ns);
	tsearch(load, live, compare_places);
}

struct question {
	/* FOREVER where the time is not known. */
	uint64_t first_ns;
	size_t index;
	const struct load *owner;
};

static int compare_questions(const void *left, const void *right)
{
	const struct question *a = left, *b = right;

	return (a->first_ns > b->first_ns) - (a->first_ns < b->first_ns);
}

static void keep(UNUSED void *load)
{
}

/* Replays the loads, and notes each address's owner as its first sample comes by. */
static void find_owners(struct jit_dump *dump, const uint64_t *addresses,
			struct question *questions, size_t count)
{
	size_t next = 0, load_count = arrlenu(dump->loads);
	void *live = NULL;

	qsort(questions, count, sizeof(*questions), compare_questions);
	for (struct question *question = questions; question < questions + count; question++) {
		uint64_t address = addresses[question->index];

		while (next < load_count && dump->loads[next].since_ns <= question->first_ns)
			begin_load(&live, &dump->loads[next++]);
		question->owner = live_load(&live, (struct address_range){ address, address + 1 });
	}
	while (next < load_count)
		begin_load(&live, &dump->loads[next++]);
	tdestroy(live, keep);
}

static bool is_answered(const struct question *question, uint64_t last_ns)
{
	const struct load *owner = question->owner;

	if (!owner || !owner->function || !owner->function->name)
		return false;
	return question->first_ns == FOREVER ? !owner->replaces_other : last_ns < owner->until_ns;
}

static void map_listed_code(const struct jit_dump *dump, struct range_map *listed)
{
	AUTO_ARRFREE struct valued_range *ranges = NULL;

	array_for_each(load, dump->loads)
		arrput(ranges, ((struct valued_range){ load->code.start, load->code.end }));
	range_map_init(listed, ranges, arrlenu(ranges));
}

void jit_dump_name(struct jit_dump *dump, const uint64_t *addresses,
		   const struct address_range *times, size_t count, struct source_frame *frames)
{
	AUTO_FREE struct question *questions = xcalloc(count + 1, sizeof(*questions));
	CLEANUP(range_map_deinit) struct range_map listed;

	map_listed_code(dump, &listed);
	for (size_t i = 0; i < count; i++)
		questions[i] = (struct question){
			dump->has_our_clock && times[i].start ? times[i].start : FOREVER, i
		};
	find_owners(dump, addresses, questions, count);
	for (const struct question *question = questions; question < questions + count;
	     question++) {
		size_t i = question->index;

		if (range_map_find(&listed, addresses[i]) == RANGE_MAP_NONE)
			frames[i] = (struct source_frame){};
		else if (is_answered(question, times[i].end))
			frames[i] = describe(dump, question->owner, addresses[i]);
		else
			frames[i] = (struct source_frame){ FRAME_NAME_UNKNOWN };
	}
}
