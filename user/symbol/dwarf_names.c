#include "symbol/dwarf_names.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>

#include "base/containers.h"
#include "binary/debug_file.h"
#include "binary/debug_sections.h"
#include "symbol/dwarf_starts.h"

/* Where several units claim one function the linker kept the first, so that one must win. */
#define UNIT_RANK(index) (RANGE_MAP_NONE - 1 - (index))

struct unit_content {
	struct line_table lines;
	struct dwarf_scopes scopes;
	/* NULL until it is needed. */
	struct line_place *starts;
};

struct unit {
	Dwarf_CU *handle;
	/* NULL until it is needed. */
	struct unit_content *content;
};

struct dwarf_names {
	const struct debug_search *search;
	const char *path;
	Dwarf *dwarf;
	/* dwz's file. */
	struct elf_file *shared_file;
	Dwarf *shared;
	struct line_sections sections;
	struct unit *units;
	/* Our own, since clang writes no .debug_aranges. */
	struct range_map unit_by_address;
};

static Dwarf *begin_dwarf(struct elf_file *file)
{
	debug_sections_prepare(file);
	return dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
}

static void attach_shared_file(struct dwarf_names *names)
{
	const char *link;
	const void *id;
	ssize_t id_size = dwelf_dwarf_gnu_debugaltlink(names->dwarf, &link, &id);

	if (id_size <= 0)
		return;

	AUTO_FREE char *build_id = build_id_format(id, id_size);

	names->shared_file = debug_file_find_shared(names->search, names->path, link, build_id);
	names->shared = names->shared_file ? begin_dwarf(names->shared_file) : NULL;
	if (names->shared)
		dwarf_setalt(names->dwarf, names->shared);
}

static struct address_range span_of_code(Elf *elf)
{
	struct address_range span = { UINT64_MAX, 0 };
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (gelf_getshdr(section, &header) && (header.sh_flags & SHF_EXECINSTR)) {
			span.start = MIN(span.start, header.sh_addr);
			span.end = MAX(span.end, header.sh_addr + header.sh_size);
		}
	}
	return span;
}

static void index_units(struct dwarf_names *names)
{
	AUTO_ARRFREE struct valued_range *ranges = NULL;
	Dwarf_CU *handle = NULL;
	uint8_t type;
	Dwarf_Die top;

	while (!dwarf_get_units(names->dwarf, handle, &handle, NULL, &type, &top, NULL)) {
		if ((type == DW_UT_compile || type == DW_UT_skeleton) &&
		    dwarf_add_ranges(&top, names->sections.code, UNIT_RANK(arrlen(names->units)),
				     &ranges))
			arrput(names->units, (struct unit){ handle });
	}
	range_map_init(&names->unit_by_address, ranges, arrlen(ranges));
}

struct dwarf_names *dwarf_names_create(struct elf_file *file, const char *path,
				       const struct debug_search *search)
{
	Dwarf *dwarf = elf_file_has_dwarf(file) ? begin_dwarf(file) : NULL;

	if (!dwarf)
		return NULL;

	struct dwarf_names *names = xcalloc(1, sizeof(*names));

	*names = (struct dwarf_names){ search, path, dwarf };
	names->sections =
		(struct line_sections){ debug_section(file, "line"),
					debug_section(file, "line_str"), debug_section(file, "str"),
					span_of_code(file->elf) };
	attach_shared_file(names);
	index_units(names);
	return names;
}

void dwarf_names_destroy(struct dwarf_names *names)
{
	if (!names)
		return;
	array_for_each(unit, names->units) {
		if (unit->content) {
			line_table_deinit(&unit->content->lines);
			dwarf_scopes_deinit(&unit->content->scopes);
			free(unit->content->starts);
			free(unit->content);
		}
	}
	arrfree(names->units);
	range_map_deinit(&names->unit_by_address);
	dwarf_end(names->dwarf);
	dwarf_end(names->shared);
	elf_file_close(names->shared_file);
	free(names);
}

void dwarf_names_release_pages(const struct dwarf_names *names)
{
	if (names)
		elf_file_release_pages(names->shared_file);
}

static const char *string_attribute(Dwarf_Die *entry, unsigned int name)
{
	Dwarf_Attribute attribute;
	const char *text = dwarf_formstring(dwarf_attr_integrate(entry, name, &attribute));

	return text && *text ? text : NULL;
}

/* UINT64_MAX where @entry has none. */
static uint64_t number_attribute(Dwarf_Die *entry, unsigned int name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word value;

	return dwarf_formudata(dwarf_attr(entry, name, &attribute), &value) ? UINT64_MAX : value;
}

struct split_search {
	const struct debug_search *search;
	Dwarf_CU *skeleton;
	uint64_t id;
	Dwarf_Die top;
};

static bool holds_split_unit(int fd, uint64_t wanted)
{
	Dwarf *dwarf = dwarf_begin(fd, DWARF_C_READ);
	Dwarf_CU *unit = NULL;
	bool found = false;
	uint8_t type;
	uint64_t id;

	while (!found && !dwarf_get_units(dwarf, unit, &unit, NULL, NULL, NULL, NULL))
		found = !dwarf_cu_info(unit, NULL, &type, NULL, NULL, &id, NULL, NULL) &&
			type == DW_UT_split_compile && id == wanted;
	dwarf_end(dwarf);
	return found;
}

