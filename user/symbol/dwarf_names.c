#include "symbol/dwarf_names.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>

#include "base/containers.h"
#include "binary/debug_file.h"
#include "binary/debug_sections.h"
#include "symbol/dwarf_starts.h"

/* Where several units claim one function the linker kept the first, so that one must win. */
#define UNIT_RANK(index) (RANGE_MAP_NONE - 1 - (index))

/* Of an inlined call. libdw has no name for it. */
#define ATTRIBUTE_GNU_DISCRIMINATOR 0x2136

struct unit_content {
	struct line_table lines;
	struct dwarf_scopes scopes;
	struct split_unit *split;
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
	const char *path, *program_path;
	const struct elf_file *file;
	Dwarf *dwarf;
	/* Those that hold split units, and the .dwp among them. */
	struct elf_file **split_files;
	const struct elf_file *package;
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

struct dwarf_names *dwarf_names_create_in(struct elf_file *file, struct address_range code,
					  const char *path, const char *program_path,
					  const struct debug_search *search)
{
	Dwarf *dwarf = elf_file_has_dwarf(file) ? begin_dwarf(file) : NULL;

	if (!dwarf)
		return NULL;

	struct dwarf_names *names = xcalloc(1, sizeof(*names));

	*names = (struct dwarf_names){ search, path, program_path, file, dwarf };
	names->sections = (struct line_sections){ debug_section(file, "line"),
						  debug_section(file, "line_str"),
						  debug_section(file, "str"), code };
	attach_shared_file(names);
	index_units(names);
	return names;
}

struct dwarf_names *dwarf_names_create(struct elf_file *file, const char *path,
				       const char *program_path, const struct debug_search *search)
{
	return dwarf_names_create_in(file, elf_file_code_span(file), path, program_path, search);
}

Dwarf *dwarf_names_handle(const struct dwarf_names *names)
{
	return names->dwarf;
}

void dwarf_names_destroy(struct dwarf_names *names)
{
	if (!names)
		return;
	array_for_each(unit, names->units) {
		if (unit->content) {
			line_table_deinit(&unit->content->lines);
			dwarf_scopes_deinit(&unit->content->scopes);
			split_unit_destroy(unit->content->split);
			free(unit->content->starts);
			free(unit->content);
		}
	}
	arrfree(names->units);
	array_for_each(file, names->split_files)
		elf_file_close(*file);
	arrfree(names->split_files);
	range_map_deinit(&names->unit_by_address);
	dwarf_end(names->dwarf);
	dwarf_end(names->shared);
	elf_file_close(names->shared_file);
	free(names);
}

void dwarf_names_release_pages(const struct dwarf_names *names)
{
	if (!names)
		return;
	elf_file_release_pages(names->shared_file);
	elf_file_release_pages(names->package);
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

/* Where the unit's entries start in @section, by the first of two attributes that it has. */
static struct cursor unit_share(struct cursor section, Dwarf_Die *top, unsigned int name,
				unsigned int other_name)
{
	uint64_t offset = MIN(number_attribute(top, name), number_attribute(top, other_name));

	return cursor_at(section, offset == UINT64_MAX ? 0 : offset);
}

static struct skeleton read_skeleton(const struct dwarf_names *names, Dwarf_Die *top, uint64_t id)
{
	Dwarf_Addr base;

	return (struct skeleton){ id, dwarf_lowpc(top, &base) ? 0 : base,
				  unit_share(debug_section(names->file, "addr"), top,
					     DW_AT_addr_base, DW_AT_GNU_addr_base),
				  unit_share(debug_section(names->file, "ranges"), top,
					     DW_AT_rnglists_base, DW_AT_GNU_ranges_base) };
}

struct split_search {
	struct dwarf_names *names;
	struct skeleton skeleton;
	struct split_unit *found;
};

static bool consider_split_file(void *context, int fd, UNUSED const char *path)
{
	struct split_search *split = context;
	AUTO_ELF_FILE struct elf_file *file = elf_file_open(fd);

	if (!file)
		return false;
	debug_sections_prepare(file);
	split->found = split_unit_create(file, &split->skeleton);
	if (!split->found)
		return false;
	if (dwarf_package_has_index(file))
		split->names->package = file;
	arrput(split->names->split_files, TAKE(file));
	return true;
}

static void seek_split_file(struct split_search *split, const char *referrer, const char *link)
{
	if (!split->found)
		debug_search_run(
			split->names->search,
			&(struct debug_query){ referrer, link, "", consider_split_file, split });
}

static void seek_package(struct split_search *split, const char *beside)
{
	AUTO_FREE char *link = xasprintf("%s.dwp", basename(beside));

	seek_split_file(split, beside, link);
}

static struct split_unit *find_split_unit(struct dwarf_names *names, Dwarf_Die *top, uint64_t id)
{
	struct split_search split = { names, read_skeleton(names, top, id) };
	const char *dir = string_attribute(top, DW_AT_comp_dir);
	const char *name =
		string_attribute(top, DW_AT_dwo_name) ?: string_attribute(top, DW_AT_GNU_dwo_name);

	if (names->package)
		split.found = split_unit_create(names->package, &split.skeleton);
	if (name) {
		AUTO_FREE char *link =
			*name == '/' || !dir ? xstrdup(name) : xasprintf("%s/%s", dir, name);

		seek_split_file(&split, names->path, link);
	}
	seek_package(&split, names->program_path);
	if (strcmp(names->path, names->program_path) != 0)
		seek_package(&split, names->path);
	return split.found;
}

static struct unit_content *read_unit(struct dwarf_names *names, Dwarf_CU *handle)
{
	struct unit_content *content = xcalloc(1, sizeof(*content));
	Dwarf_Die top;
	uint8_t type;
	uint64_t id;

	if (dwarf_cu_info(handle, NULL, &type, &top, NULL, &id, NULL, NULL))
		return content;
	line_table_init(&content->lines, &names->sections, number_attribute(&top, DW_AT_stmt_list),
			string_attribute(&top, DW_AT_comp_dir));
	if (type == DW_UT_skeleton)
		content->split = find_split_unit(names, &top, id);
	dwarf_scopes_init(&content->scopes, content->split ? &content->split->top : &top,
			  content->split, names->sections.code);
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

/* libdw's table may have another function's row there: see line_table.h. */
static uint32_t discriminator_at(Dwarf_CU *unit, uint64_t address, uint32_t line)
{
	Dwarf_Die top;
	unsigned int discriminator;
	int found_line;

	if (dwarf_cu_info(unit, NULL, NULL, &top, NULL, NULL, NULL, NULL))
		return 0;

	Dwarf_Line *row = dwarf_getsrc_die(&top, address);

	if (!row || dwarf_lineno(row, &found_line) || (uint32_t)found_line != line ||
	    dwarf_linediscriminator(row, &discriminator))
		return 0;
	return discriminator;
}

static void find_frames(struct dwarf_names *names, uint64_t address, bool discriminates,
			struct source_frame **frames)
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
	if (discriminates)
		frame.discriminator = discriminator_at(unit->handle, address, frame.line);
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
		if (discriminates && dwarf_hasattr(&entry, ATTRIBUTE_GNU_DISCRIMINATOR))
			frame.discriminator = number_attribute(&entry, ATTRIBUTE_GNU_DISCRIMINATOR);
		else
			frame.discriminator = 0;
	}
	arrins(*frames, 0, frame);
}

void dwarf_names_find(struct dwarf_names *names, uint64_t address, struct source_frame **frames)
{
	find_frames(names, address, false, frames);
}

void dwarf_names_find_discriminated(struct dwarf_names *names, uint64_t address,
				    struct source_frame **frames)
{
	find_frames(names, address, true, frames);
}
