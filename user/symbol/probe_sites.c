#include "symbol/probe_sites.h"

#include <dwarf.h>
#include <fnmatch.h>

#include "base/containers.h"
#include "binary/debug_file.h"
#include "binary/go_table.h"
#include "symbol/demangle.h"
#include "symbol/dwarf_names.h"
#include "symbol/go_probes.h"

#define USDT_NOTE_TYPE 3
#define USDT_NOTE_OWNER "stapsdt"
/* What compilers append to the name of a whole copy of a function. A ".part" or ".cold" is none. */
#define CLONE_SUFFIXES "+(.@(constprop|isra|lto_priv|llvm|__uniq|specialized).+([0-9]))"

struct search {
	const char *name;
	/* Its last identifier, which a mangled name holds as it is. */
	char *identifier;
	const struct arch *arch;
	struct load_image image;
	struct probe_finding *finding;
	/* An stb_ds array of the functions that were found. */
	struct address_range *bodies;
	bool is_imported, is_indirect, has_abstract_instance;
};

static bool file_offset(const struct search *search, uint64_t address, uint32_t flag,
			uint64_t *offset)
{
	const struct load_segment *segment = load_image_segment(&search->image, address);

	if (!segment || !(segment->flags & flag))
		return false;
	*offset = address - segment->range.start + segment->offset;
	return true;
}

static void add_site(struct search *search, uint64_t address, uint64_t semaphore)
{
	struct probe_finding *finding = search->finding;
	struct probe_site site = {};

	if (!file_offset(search, address, PF_X, &site.offset) ||
	    (semaphore && !file_offset(search, semaphore, PF_W, &site.semaphore)))
		return;
	for (size_t i = 0; i < finding->site_count; i++) {
		if (finding->sites[i].offset == site.offset)
			return;
	}
	if (finding->site_count == MOST_PROBE_SITES)
		finding->verdict = PROBE_TOO_MANY_SITES;
	else
		finding->sites[finding->site_count++] = site;
}

static void add_similar(struct probe_finding *finding, const char *name)
{
	size_t used = strlen(finding->similar);

	if (strlen(name) + strlen(", ") >= sizeof(finding->similar) - used)
		return;

	AUTO_FREE char *list = xasprintf(" %s,", finding->similar);
	AUTO_FREE char *entry = xasprintf(" %s,", name);

	if (!strstr(list, entry))
		snprintf(finding->similar + used, sizeof(finding->similar) - used, "%s%s",
			 used ? ", " : "", name);
}

/* Prelinking moves the program and not its notes, so each note tells where this section was. */
static void read_usdt_note(struct search *search, struct cursor note, uint64_t base)
{
	uint64_t address = cursor_read(&note, 8), linked_base = cursor_read(&note, 8);
	uint64_t semaphore = cursor_read(&note, 8), shift = base ? base - linked_base : 0;
	const char *provider = cursor_string(note, 0);
	const char *probe = provider ? cursor_string(note, strlen(provider) + 1) : NULL;

	if (!probe)
		return;

	AUTO_FREE char *name = xasprintf("%s:%s", provider, probe);

	if (!strcmp(name, search->name))
		add_site(search, address + shift, semaphore ? semaphore + shift : 0);
	else
		add_similar(search->finding, name);
}

static void find_usdt(struct search *search, Elf *elf)
{
	GElf_Shdr header, base;
	Elf_Data *notes = elf_getdata(load_image_section(elf, ".note.stapsdt", &header), NULL);
	uint64_t base_address = load_image_section(elf, ".stapsdt.base", &base) ? base.sh_addr : 0;
	size_t next = 0, owner, content;
	GElf_Nhdr note;

	while (notes && (next = gelf_getnote(notes, next, &note, &owner, &content))) {
		const uint8_t *bytes = notes->d_buf;

		if (note.n_type == USDT_NOTE_TYPE && note.n_namesz == sizeof(USDT_NOTE_OWNER) &&
		    !memcmp(bytes + owner, USDT_NOTE_OWNER, note.n_namesz))
			read_usdt_note(search, (struct cursor){ bytes + content, note.n_descsz },
				       base_address);
	}
	if (!search->finding->site_count)
		search->finding->verdict = PROBE_MISSING;
}

