/*
 * replay FOLDER [--late]: runs the BPF program's own walk on a snapshot. Prints how it ended, then
 * each frame from the root as mapping, name, file and line. With --late, each file's unwind table
 * is missing at first, so that the walk is finished from a copy of the stack.
 */
#include <fcntl.h>
#include <locale.h>

#include "base/containers.h"
#include "binary/elf_file.h"
#include "bpf/walk.h"
#include "profile/profile.h"
#include "profile/runtimes.h"
#include "runtime/code_names.h"
#include "runtime/code_text.h"
#include "symbol/elf_names.h"
#include "tests/replay/snapshot.h"
#include "unwind/stack_copy.h"
#include "unwind/table.h"

const volatile struct settings settings = { .method = WALK_BY_TABLES,
					    .ring_size = 1 << 20,
					    .runtimes = (1 << RUNTIME_KINDS) - 1 };
struct control control = { .copy_allowance = ~0ULL };

/* A file's source id is the number of its mapping, from 1. */
static struct {
	struct snapshot snapshot;
	bool tables_are_late;
	struct {
		__u32 key;
		struct packed_table value;
	} * tables;
	struct map_entry {
		struct map_key {
			const void *map;
			__u64 key;
		} key;
		void *value;
	} * entries;
	struct code_names codes;
	struct stack_copy *copy;
	struct recent_pages pages;
} replay;

void *replay_map_entry(const void *map, __u64 key, size_t size)
{
	struct map_key place = { map, key };

	if (size && !hmget(replay.entries, place))
		hmput(replay.entries, place, xcalloc(1, size));
	return hmget(replay.entries, place);
}

long bpf_loop(__u32 limit, void *callback, void *context, UNUSED __u64 flags)
{
	for (__u32 i = 0; i < limit; i++) {
		if (((long (*)(__u32, struct loop *))callback)(i, context))
			return i + 1;
	}
	return limit;
}

long bpf_probe_read_user(void *to, __u32 size, const void *from)
{
	if (snapshot_read(&replay.snapshot, to, size, (__u64)from))
		return 0;
	memset(to, 0, size);
	return -1;
}

long bpf_probe_read_kernel(void *to, __u32 size, const void *from)
{
	memcpy(to, from, size);
	return 0;
}

long bpf_ringbuf_output(UNUSED void *map, void *record, __u64 size, UNUSED __u64 flags)
{
	const struct code_record *code = record;

	if (code->header.type == RECORD_CODE)
		code_names_add(&replay.codes, (const char *)&code->code,
			       size - offsetof(struct code_record, code));
	else
		stack_copy_take_record(&replay.copy, &replay.pages, record, size);
	return 0;
}

__u64 bpf_ringbuf_query(UNUSED void *map, UNUSED __u64 what)
{
	return 0;
}

VERIFIED_ONCE int vma_find(struct vma_cursor *cursor, __u64 address)
{
	const struct snapshot_mapping *mapping = snapshot_mapping_from(&replay.snapshot, address);
	bool holds = mapping && mapping->start <= address;

	cursor->vma = (void *)mapping;
	cursor->start = holds ? mapping->start : address;
	cursor->end = holds ? mapping->end : mapping ? mapping->start : LAST_ADDRESS;
	return holds;
}

VERIFIED_ONCE int maps_large_code_file(struct vma_cursor *vmas)
{
	const struct snapshot_mapping *mapping = (const void *)vmas->vma;

	return mapping->is_code && mapping->path;
}

VERIFIED_ONCE int locate_code(struct scratch *scratch, __u64 address)
{
	bool is_mapped = vma_find(&scratch->vmas, address);
	const struct snapshot_mapping *mapping = (const void *)scratch->vmas.vma;

	if (!is_mapped || !mapping->is_code)
		return LOCATE_NOT_CODE;

	__u64 source = mapping - replay.snapshot.mappings + 1;

	scratch->range =
		(struct code_range){ mapping->start, mapping->end,
				     mapping->path ?
					     (__u64)FRAME_FILE << FRAME_TAG_SHIFT | source << 32 |
						     mapping->offset :
					     (__u64)FRAME_JIT << FRAME_TAG_SHIFT | mapping->start };
	return LOCATE_FOUND;
}

static const char *path_of(__u32 source)
{
	return replay.snapshot.mappings[source - 1].path;
}

static struct elf_file *open_source(__u32 source)
{
	AUTO_CLOSE int fd = open(path_of(source), O_RDONLY);

	return elf_file_open(fd);
}

static const struct packed_table *find_file_table(UNUSED void *context, __u32 source)
{
	if (hmgeti(replay.tables, source) < 0) {
		AUTO_ELF_FILE struct elf_file *file = open_source(source);
		CLEANUP(unwind_table_deinit) struct unwind_table table = {};

		if (file)
			unwind_table_build(file->elf, &table);
		hmput(replay.tables, source, packed_table_of(&table));
	}
	return &hmgetp(replay.tables, source)->value;
}

