#include "tests/replay/replay.h"

#include <fcntl.h>

#include "base/containers.h"
#include "binary/elf_file.h"
#include "bpf/walk.h"
#include "runtime/runtime.h"
#include "unwind/stack_copy.h"
#include "unwind/table.h"

const volatile struct settings settings = { .method = WALK_BY_TABLES,
					    .ring_size = 1 << 20,
					    .runtimes = (1 << RUNTIME_KINDS) - 1 };
struct control control;

/* BPF's helpers take no context, so they work on the one that was last created or walked. */
static struct replay {
	const struct snapshot *snapshot;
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
	__u32 runtime_count;
	struct scratch *scratch;
	/* An stb_ds array. */
	char *announced;
	__u64 turns;
	struct stack_copy *copy;
	struct recent_pages pages;
} * replay;

void *replay_map_entry(const void *map, __u64 key, size_t size)
{
	struct map_key place = { map, key };

	if (size && !hmget(replay->entries, place))
		hmput(replay->entries, place, xcalloc(1, size));
	return hmget(replay->entries, place);
}

long bpf_loop(__u32 limit, void *callback, void *context, UNUSED __u64 flags)
{
	for (__u32 i = 0; i < limit; i++) {
		replay->turns++;
		if (((long (*)(__u32, struct loop *))callback)(i, context))
			return i + 1;
	}
	return limit;
}

long bpf_probe_read_user(void *to, __u32 size, const void *from)
{
	if (snapshot_read(replay->snapshot, to, size, (__u64)from))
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

	if (code->header.type != RECORD_CODE) {
		stack_copy_take_record(&replay->copy, &replay->pages, record, size);
		return 0;
	}
	size -= offsetof(struct code_record, code);
	/* The recorder would misread all that follows. */
	if (size != code_packed_size(&code->code))
		abort();
	memcpy(arraddnptr(replay->announced, size), &code->code, size);
	return 0;
}

__u64 bpf_ringbuf_query(UNUSED void *map, UNUSED __u64 what)
{
	return 0;
}

VERIFIED_ONCE int vma_find(struct vma_cursor *cursor, __u64 address)
{
	const struct snapshot_mapping *mapping = snapshot_mapping_from(replay->snapshot, address);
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

/* A file is one source, also where its code is mapped twice, as Node's is. */
static __u64 source_of(const struct snapshot_mapping *mapping)
{
	const struct snapshot_mapping *first = replay->snapshot->mappings;

	while (first != mapping && !(first->is_code && first->path && mapping->path &&
				     !strcmp(first->path, mapping->path)))
		first++;
	return first - replay->snapshot->mappings + 1;
}

VERIFIED_ONCE int locate_code(struct scratch *scratch, __u64 address)
{
	bool is_mapped = vma_find(&scratch->vmas, address);
	const struct snapshot_mapping *mapping = (const void *)scratch->vmas.vma;

	if (!is_mapped || !mapping->is_code)
		return LOCATE_NOT_CODE;

	__u64 source = source_of(mapping);

	scratch->range =
		(struct code_range){ mapping->start, mapping->end,
				     mapping->path ?
					     (__u64)FRAME_FILE << FRAME_TAG_SHIFT | source << 32 |
						     mapping->offset :
					     (__u64)FRAME_JIT << FRAME_TAG_SHIFT | mapping->start };
	return LOCATE_FOUND;
}

static struct elf_file *open_source(__u32 source)
{
	AUTO_CLOSE int fd = open(replay->snapshot->mappings[source - 1].path, O_RDONLY);

	return elf_file_open(fd);
}

static const struct packed_table *find_file_table(UNUSED void *context, __u32 source)
{
	if (hmgeti(replay->tables, source) < 0) {
		AUTO_ELF_FILE struct elf_file *file = open_source(source);
		CLEANUP(unwind_table_deinit) struct unwind_table table = {};

		if (file)
			unwind_table_build(file->elf, &table);
		hmput(replay->tables, source, packed_table_of(&table));
	}
	return &hmgetp(replay->tables, source)->value;
}

VERIFIED_ONCE int search_table(struct scratch *scratch, __u64 frame)
{
	if (!replay->tables_are_late)
		scratch->rule =
			packed_table_find(find_file_table(NULL, frame_source(frame)), frame);
	return !replay->tables_are_late;
}

VERIFIED_ONCE int process_source(UNUSED struct scratch *scratch)
{
	return SOURCE_ID_MASK;
}

VERIFIED_ONCE int describe_thread(struct scratch *scratch)
{
	scratch->thread = (struct thread_facts){ replay->snapshot->thread_pointer, 1, 1,
						 .pthread = replay->snapshot->thread_pointer };
	return 0;
}

static bool read_snapshot(uint64_t address, void *bytes, size_t size)
{
	return snapshot_read(replay->snapshot, bytes, size, address);
}

static void find_runtimes(void)
{
	array_for_each(mapping, replay->snapshot->mappings) {
		__u32 source = mapping - replay->snapshot->mappings + 1;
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
			replay->runtime_count++;
		}
	}
}

struct replay *replay_create(const struct snapshot *snapshot)
{
	replay = xcalloc(1, sizeof(*replay));
	replay->snapshot = snapshot;
	replay->scratch = xcalloc(1, sizeof(*replay->scratch));
	find_runtimes();
	return replay;
}

void replay_forget(struct replay *used)
{
	for (ptrdiff_t i = hmlen(used->entries); i--;) {
		struct map_entry entry = used->entries[i];

		if (entry.key.map == &runtimes)
			continue;
		free(entry.value);
		(void)hmdel(used->entries, entry.key);
	}
	memset(used->scratch, 0, sizeof(*used->scratch));
	recent_pages_deinit(&used->pages);
	arrclear(used->announced);
}

struct replayed_walk replay_walk(struct replay *chosen, const struct unwind_state *state,
				 bool tables_are_late)
{
	struct scratch *scratch = chosen->scratch;

	replay = chosen;
	replay->tables_are_late = tables_are_late;
	replay->turns = 0;
	stack_copy_destroy(TAKE(replay->copy));
	control =
		(struct control){ .copy_allowance = ~0ULL, .runtime_count = replay->runtime_count };
	scratch->key = (struct count_key){};
	scratch->cursor.state = *state;
	walk_reset(scratch, 0);
	walk_stack(scratch);
	/* Only the loop's limit has ended it. */
	if (scratch->cursor.phase != PHASE_DONE)
		abort();

	struct replayed_walk walk = {
		.ending = scratch->key.ending,
		.frames = scratch->walk.frames,
		.depth = scratch->walk.depth,
		.labels = scratch->key.labels,
		.announced = replay->announced,
		.announced_size = arrlenu(replay->announced),
		.turns = replay->turns,
	};

	if (walk.ending == WALK_COPIED) {
		walk.is_from_copy = true;
		walk.ending = stack_copy_finish(replay->copy, find_file_table, NULL, &(__u32){ 0 });
		walk.frames = replay->copy->frames;
		walk.depth = arrlenu(walk.frames);
	}
	return walk;
}