/* Without its version and a clone's suffix. */
static char *plain_symbol(const char *symbol)
{
	char *plain = xstrndup(symbol, strcspn(symbol, "@"));
	char *suffix = strchr(plain, '.');

	if (suffix && !fnmatch(CLONE_SUFFIXES, suffix, FNM_EXTMATCH))
		*suffix = '\0';
	return plain;
}

static bool is_instance_of_template(const char *function, const char *name)
{
	size_t length = strlen(name), depth = 0;

	if (strncmp(function, name, length) != 0 || function[length] != '<')
		return false;
	do
		depth += (function[length] == '<') - (function[length] == '>');
	while (function[++length] && depth);
	return !function[length];
}

static bool is_wanted(const struct search *search, const char *symbol)
{
	if (!strcasestr(symbol, search->identifier))
		return false;

	AUTO_FREE char *plain = plain_symbol(symbol);

	if (!strcmp(plain, search->name) || !strcmp(symbol, search->name) ||
	    go_is_instance_of_generic(symbol, search->name))
		return true;
	if (strstr(plain, ".cold") || strstr(plain, ".part."))
		return false;

	AUTO_FREE char *readable = demangle(plain), *signature = demangle_signature(plain);

	if ((readable && (!strcmp(readable, search->name) ||
			  is_instance_of_template(readable, search->name))) ||
	    (signature && !strcmp(signature, search->name)))
		return true;
	if (*search->identifier)
		add_similar(search->finding, readable ?: plain);
	return false;
}

static void add_function(struct search *search, struct address_range body, uint64_t entry)
{
	add_site(search, entry, 0);
	if (search->finding->verdict == PROBE_FOUND)
		arrput(search->bodies, body);
}

static void search_table(struct search *search, Elf *elf, Elf_Scn *section, size_t strings)
{
	Elf_Data *symbols = elf_getdata(section, NULL);
	GElf_Sym symbol;

	for (int i = 0; gelf_getsym(symbols, i, &symbol); i++) {
		int type = GELF_ST_TYPE(symbol.st_info);
		bool is_label = type == STT_NOTYPE && GELF_ST_BIND(symbol.st_info) != STB_LOCAL;
		const char *name = type == STT_FUNC || type == STT_GNU_IFUNC || is_label ?
					   elf_strptr(elf, strings, symbol.st_name) :
					   NULL;

		if (!name || !is_wanted(search, name))
			continue;
		if (symbol.st_shndx == SHN_UNDEF)
			search->is_imported = true;
		else if (type == STT_GNU_IFUNC)
			search->is_indirect = true;
		else
			add_function(search,
				     (struct address_range){ symbol.st_value,
							     symbol.st_value + symbol.st_size },
				     symbol.st_value);
	}
}

static void search_symbols(struct search *search, const struct elf_file *file)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; file && (section = elf_nextscn(file->elf, section));) {
		if (gelf_getshdr(section, &header) &&
		    (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM))
			search_table(search, file->elf, section, header.sh_link);
	}
}

static void add_go_functions(struct search *search, const struct go_table *table, bool wrappers)
{
	struct go_function function;

	for (size_t i = 0; i < go_table_count(table); i++) {
		if (go_table_function(table, i, &function) && is_wanted(search, function.name) &&
		    go_is_wrapper(table, &function) == wrappers)
			add_function(
				search, function.range,
				go_probe_address(table, &function, &search->image, search->arch));
	}
}

/*
 * Returns whether @elf has Go's table, which survives stripping. A wrapper between calling
 * conventions has the name of the function that it calls, and sees only some of the calls.
 */
static bool search_go_table(struct search *search, Elf *elf)
{
	struct go_table *table = go_table_create(elf);

	if (!table)
		return false;
	add_go_functions(search, table, false);
	if (!search->finding->site_count)
		add_go_functions(search, table, true);
	go_table_destroy(table);
	return true;
}

