#include "symbol/symbol_table.h"

#include "base/containers.h"
#include "binary/eh_frame.h"

struct candidate {
	const char *name;
	uint64_t start;
	/* Its section's, for a symbol without a size. */
	uint64_t end;
	uint8_t extent;
	uint8_t binding;
	uint8_t type;
};

/* The functions that have unwind data, read at first need. */
struct frame_ranges {
	Elf *elf;
	struct address_range *ranges;
};

/* The address ranges of a file's sections by index, empty for those that are not code. */
static struct address_range *code_sections(Elf *elf)
{
	struct address_range *ranges = NULL;
	GElf_Shdr header;

	arrput(ranges, (struct address_range){});
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		struct address_range range = {};

		if (gelf_getshdr(section, &header) && (header.sh_flags & SHF_EXECINSTR))
			range = (struct address_range){ header.sh_addr,
							header.sh_addr + header.sh_size };
		arrput(ranges, range);
	}
	return ranges;
}

static bool may_be_code(const GElf_Sym *symbol)
{
	int type = GELF_ST_TYPE(symbol->st_info);

	return type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_NOTYPE;
}

static void add_table(struct candidate **candidates, Elf *elf, Elf_Scn *section,
		      const GElf_Shdr *header)
{
	AUTO_ARRFREE struct address_range *sections = code_sections(elf);
	const Elf_Data *strings = elf_getdata(elf_getscn(elf, header->sh_link), NULL);
	Elf_Data *symbols = elf_getdata(section, NULL);
	uint8_t unsized = header->sh_type == SHT_DYNSYM ? SYMBOL_UNSIZED_EXPORT : SYMBOL_UNSIZED;
	GElf_Sym symbol;

	/* With a final zero every name ends, and none has to be paged in to check it. */
	if (!strings || !strings->d_buf || !strings->d_size ||
	    ((const char *)strings->d_buf)[strings->d_size - 1])
		return;
	for (int i = 0; gelf_getsym(symbols, i, &symbol); i++) {
		if (!may_be_code(&symbol) || !symbol.st_name || symbol.st_name >= strings->d_size ||
		    symbol.st_shndx >= arrlen(sections))
			continue;

		struct address_range code = sections[symbol.st_shndx];

		if (symbol.st_value < code.start || symbol.st_value >= code.end)
			continue;
		arrput(*candidates,
		       ((struct candidate){
			       (const char *)strings->d_buf + symbol.st_name, symbol.st_value,
			       symbol.st_size ? symbol.st_value + symbol.st_size : code.end,
			       symbol.st_size ? SYMBOL_SIZED : unsized,
			       GELF_ST_BIND(symbol.st_info), GELF_ST_TYPE(symbol.st_info) }));
	}
}

static void add_file(struct candidate **candidates, Elf *elf)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (gelf_getshdr(section, &header) &&
		    (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM))
			add_table(candidates, elf, section, &header);
	}
}

/*
 * By start, and at one start from the outermost to the innermost. Those without a size come last.
 */
static int compare_places(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;

	if (a->start != b->start)
		return a->start < b->start ? -1 : 1;
	if (a->extent != b->extent)
		return a->extent - b->extent;
	return (a->end < b->end) - (a->end > b->end);
}

/* "malloc" before "__libc_malloc", "read" before "__GI___read", "free" before "cfree". */
static bool is_better_known(const struct candidate *a, const struct candidate *b)
{
	if ((a->binding == STB_LOCAL) != (b->binding == STB_LOCAL))
		return b->binding == STB_LOCAL;

	ptrdiff_t order = (ptrdiff_t)(strspn(a->name, "_") - strspn(b->name, "_"));

	if (!order)
		order = (a->binding == STB_WEAK) - (b->binding == STB_WEAK);
	if (!order)
		order = (ptrdiff_t)(strcspn(a->name, "@") - strcspn(b->name, "@"));
	return (order ?: strcmp(a->name, b->name)) < 0;
}

