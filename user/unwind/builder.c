#include "unwind/builder.h"

#include <string.h>

#include "base/containers.h"
#include "bpf/numbers.h"

/* Interned first. */
#define NO_RULE_ID 0
#define MANY_ROWS 120000
#define FUNCTION_ALIGNMENT 16
/* A fault maps the pages around it too. */
#define READ_WINDOW_BYTES (64 << 10)
#define MOST_READ_WINDOWS 48

/* Offsets in the file. */
struct span {
	uint32_t start, end;
	uint32_t rule;
};

static void find_code(struct unwind_builder *builder, Elf *elf)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; gelf_getshdr(section = elf_nextscn(elf, section), &header);) {
		uint64_t size =
			MIN(header.sh_size, load_image_at(&builder->image, header.sh_addr).left);
		struct address_range range = { header.sh_addr, header.sh_addr + size };

		if (header.sh_flags & SHF_EXECINSTR)
			arrput(builder->code, range);
	}
	if (!builder->code)
		array_for_each(segment, builder->image.segments)
			if (segment->flags & PF_X)
				arrput(builder->code, segment->range);
	address_ranges_sort(builder->code);
}

static void release_pages(struct unwind_builder *builder)
{
	elf_file_release_pages(builder->mapping);
	memset(builder->read_windows, 0, sizeof(builder->read_windows));
	builder->read_window_count = 0;
}

/* A look at each gap would otherwise leave most of a large library's code resident. */
static struct cursor bytes_at(const struct code_file *file, uint64_t address)
{
	struct unwind_builder *builder = (struct unwind_builder *)file;
	bool *is_read = &builder->read_windows[address / READ_WINDOW_BYTES % READ_WINDOW_SLOTS];

	if (!*is_read && ++builder->read_window_count > MOST_READ_WINDOWS)
		release_pages(builder);
	*is_read = true;
	return load_image_at(&builder->image, address);
}

static struct unwind_rule find_rule(const struct code_file *file, uint64_t address)
{
	return unwind_builder_find((const struct unwind_builder *)file, address);
}

static void add_rule(struct code_file *file, struct address_range range, struct unwind_rule rule)
{
	unwind_builder_add((struct unwind_builder *)file, range, rule);
}

void unwind_builder_init(struct unwind_builder *builder, Elf *elf)
{
	const struct unwind_rule none = { .kind = UNWIND_NO_RULE };

	*builder = (struct unwind_builder){ { bytes_at, find_rule, add_rule } };
	load_image_init(&builder->image, elf);
	find_code(builder, elf);
	interner_add(&builder->rules, &none, sizeof(none));
}

static void reserve_rows(struct row_list *list, size_t count)
{
	if (count <= list->capacity)
		return;
	list->capacity = MAX(count, 2 * list->capacity);
	list->rows = xrealloc(list->rows, list->capacity * sizeof(*list->rows));
}

static uint32_t last_rule(const struct row_list *list)
{
	return list->count ? list->rows[list->count - 1].rule : NO_RULE_ID;
}

/* The last row always ends a span, so a span that starts there takes its place. */
static void append_span(struct row_list *list, struct span span)
{
	reserve_rows(list, list->count + 2);
	if (list->count && list->rows[list->count - 1].offset == span.start)
		list->count--;
	if (last_rule(list) != span.rule)
		list->rows[list->count++] = (struct unwind_row){ span.start, span.rule };
	list->rows[list->count++] = (struct unwind_row){ span.end, NO_RULE_ID };
}

static uint32_t end_of(const struct row_list *list)
{
	return list->count ? list->rows[list->count - 1].offset : 0;
}

static uint32_t intern_rule(struct unwind_builder *builder, const struct unwind_rule *rule)
{
	uint64_t words[2];

	memcpy(words, rule, sizeof(words));

	uint64_t hash = (words[0] * GOLDEN_RATIO + words[1]) * GOLDEN_RATIO;
	struct recent_rule *recent = &builder->recent_rules[hash >> (64 - RECENT_RULE_BITS)];

	if (memcmp(&recent->rule, rule, sizeof(*rule)) != 0)
		*recent = (struct recent_rule){ *rule, interner_add(&builder->rules, rule,
								    sizeof(*rule)) };
	return recent->id;
}

static uint64_t offset_of(const struct load_segment *segment, uint64_t address)
{
	return segment->offset + (address - segment->range.start);
}

void unwind_builder_add(struct unwind_builder *builder, struct address_range range,
			struct unwind_rule rule)
{
	const struct load_segment *segment = builder->recent_segment;

	if (!segment || range.start < segment->range.start || range.start >= segment->range.end)
		segment = builder->recent_segment =
			load_image_segment(&builder->image, range.start);
	if (!segment || !(segment->flags & PF_X) || rule.kind == UNWIND_NO_RULE ||
	    range.start >= range.end)
		return;

	uint64_t start = offset_of(segment, range.start);
	uint64_t end = offset_of(segment, MIN(range.end, segment->range.end));

	/* No frame reaches further. */
	if (end > UINT32_MAX)
		return;
	builder->pending_is_unsorted |= start < end_of(&builder->pending);
	append_span(&builder->pending, (struct span){ start, end, intern_rule(builder, &rule) });
}

