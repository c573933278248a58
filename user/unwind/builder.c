#include "unwind/builder.h"

#include <string.h>

#include "base/containers.h"

/* Interned first. */
#define NO_RULE_ID 0
#define MANY_SPANS 100000
#define FUNCTION_ALIGNMENT 16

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

static struct cursor bytes_at(const struct code_file *file, uint64_t address)
{
	return load_image_at(&((const struct unwind_builder *)file)->image, address);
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

static uint64_t end_of(const struct unwind_span *span)
{
	return span->start + span->size;
}

/* No table reaches further. */
static struct unwind_span make_span(uint64_t start, uint64_t end, uint32_t rule)
{
	return (struct unwind_span){ start, MIN(end - start, UINT32_MAX), rule };
}

/* Keeps what lies past the last span. */
static void append_span(struct unwind_span **spans, uint64_t start, uint64_t end, uint32_t rule)
{
	struct unwind_span *last = arrlen(*spans) ? &arrlast(*spans) : NULL;

	if (last)
		start = MAX(start, end_of(last));
	if (start >= end)
		return;
	if (last && end_of(last) == start && last->rule == rule)
		*last = make_span(last->start, end, rule);
	else
		arrput(*spans, make_span(start, end, rule));
}

void unwind_builder_add(struct unwind_builder *builder, struct address_range range,
			struct unwind_rule rule)
{
	const struct load_segment *segment = load_image_segment(&builder->image, range.start);

	if (!segment || !(segment->flags & PF_X) || rule.kind == UNWIND_NO_RULE ||
	    range.start >= range.end)
		return;

	uint64_t end = MIN(range.end, segment->range.end);
	uint32_t id = interner_add(&builder->rules, &rule, sizeof(rule));

	if (builder->pending && end_of(&arrlast(builder->pending)) == range.start)
		append_span(&builder->pending, range.start, end, id);
	else
		arrput(builder->pending, make_span(range.start, end, id));
}

static int compare_spans(const void *left, const void *right)
{
	const struct unwind_span *a = left, *b = right;

	return (a->start > b->start) - (a->start < b->start);
}

/* The large sources come in order. */
static void sort_spans(struct unwind_span *spans)
{
	for (size_t i = 1; i < arrlenu(spans); i++) {
		if (compare_spans(&spans[i - 1], &spans[i]) > 0) {
			qsort(spans, arrlenu(spans), sizeof(*spans), compare_spans);
			return;
		}
	}
}

/* Empties *@spans, and returns where its @count spans now lie, with @room before them. */
static const struct unwind_span *set_aside(struct unwind_span **spans, size_t count, size_t room)
{
	arrsetcap(*spans, room + count);
	memmove(*spans + room, *spans, count * sizeof(**spans));
	arrclear(*spans);
	return *spans + room;
}

/* In place: a second copy of a large library's spans would be the profiler's peak of memory. */
void unwind_builder_commit(struct unwind_builder *builder)
{
	AUTO_ARRFREE struct unwind_span *pending = TAKE(builder->pending);
	size_t old_count = arrlenu(builder->spans), new_count = arrlenu(pending), next = 0;
	const struct unwind_span *added = pending, *old = NULL;

	if (!pending)
		return;
	sort_spans(pending);
	if (builder->spans) {
		/* Each new span may split an old one. */
		old = set_aside(&builder->spans, old_count, 2 * new_count);
	} else {
		builder->spans = TAKE(pending);
		arrclear(builder->spans);
	}
	for (const struct unwind_span *span = added; span < added + new_count; span++) {
		for (; next < old_count && old[next].start < span->start; next++) {
			uint64_t end = end_of(&old[next]);

			append_span(&builder->spans, old[next].start, MIN(end, span->start),
				    old[next].rule);
			if (end > span->start)
				break;
		}
		append_span(&builder->spans, span->start, end_of(span), span->rule);
	}
	for (; next < old_count; next++)
		append_span(&builder->spans, old[next].start, end_of(&old[next]), old[next].rule);
}

static int compare_address(const void *key, const void *element)
{
	const struct unwind_span *span = element;
	const uint64_t *address = key;

	return (*address >= end_of(span)) - (*address < span->start);
}

static struct unwind_rule rule_of(const struct unwind_builder *builder, uint32_t id)
{
	return *(const struct unwind_rule *)interner_key(&builder->rules, id);
}

struct unwind_rule unwind_builder_find(const struct unwind_builder *builder, uint64_t address)
{
	const struct unwind_span *span = NULL;

	if (builder->spans)
		span = bsearch(&address, builder->spans, arrlenu(builder->spans), sizeof(*span),
			       compare_address);
	return rule_of(builder, span ? span->rule : NO_RULE_ID);
}

/* Most gaps only align the next function, and in a large file looking at each would read it all. */
static bool is_worth_a_look(const struct unwind_builder *builder, struct address_range gap)
{
	return gap.start < gap.end &&
	       (arrlen(builder->spans) < MANY_SPANS || gap.end - gap.start >= FUNCTION_ALIGNMENT ||
		gap.end % FUNCTION_ALIGNMENT);
}

struct address_range *unwind_builder_gaps(const struct unwind_builder *builder)
{
	const struct unwind_span *spans = builder->spans;
	struct address_range *gaps = NULL;
	size_t next = 0;

	array_for_each(code, builder->code) {
		struct address_range gap = *code;

		for (; next < arrlenu(spans) && spans[next].start < gap.end; next++) {
			struct address_range before = { gap.start, spans[next].start };

			if (is_worth_a_look(builder, before))
				arrput(gaps, before);
			gap.start = MAX(gap.start, end_of(&spans[next]));
			if (gap.start > gap.end)
				break;
		}
		if (gap.start < gap.end)
			arrput(gaps, gap);
	}
	return gaps;
}

/* The last row always ends a span, so a span that starts there takes its place. */
static void append_rows(struct unwind_table *table, uint64_t start, uint64_t end, uint32_t rule)
{
	const struct unwind_row *last =
		table->row_count ? &table->rows[table->row_count - 1] : NULL;

	if (end > UINT32_MAX || end <= start || (last && start < last->offset))
		return;
	if (last && start == last->offset)
		table->row_count--;
	table->rows[table->row_count++] = (struct unwind_row){ start, rule };
	table->rows[table->row_count++] = (struct unwind_row){ end, NO_RULE_ID };
}

void unwind_builder_finish(struct unwind_builder *builder, struct unwind_table *table)
{
	unwind_builder_commit(builder);
	*table = (struct unwind_table){
		.rows = xcalloc(2 * arrlenu(builder->spans) + 1, sizeof(*table->rows)),
		.rules = xcalloc(builder->rules.count, sizeof(*table->rules)),
		.rule_count = builder->rules.count,
	};
	for (uint32_t id = 0; id < builder->rules.count; id++)
		table->rules[id] = rule_of(builder, id);
	array_for_each(span, builder->spans) {
		const struct load_segment *segment =
			load_image_segment(&builder->image, span->start);
		uint64_t shift = segment->offset - segment->range.start;

		append_rows(table, span->start + shift, end_of(span) + shift, span->rule);
	}
	table->rows = xrealloc(table->rows, (table->row_count + 1) * sizeof(*table->rows));
	arrfree(builder->spans);
	arrfree(builder->code);
	interner_deinit(&builder->rules);
	load_image_deinit(&builder->image);
}