static bool consider_split_file(void *context, int fd, UNUSED const char *path)
{
	struct split_search *split = context;

	/* libdw tries once for each skeleton, so it must not be shown a stale file. */
	if (!holds_split_unit(fd, split->id))
		return false;
	split->search->lend(fd);
	dwarf_cu_info(split->skeleton, NULL, NULL, NULL, &split->top, NULL, NULL, NULL);
	split->search->lend(-1);
	return true;
}

/* The top entry of the unit in @skeleton's .dwo file. Its @addr is NULL where that is missing. */
static Dwarf_Die find_split_unit(const struct dwarf_names *names, Dwarf_Die *skeleton, uint64_t id)
{
	struct split_search split = { names->search, skeleton->cu, id };
	const char *dir = string_attribute(skeleton, DW_AT_comp_dir);
	const char *name = string_attribute(skeleton, DW_AT_dwo_name) ?:
				   string_attribute(skeleton, DW_AT_GNU_dwo_name);

	if (name) {
		AUTO_FREE char *link =
			*name == '/' || !dir ? xstrdup(name) : xasprintf("%s/%s", dir, name);

		debug_search_run(names->search,
				 &(struct debug_query){ names->path, link, "", consider_split_file,
							&split });
	}
	return split.top;
}

static struct unit_content *read_unit(const struct dwarf_names *names, Dwarf_CU *handle)
{
	struct unit_content *content = xcalloc(1, sizeof(*content));
	Dwarf_Die top;
	uint8_t type;
	uint64_t id;

	if (dwarf_cu_info(handle, NULL, &type, &top, NULL, &id, NULL, NULL))
		return content;
	line_table_init(&content->lines, &names->sections, number_attribute(&top, DW_AT_stmt_list),
			string_attribute(&top, DW_AT_comp_dir));

	Dwarf_Die split = type == DW_UT_skeleton ? find_split_unit(names, &top, id) : (Dwarf_Die){};

	dwarf_scopes_init(&content->scopes, split.addr ? &split : &top, names->sections.code);
	return content;
}

static const char *function_name(Dwarf_Die *entry)
{
	return string_attribute(entry, DW_AT_linkage_name)		?:
		       string_attribute(entry, DW_AT_MIPS_linkage_name) ?:
		       string_attribute(entry, DW_AT_name);
}

/* A file's number counts in the unit that has the attribute, which need not be @entry's. */
static const char *declaring_file(struct unit_content *content, Dwarf_Die *entry)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number;

	if (dwarf_formudata(dwarf_attr_integrate(entry, DW_AT_decl_file, &attribute), &number))
		return NULL;
	return attribute.cu == entry->cu ? line_table_file(&content->lines, number) :
					   dwarf_decl_file(entry);
}

static struct line_place estimated_start(struct unit_content *content, uint32_t scope)
{
	if (!content->starts)
		content->starts = dwarf_starts_estimate(&content->scopes, &content->lines);
	return content->starts[scope];
}

static void describe_function(struct unit_content *content, uint32_t scope,
			      struct source_frame *frame)
{
	Dwarf_Die entry = dwarf_scopes_entry(&content->scopes, scope);
	const char *file = declaring_file(content, &entry);
	Dwarf_Attribute attribute;
	Dwarf_Word line;

	frame->name = function_name(&entry);
	if (dwarf_formudata(dwarf_attr_integrate(&entry, DW_AT_decl_line, &attribute), &line)) {
		struct line_place start = estimated_start(content, scope);

		file = start.line ? line_table_file(&content->lines, start.file) : NULL;
		/*
		 * Two units can estimate different lines for one function, and so split it. That is
		 * worth risking only where the name says nothing, as Rust's {async_fn#0}.
		 */
		line = frame->name && *frame->name == '{' ? start.line : 0;
	}
	/* Units spell the directory of one file in different ways. */
	if (file && frame->file && !strcmp(basename(file), basename(frame->file)))
		file = NULL;
	frame->start_line = line > UINT32_MAX ? 0 : line;
	frame->start_file = file;
}

void dwarf_names_find(struct dwarf_names *names, uint64_t address, struct source_frame **frames)
{
	uint32_t rank = range_map_find(&names->unit_by_address, address);

	if (rank == RANGE_MAP_NONE)
		return;

	struct unit *unit = &names->units[UNIT_RANK(rank)];

	if (!unit->content)
		unit->content = read_unit(names, unit->handle);

	struct line_table *lines = &unit->content->lines;
	const struct dwarf_scopes *scopes = &unit->content->scopes;
	uint32_t scope = range_map_find(&scopes->by_address, address);
	struct source_frame frame = {};
	struct line_place place;

	if (line_table_find(lines, address, &place))
		frame = (struct source_frame){ NULL, line_table_file(lines, place.file),
					       place.line };
	for (; scope != RANGE_MAP_NONE; scope = scopes->scopes[scope].caller) {
		Dwarf_Die entry = dwarf_scopes_entry(scopes, scope);

		describe_function(unit->content, scope, &frame);
		if (scopes->scopes[scope].caller == RANGE_MAP_NONE)
			break;
		/* A call whose name is in a missing file goes, and so do those within it. */
		if (frame.name)
			arrins(*frames, 0, frame);
		else
			arrclear(*frames);

		uint64_t line = number_attribute(&entry, DW_AT_call_line);

		frame.file = line_table_file(lines, number_attribute(&entry, DW_AT_call_file));
		frame.line = line > UINT32_MAX ? 0 : line;
	}
	arrins(*frames, 0, frame);
}