static int compare_spans(const void *left, const void *right)
{
	const struct span *a = left, *b = right;

	return (a->start > b->start) - (a->start < b->start);
}

/* The large sources come in order. Of two spans that overlap, the later loses its start. */
static void sort_runs(struct row_list *list)
{
	AUTO_FREE struct span *spans = xmalloc(list->count * sizeof(*spans));
	size_t count = 0;

	for (const struct unwind_row *row = list->rows; row < list->rows + list->count; row++) {
		if (row->rule != NO_RULE_ID)
			spans[count++] = (struct span){ row->offset, row[1].offset, row->rule };
	}
	qsort(spans, count, sizeof(*spans), compare_spans);
	list->count = 0;
	for (struct span *span = spans; span < spans + count; span++) {
		span->start = MAX(span->start, end_of(list));
		if (span->start < span->end)
			append_span(list, *span);
	}
}

/* In place: a second copy of a large library's rows would be the profiler's peak of memory. */
static void lay_over(struct row_list *list, const struct row_list *added)
{
	reserve_rows(list, list->count + added->count);

	const struct unwind_row *old =
		memmove(list->rows + added->count, list->rows, list->count * sizeof(*old));
	const struct unwind_row *old_end = old + list->count;
	const struct unwind_row *fresh = added->rows, *fresh_end = fresh + added->count;
	uint32_t under = NO_RULE_ID, over = NO_RULE_ID;

	for (list->count = 0; old < old_end || fresh < fresh_end;) {
		uint32_t offset = MIN(old < old_end ? old->offset : UINT32_MAX,
				      fresh < fresh_end ? fresh->offset : UINT32_MAX);

		if (old < old_end && old->offset == offset)
			under = old++->rule;
		if (fresh < fresh_end && fresh->offset == offset)
			over = fresh++->rule;

		uint32_t rule = over == NO_RULE_ID ? under : over;

		if (rule != last_rule(list))
			list->rows[list->count++] = (struct unwind_row){ offset, rule };
	}
}

void unwind_builder_commit(struct unwind_builder *builder)
{
	struct row_list added = TAKE_LEAVING(builder->pending, (struct row_list){});

	if (added.count >= MANY_ROWS)
		release_pages(builder);
	if (TAKE_LEAVING(builder->pending_is_unsorted, false))
		sort_runs(&added);
	if (!builder->committed.rows) {
		builder->committed = added;
		return;
	}
	if (added.count)
		lay_over(&builder->committed, &added);
	free(added.rows);
}

static struct unwind_rule rule_of(const struct unwind_builder *builder, uint32_t id)
{
	return *(const struct unwind_rule *)interner_key(&builder->rules, id);
}

struct unwind_rule unwind_builder_find(const struct unwind_builder *builder, uint64_t address)
{
	const struct load_segment *segment = load_image_segment(&builder->image, address);
	const struct row_list *list = &builder->committed;
	size_t passed = 0;

	if (segment && (segment->flags & PF_X))
		passed = unwind_rows_up_to(list->rows, list->count, offset_of(segment, address));
	return rule_of(builder, passed ? list->rows[passed - 1].rule : NO_RULE_ID);
}

/* Most gaps only align the next function, and in a large file looking at each would read it all. */
static bool is_worth_a_look(const struct unwind_builder *builder, struct address_range gap)
{
	return builder->committed.count < MANY_ROWS || gap.end - gap.start >= FUNCTION_ALIGNMENT ||
	       gap.end % FUNCTION_ALIGNMENT;
}

/* @code lies within one segment. */
static void find_gaps(const struct unwind_builder *builder, struct address_range code,
		      struct address_range **gaps)
{
	const struct row_list *list = &builder->committed;
	uint64_t start = offset_of(load_image_segment(&builder->image, code.start), code.start);
	uint64_t end = start + (code.end - code.start), shift = code.start - start;
	size_t next = unwind_rows_up_to(list->rows, list->count, start);
	uint32_t rule = next ? list->rows[next - 1].rule : NO_RULE_ID;

	for (; next < list->count && list->rows[next].offset < end; next++) {
		struct address_range gap = { start + shift, list->rows[next].offset + shift };

		if (rule == NO_RULE_ID && is_worth_a_look(builder, gap))
			arrput(*gaps, gap);
		start = list->rows[next].offset;
		rule = list->rows[next].rule;
	}
	if (rule == NO_RULE_ID)
		arrput(*gaps, ((struct address_range){ start + shift, code.end }));
}

struct address_range *unwind_builder_gaps(const struct unwind_builder *builder)
{
	struct address_range *gaps = NULL;

	array_for_each(code, builder->code)
		find_gaps(builder, *code, &gaps);
	return gaps;
}

void unwind_builder_finish(struct unwind_builder *builder, struct unwind_table *table)
{
	unwind_builder_commit(builder);
	*table = (struct unwind_table){
		.rows = xrealloc(builder->committed.rows,
				 builder->committed.count * sizeof(*table->rows)),
		.row_count = builder->committed.count,
		.rules = xcalloc(builder->rules.count, sizeof(*table->rules)),
		.rule_count = builder->rules.count,
	};
	for (uint32_t id = 0; id < builder->rules.count; id++)
		table->rules[id] = rule_of(builder, id);
	arrfree(builder->code);
	interner_deinit(&builder->rules);
	load_image_deinit(&builder->image);
}