VERIFIED_ONCE int search_table(struct scratch *scratch, __u64 frame)
{
	if (!replay.tables_are_late)
		scratch->rule =
			packed_table_find(find_file_table(NULL, frame_source(frame)), frame);
	return !replay.tables_are_late;
}

VERIFIED_ONCE int process_source(UNUSED struct scratch *scratch)
{
	return SOURCE_ID_MASK;
}

VERIFIED_ONCE int describe_thread(struct scratch *scratch)
{
	scratch->thread = (struct thread_facts){ replay.snapshot.thread_pointer, 1, 1,
						 .pthread = replay.snapshot.thread_pointer };
	return 0;
}

static bool read_snapshot(uint64_t address, void *bytes, size_t size)
{
	return snapshot_read(&replay.snapshot, bytes, size, address);
}

static void find_runtimes(void)
{
	array_for_each(mapping, replay.snapshot.mappings) {
		__u32 source = mapping - replay.snapshot.mappings + 1;
		AUTO_ELF_FILE struct elf_file *file =
			mapping->is_code && mapping->path ? open_source(source) : NULL;
		struct runtime_finding finding;

		if (!file || !runtime_inspect(file->elf, &finding))
			continue;
		if (finding.needs_process)
			runtime_inspect_process(
				file->elf,
				&(struct runtime_process){ read_snapshot,
							   mapping->start - mapping->offset },
				&finding);
		if (finding.supported) {
			*(struct runtime *)replay_map_entry(
				&runtimes, source, sizeof(struct runtime)) = finding.runtime;
			control.runtime_count++;
		}
	}
}

static void print_native(__u64 frame)
{
	const char *path = path_of(frame_source(frame));
	AUTO_CLOSE int fd = open(path, O_RDONLY);
	AUTO_ARRFREE struct source_frame *names = NULL;
	struct elf_names *file;

	if (elf_names_create(&(struct elf_source){ fd, path }, &(struct debug_search){},
			     ELF_DETAIL_OWN_SYMBOLS, &file))
		return;
	elf_names_find(file, (__u32)frame, &names);
	printf("%s\t%s\t\t0\n", path, names->name);
	elf_names_destroy(file);
}

static void print_place(const char *mapping, const struct code_place *place)
{
	static void *caches[RUNTIME_KINDS];
	struct announced_code code = { .process = &(struct runtime_process){ read_snapshot } };

	if (!place->code || !code_unpack(&(struct cursor){ (const uint8_t *)place->code,
							   code_packed_size(place->code) },
					 &code)) {
		printf("%s\t" FRAME_NAME_UNKNOWN "\t\t0\n", mapping);
		return;
	}
	code.cache = &caches[code.text.runtime];

	CLEANUP(code_chain_free)
	struct code_function *chain = code_describe(&code, place->position);

	array_for_each(function, chain)
		printf("%s\t%s\t%s\t%u\n", mapping, function->name, function->file ?: "",
		       function->line);
}

static void print_frame(__u64 frame)
{
	if (frame_tag(frame) == FRAME_FILE) {
		print_native(frame);
		return;
	}
	if (frame_tag(frame) == FRAME_JIT) {
		puts(MAPPING_JIT "\t" FRAME_NAME_UNKNOWN "\t\t0");
		return;
	}

	AUTO_ARRFREE struct code_place *places = NULL;

	code_names_expand(&replay.codes, frame, &places);
	array_for_each(place, places)
		print_place(runtime_language(frame_tag(frame) - FRAME_RUNTIME)->mapping, place);
}

int main(int count, char **arguments)
{
	AUTO_FREE struct scratch *scratch = xcalloc(1, sizeof(*scratch));

	setlocale(LC_CTYPE, "C.UTF-8");
	replay.snapshot = snapshot_load(arguments[1]);
	replay.tables_are_late = count > 2;
	find_runtimes();
	scratch->cursor.state = replay.snapshot.state;
	walk_reset(scratch, 0);
	walk_stack(scratch);

	enum walk_ending ending = scratch->key.ending;
	const __u64 *frames = scratch->walk.frames;
	size_t depth = scratch->walk.depth;

	if (ending == WALK_COPIED) {
		ending = stack_copy_finish(replay.copy, find_file_table, NULL, &(__u32){ 0 });
		frames = replay.copy->frames;
		depth = arrlenu(frames);
	}
	printf("%s %s\n", ending == WALK_WHOLE ? "whole" : "truncated",
	       replay.copy ? "copy" : "kernel");
	while (depth--)
		print_frame(frames[depth]);
	return 0;
}
