#include "symbol/kernel.h"

#include <errno.h>

#include "base/clock.h"
#include "base/containers.h"
#include "symbol/line_reader.h"

#define REFRESH_INTERVAL_NS (500 * NS_PER_MILLISECOND)
/* kallsyms has no sizes. What follows a module or a program may be code that it does not list. */
#define LONGEST_FUNCTION (128U << 10)
#define LONGEST_LAST_FUNCTION (4U << 10)
#define PADDING_PREFIX "__pfx_"
#define PROGRAM_PREFIX "bpf_prog_"
/* The name of a symbol that is not code, and only ends the one before it. */
#define NOT_CODE 0

struct kernel_symbol {
	uint64_t address;
	/* An offset in the text. */
	uint32_t name;
	/* Counts up whenever the file goes on to another module. */
	uint32_t owner;
};

void kernel_names_deinit(struct kernel_names *names)
{
	arrfree(names->symbols);
	arrfree(names->text);
	arrfree(names->modules);
	*names = (struct kernel_names){};
}

static bool starts_with(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

/* Of names at one address: code, then not a section's mark, then few leading underscores. */
static size_t obscurity(const struct kernel_names *names, const struct kernel_symbol *symbol)
{
	const char *name = names->text + symbol->name;

	if (symbol->name == NOT_CODE)
		return SIZE_MAX;
	if (strstr(name, "text_start") || strstr(name, "text_end"))
		return SIZE_MAX - 1;
	/* A system call's body and its entry stubs are one function where it has no arguments. */
	return starts_with(name, "__x64_sys_") ? 1 : strspn(name, "_");
}

static int compare_symbols(const void *left, const void *right, void *names)
{
	const struct kernel_symbol *a = left, *b = right;

	if (a->address != b->address)
		return a->address < b->address ? -1 : 1;
	/* The last at an address is the one found. */
	return (obscurity(names, a) < obscurity(names, b)) -
	       (obscurity(names, a) > obscurity(names, b));
}

static uint32_t add_text(struct kernel_names *names, const char *text)
{
	size_t offset = arrlen(names->text), size = strlen(text) + 1;

	memcpy(arraddnptr(names->text, size), text, size);
	return offset;
}

/* kallsyms puts the code of BPF, ftrace and kprobes in brackets too. */
static void add_module(struct kernel_names *names, const char *bracketed)
{
	const char *name = bracketed + (*bracketed == '[');
	AUTO_FREE char *file = xasprintf("%.*s.ko", (int)strcspn(name, "]"), name);
	bool is_module = strcmp(name, "bpf]") != 0 && !starts_with(name, "__builtin__");

	arrput(names->modules, is_module ? add_text(names, file) : 0);
}

static void add_symbol(struct kernel_names *names, uint64_t address, char type, const char *name,
		       uint32_t owner)
{
	struct kernel_symbol symbol = { address, NOT_CODE, owner };
	bool is_code = *name && strchr("tTwW", type) && !starts_with(name, PADDING_PREFIX);

	if (!strcmp(name, "_stext"))
		names->core.start = address;
	if (!strcmp(name, "_etext"))
		names->core.end = address;
	if (is_code && strcmp(name, "_etext") != 0 && strcmp(name, "_einittext") != 0) {
		symbol.name = add_text(names, name);
	} else if (arrlen(names->symbols) && arrlast(names->symbols).name == NOT_CODE && !owner) {
		/* The kernel's own symbols are in order, so this one would end nothing. */
		return;
	}
	arrput(names->symbols, symbol);
}

/* Lines are "ADDRESS TYPE NAME", and then a tab and "[MODULE]" for what is not built in. */
static void read_kallsyms(struct kernel_names *names, int kallsyms)
{
	AUTO_FREE struct line_reader *reader = xcalloc(1, sizeof(*reader));
	AUTO_FREE char *last_module = xstrdup("");
	uint32_t owner = 0;

	reader->fd = kallsyms;
	arrput(names->text, '\0');
	arrput(names->modules, 0);
	for (char *line; (line = line_reader_next(reader));) {
		char *rest;
		uint64_t address = strtoull(line, &rest, 16);

		if (!address || strnlen(rest, sizeof(" T ")) < sizeof(" T "))
			continue;

		char *module = rest + strlen(" T ");
		const char *name = strsep(&module, "\t");

		if (module && (strcmp(module, last_module) != 0 || !strcmp(module, "[bpf]"))) {
			free(last_module);
			last_module = xstrdup(module);
			add_module(names, module);
			owner++;
		}
		add_symbol(names, address, rest[1], name, owner);
	}
}

static bool may_have_changed(const struct kernel_names *names, struct kernel_versions now,
			     uint64_t address)
{
	if (address >= names->core.start && address < names->core.end)
		return false;
	if (!now.modules || now.modules != names->versions.modules)
		return true;
	if (kernel_names_find(names, address, NULL, 0) && *kernel_names_module(names, address))
		return false;
	return !now.programs || now.programs != names->versions.programs;
}

static bool needs_reading(const struct kernel_names *names, struct kernel_versions versions,
			  const uint64_t *addresses, size_t count)
{
	if (!names->read_at_ns)
		return true;
	if (monotonic_ns() - names->read_at_ns < REFRESH_INTERVAL_NS)
		return false;
	/* It hid its addresses, which may have been mended since. */
	if (!names->symbols)
		return true;
	for (size_t i = 0; i < count; i++) {
		if (may_have_changed(names, versions, addresses[i]))
			return true;
	}
	return false;
}

int kernel_names_update(struct kernel_names *names, int kallsyms, struct kernel_versions versions,
			const uint64_t *addresses, size_t count)
{
	if (needs_reading(names, versions, addresses, count)) {
		kernel_names_deinit(names);
		read_kallsyms(names, kallsyms);
		if (names->symbols)
			qsort_r(names->symbols, arrlen(names->symbols), sizeof(*names->symbols),
				compare_symbols, names);
		names->read_at_ns = monotonic_ns();
		names->versions = versions;
	}
	return names->symbols ? 0 : -EPERM;
}

static uint64_t end_of(const struct kernel_names *names, const struct kernel_symbol *symbol,
		       const struct address_range *programs, size_t program_count)
{
	if (program_count && symbol->owner &&
	    starts_with(names->text + symbol->name, PROGRAM_PREFIX)) {
		for (size_t i = 0; i < program_count; i++) {
			if (programs[i].start == symbol->address)
				return programs[i].end;
		}
	}

	bool is_last = symbol == &arrlast(names->symbols) || symbol[1].owner != symbol->owner;

	return symbol->address + (is_last ? LONGEST_LAST_FUNCTION : LONGEST_FUNCTION);
}

static const struct kernel_symbol *symbol_before(const struct kernel_names *names, uint64_t address)
{
	size_t low = 0, high = arrlen(names->symbols);

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (names->symbols[middle].address <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? &names->symbols[low - 1] : NULL;
}

const char *kernel_names_module(const struct kernel_names *names, uint64_t address)
{
	return names->text + names->modules[symbol_before(names, address)->owner];
}

const char *kernel_names_find(const struct kernel_names *names, uint64_t address,
			      const struct address_range *programs, size_t program_count)
{
	const struct kernel_symbol *symbol = symbol_before(names, address);

	if (!symbol || symbol->name == NOT_CODE ||
	    address >= end_of(names, symbol, programs, program_count))
		return NULL;
	return names->text + symbol->name;
}