static bool is_local_label(const struct candidate *symbol)
{
	return symbol->type == STT_NOTYPE && symbol->binding == STB_LOCAL &&
	       symbol->extent != SYMBOL_SIZED;
}

/* NASM's "kernel.rows" and "..@12.skip", GNU's ".L3" where they are kept, and Arm's "$x". */
static bool is_spelled_as_inner_label(const char *name)
{
	return *name == '$' || strchr(name, '.');
}

static bool has_inner_label(const struct candidate *symbol, const struct candidate *following)
{
	size_t length = strlen(symbol->name);

	return following && !strncmp(following->name, symbol->name, length) &&
	       following->name[length] == '.';
}

/* Whether @label is a place in the function @last, which has no size to say so. */
static bool continues(const struct candidate *last, const struct candidate *label,
		      const struct candidate *following, struct frame_ranges *frames)
{
	if (!last || last->extent == SYMBOL_SIZED || label->start >= last->end)
		return false;
	if (frames->elf)
		frames->ranges = eh_frame_functions(TAKE(frames->elf));

	const struct address_range *function = address_ranges_find(frames->ranges, label->start);

	if (function)
		return function->start <= last->start;
	/* Whoever gives functions a type gives none to their labels. */
	return last->type != STT_NOTYPE && !has_inner_label(label, following);
}

/* Keeps one of each set of aliases, and no label that lies within a function. Returns how many. */
static size_t choose(struct candidate *sorted, size_t count, struct frame_ranges *frames)
{
	uint64_t covered_until = 0;
	size_t kept = 0;

	for (const struct candidate *next = sorted; next < sorted + count; next++) {
		struct candidate *last = kept ? &sorted[kept - 1] : NULL;
		const struct candidate *following = next + 1 < sorted + count ? next + 1 : NULL;

		if (is_local_label(next) && (is_spelled_as_inner_label(next->name) ||
					     continues(last, next, following, frames)))
			continue;
		if (last && !compare_places(last, next)) {
			if (is_better_known(next, last))
				*last = *next;
			continue;
		}
		if (next->extent != SYMBOL_SIZED &&
		    (next->start < covered_until || (last && last->start == next->start)))
			continue;
		if (last && last->extent != SYMBOL_SIZED)
			last->end = MIN(last->end, next->start);
		if (next->extent == SYMBOL_SIZED)
			covered_until = MAX(covered_until, next->end);
		sorted[kept++] = *next;
	}
	return kept;
}

void symbol_table_init(struct symbol_table *table, struct elf_file *const *files, size_t count)
{
	struct candidate *candidates = NULL;

	*table = (struct symbol_table){};
	for (size_t i = 0; i < count; i++) {
		if (files[i])
			add_file(&candidates, files[i]->elf);
	}
	if (!candidates)
		return;
	qsort(candidates, arrlen(candidates), sizeof(*candidates), compare_places);

	struct frame_ranges frames = { files[0]->elf };
	size_t kept = choose(candidates, arrlen(candidates), &frames);
	AUTO_FREE struct valued_range *ranges = xcalloc(kept, sizeof(*ranges));

	table->symbols = xcalloc(kept, sizeof(*table->symbols));
	for (size_t i = 0; i < kept; i++) {
		const struct candidate *chosen = &candidates[i];

		table->symbols[i] = (struct symbol){ chosen->name, chosen->start, chosen->extent };
		ranges[i] = (struct valued_range){ chosen->start, chosen->end, i };
	}
	arrfree(candidates);
	arrfree(frames.ranges);
	range_map_init(&table->by_address, ranges, kept);
}

void symbol_table_deinit(struct symbol_table *table)
{
	free(table->symbols);
	range_map_deinit(&table->by_address);
}

const struct symbol *symbol_table_find(const struct symbol_table *table, uint64_t address)
{
	uint32_t index = range_map_find(&table->by_address, address);

	return index != RANGE_MAP_NONE && *table->symbols[index].name ? &table->symbols[index] :
									NULL;
}