/* A compiler may split a function and inline a part back into it. */
static int count_inlined_copy(Dwarf_Die *copy, void *context)
{
	struct search *search = context;
	Dwarf_Addr base, start, end;

	if (dwarf_ranges(copy, 0, &base, &start, &end) <= 0)
		return DWARF_CB_OK;
	array_for_each(body, search->bodies) {
		if (start >= body->start && start < body->end)
			return DWARF_CB_OK;
	}
	search->finding->inlined_copies++;
	return DWARF_CB_OK;
}

static int visit_function(Dwarf_Die *function, void *context)
{
	struct search *search = context;
	Dwarf_Attribute attribute;

	if (dwarf_func_inline(function) <= 0)
		return DWARF_CB_OK;

	const char *name =
		dwarf_formstring(dwarf_attr_integrate(function, DW_AT_linkage_name, &attribute)) ?:
			dwarf_diename(function);

	if (name && is_wanted(search, name)) {
		search->has_abstract_instance = true;
		dwarf_func_inline_instances(function, count_inlined_copy, search);
	}
	return DWARF_CB_OK;
}

static void search_inlined(struct search *search, Dwarf *dwarf)
{
	Dwarf_CU *unit = NULL;
	Dwarf_Die top;

	while (!dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &top, NULL))
		dwarf_getfuncs(&top, visit_function, search, 0);
}

static enum probe_verdict explain_absence(const struct search *search, bool has_names,
					  bool has_dwarf)
{
	if (search->is_imported)
		return PROBE_IMPORTED;
	if (search->has_abstract_instance)
		return PROBE_INLINED;
	if (has_dwarf)
		return PROBE_MISSING;
	return has_names ? PROBE_MISSING_OR_INLINED : PROBE_STRIPPED;
}

static char *last_identifier(const char *name)
{
	AUTO_FREE char *qualified = xstrndup(name, strcspn(name, "<([@"));
	const char *colon = strrchr(qualified, ':');
	const char *last = colon ? colon + 1 : qualified;

	return xstrdup(strncmp(last, "operator", strlen("operator")) ? last + (*last == '~') : "");
}

static void find_function(struct search *search, struct elf_file *program, const char *path,
			  const struct debug_search *debug_search, enum elf_detail detail)
{
	bool looks_further = detail > ELF_DETAIL_OWN_SYMBOLS;
	struct debug_file debug = looks_further ?
					  debug_file_find(debug_search, program, path,
							  program->build_id, DEBUG_WORTH_DWARF) :
					  (struct debug_file){};
	AUTO_ELF_FILE struct elf_file *embedded =
		looks_further && !debug.file ? debug_file_embedded(program) : NULL;

	bool has_names = search_go_table(search, program->elf) || debug.file || embedded ||
			 elf_file_has_symtab(program);

	if (!search->finding->site_count) {
		search_symbols(search, program);
		search_symbols(search, debug.file);
		search_symbols(search, embedded);
	}

	struct dwarf_names *dwarf =
		detail == ELF_DETAIL_LINES ?
			dwarf_names_create(debug.file ?: program, debug.path ?: path, path,
					   debug_search) :
			NULL;

	if (dwarf)
		search_inlined(search, dwarf_names_handle(dwarf));
	if (search->is_indirect)
		search->finding->verdict = PROBE_INDIRECT;
	else if (!search->finding->site_count)
		search->finding->verdict = explain_absence(search, has_names, dwarf);
	dwarf_names_destroy(dwarf);
	elf_file_close(debug.file);
	free(debug.path);
}

void probe_sites_find(const struct elf_source *source, const struct debug_search *debug_search,
		      enum elf_detail detail, enum probe_kind kind, const char *name,
		      struct probe_finding *finding)
{
	AUTO_ELF_FILE struct elf_file *program = elf_file_open(source->fd);

	*finding = (struct probe_finding){ PROBE_FOUND };
	if (!program || gelf_getclass(program->elf) != ELFCLASS64) {
		finding->verdict = PROBE_NOT_ELF;
		return;
	}

	struct search search = { name, last_identifier(name), arch_of_elf(program->elf),
				 .finding = finding };

	load_image_init(&search.image, program->elf);
	if (kind == PROBE_USDT)
		find_usdt(&search, program->elf);
	else
		find_function(&search, program, source->path, debug_search, detail);
	load_image_deinit(&search.image);
	arrfree(search.bodies);
	free(search.identifier);
}
