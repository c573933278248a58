#include "symbol/elf_names.h"

#include <errno.h>
#include <inttypes.h>

#include "base/containers.h"
#include "binary/code_layout.h"
#include "binary/debug_file.h"
#include "binary/eh_frame.h"
#include "binary/go_table.h"
#include "profile/profile.h"
#include "symbol/data_names.h"
#include "symbol/demangle.h"
#include "symbol/dwarf_names.h"
#include "symbol/linker_symbols.h"
#include "symbol/lone_units.h"
#include "symbol/plt.h"
#include "symbol/static_functions.h"

#define DEEPEST_GO_CHAIN 64

struct elf_names {
	const struct debug_search *search;
	enum elf_detail detail;
	char *path;
	/* Where in that file the program starts. */
	uint64_t start;
	/* For a recording that is named later, the debug file may stand in for the program. */
	struct elf_file *program;
	struct debug_file debug;
	struct elf_file *embedded;
	struct load_segment *layout;
	char *layout_text;
	struct plt plt;
	struct go_table *go;
	/* These are read at first need. */
	struct symbol_table symbols;
	struct address_range *functions;
	struct lone_units *units;
	struct dwarf_names *dwarf;
	struct static_function *statics;
	struct linker_symbol *linker_symbols;
	struct data_names data;
	bool linker_symbols_read, statics_read, symbols_read, functions_read, dwarf_read, data_read;
	bool units_read;
	/* The last name that had to be put together. */
	char *composed;
};

static void open_files(struct elf_names *names, const struct elf_source *source)
{
	names->program = source->fd >= 0 ? elf_file_open_member(source->fd, source->member) : NULL;
	if (names->program && source->build_id &&
	    strcmp(names->program->build_id, source->build_id) != 0)
		elf_file_close(TAKE(names->program));

	const char *build_id = names->program ? names->program->build_id : source->build_id;

	if (!build_id || (names->program && names->detail == ELF_DETAIL_OWN_SYMBOLS))
		return;
	names->debug = debug_file_find(names->search, names->program, names->path, build_id,
				       names->detail == ELF_DETAIL_LINES ? DEBUG_WORTH_DWARF :
									   DEBUG_WORTH_SYMTAB);
	if (!names->program)
		names->program = TAKE(names->debug.file);
}

int elf_names_create(const struct elf_source *source, const struct debug_search *search,
		     enum elf_detail detail, struct elf_names **result)
{
	struct elf_names *names = xcalloc(1, sizeof(*names));

	*names = (struct elf_names){ search, detail, xstrdup(source->path), source->member.start };
	open_files(names, source);
	if (!names->program) {
		elf_names_destroy(names);
		return source->build_id ? -ENOENT : -ENOEXEC;
	}
	names->layout = code_layout_parse(source->code_layout ?: "") ?:
				code_layout_read(names->program->elf);
	if (!names->layout && source->build_id) {
		elf_names_destroy(names);
		return -ENODATA;
	}
	names->layout_text = code_layout_format(names->layout);
	names->go = go_table_create(names->program->elf);
	plt_init(&names->plt, names->program->elf);
	*result = names;
	return 0;
}

void elf_names_destroy(struct elf_names *names)
{
	if (!names)
		return;
	lone_units_destroy(names->units);
	dwarf_names_destroy(names->dwarf);
	if (names->go)
		go_table_destroy(names->go);
	symbol_table_deinit(&names->symbols);
	data_names_deinit(&names->data);
	plt_deinit(&names->plt);
	elf_file_close(names->embedded);
	elf_file_close(names->debug.file);
	elf_file_close(names->program);
	arrfree(names->functions);
	arrfree(names->statics);
	arrfree(names->linker_symbols);
	arrfree(names->layout);
	free(names->debug.path);
	free(names->layout_text);
	free(names->composed);
	free(names->path);
	free(names);
}

const char *elf_names_build_id(const struct elf_names *names)
{
	return names->program->build_id;
}

const char *elf_names_code_layout(const struct elf_names *names)
{
	return names->layout_text;
}

void elf_names_release_pages(const struct elf_names *names)
{
	elf_file_release_pages(names->program);
	elf_file_release_pages(names->debug.file);
	dwarf_names_release_pages(names->dwarf);
}

static const struct symbol_table *symbols_of(struct elf_names *names)
{
	if (!names->symbols_read) {
		if (names->detail > ELF_DETAIL_OWN_SYMBOLS && !names->debug.file)
			names->embedded = debug_file_embedded(names->program);

		struct elf_file *files[] = { names->program, names->debug.file, names->embedded };

		symbol_table_init(&names->symbols, files, ARRAY_SIZE(files));
		names->symbols_read = true;
	}
	return &names->symbols;
}

static const struct address_range *function_at(struct elf_names *names, uint64_t address)
{
	if (!names->functions_read) {
		names->functions = eh_frame_functions(names->program->elf);
		names->functions_read = true;
	}
	return address_ranges_find(names->functions, address);
}

static struct dwarf_names *dwarf_of(struct elf_names *names)
{
	if (!names->dwarf_read && names->detail == ELF_DETAIL_LINES) {
		names->dwarf = dwarf_names_create(names->debug.file ?: names->program,
						  names->debug.path ?: names->path, names->path,
						  names->search);
		names->dwarf_read = true;
	}
	return names->dwarf;
}

static void find_dwarf_frames(struct elf_names *names, uint64_t address,
			      struct source_frame **frames)
{
	if (!names->dwarf_read && names->detail == ELF_DETAIL_LINES) {
		if (!TAKE_LEAVING(names->units_read, true))
			names->units = lone_units_create(names->debug.file ?: names->program,
							 names->debug.path ?: names->path,
							 names->path, names->search);
		if (names->units && lone_units_find(names->units, address, frames))
			return;
	}
	if (dwarf_of(names))
		dwarf_names_find(names->dwarf, address, frames);
}

static const char *static_source(struct elf_names *names, uint64_t address)
{
	if (!names->statics_read) {
		names->statics = static_functions_read(names->debug.file ?: names->program);
		names->statics_read = true;
	}
	return static_functions_source(names->statics, address);
}

static const char *keep_composed(struct elf_names *names, char *name)
{
	free(names->composed);
	return names->composed = name;
}

static const char *unversioned(struct elf_names *names, const char *name, const char *suffix)
{
	size_t length = 1 + strcspn(name + 1, "@");

	if (!name[length] && !*suffix)
		return name;
	return keep_composed(names, xasprintf("%.*s%s", (int)length, name, suffix));
}

static const char *symbol_name(struct elf_names *names, uint64_t address)
{
	const struct symbol *symbol = symbol_table_find(symbols_of(names), address);

	if (!symbol)
		return NULL;
	if (symbol->extent != SYMBOL_SIZED) {
		/* A function whose symbol was stripped may lie between the label and here. */
		const struct address_range *function = function_at(names, address);

		if (function ? function->start > symbol->start :
			       symbol->extent == SYMBOL_UNSIZED_EXPORT)
			return NULL;
	}
	return unversioned(names, symbol->name, "");
}

/* After the start of the function, so that all its samples fall in one row. */
static const char *stand_in_name(struct elf_names *names, uint64_t address)
{
	if (!strcmp(names->path, MAPPING_VDSO))
		return MAPPING_VDSO;

	const struct address_range *function = function_at(names, address);

	return keep_composed(names,
			     xasprintf("%s+0x%" PRIx64, basename(names->path),
				       names->start + (function ? function->start : address)));
}

static bool find_go_frames(const struct elf_names *names, uint64_t address,
			   struct source_frame **frames)
{
	struct go_frame found[DEEPEST_GO_CHAIN];
	struct go_function function;

	if (!names->go || !go_table_find(names->go, address, &function) || !*function.name)
		return false;
	if (names->detail < ELF_DETAIL_LINES) {
		arrput(*frames, (struct source_frame){ function.name });
		return true;
	}

	size_t depth = go_table_frames(names->go, address, found, ARRAY_SIZE(found));

	for (size_t i = 0; i < depth && *found[i].name; i++)
		arrput(*frames, ((struct source_frame){ found[i].name, found[i].file, found[i].line,
							found[i].start_line }));
	return arrlen(*frames);
}

void elf_names_find(struct elf_names *names, uint64_t offset, struct source_frame **frames)
{
	uint64_t address;

	arrclear(*frames);
	if (!code_layout_address(names->layout, offset, &address)) {
		arrput(*frames, (struct source_frame){ FRAME_NAME_UNKNOWN });
		return;
	}
	if (find_go_frames(names, address, frames))
		return;

	const char *callee = plt_find(&names->plt, symbols_of(names), address);

	if (callee) {
		arrput(*frames, (struct source_frame){ unversioned(names, callee, PLT_SUFFIX) });
		return;
	}
	find_dwarf_frames(names, address, frames);
	if (!arrlen(*frames))
		arrput(*frames,
		       (struct source_frame){ .start_file = static_source(names, address) });
	/* The symbol goes first, so that a function has one name with and without DWARF. */
	(*frames)->name = symbol_name(names, address) ?:
				  (*frames)->name     ?:
							stand_in_name(names, address);
}

const char *elf_names_find_data(struct elf_names *names, uint64_t offset)
{
	if (!names->data_read) {
		struct elf_file *files[] = { names->program, names->debug.file };

		data_names_init(&names->data, files, ARRAY_SIZE(files));
		names->data_read = true;
	}
	return keep_composed(names, data_names_find(&names->data, names->program->elf, offset));
}

static void add_linker_symbol(struct elf_names *names, uint64_t address, struct source_frame *frame)
{
	if (!names->linker_symbols_read) {
		names->linker_symbols = linker_symbols_read(names->program);
		names->linker_symbols_read = true;
	}

	const struct linker_symbol *symbol = linker_symbols_find(names->linker_symbols, address);

	if (!symbol)
		return;
	frame->signature =
		symbol->is_local ?
			keep_composed(names, xasprintf("%s/%u", symbol->name, symbol->ordinal)) :
			symbol->name;
	frame->symbol_offset = address - symbol->start;
}

void elf_names_find_as_linked(struct elf_names *names, uint64_t offset,
			      struct source_frame **frames)
{
	uint64_t address;
	bool is_code = code_layout_address(names->layout, offset, &address);

	arrclear(*frames);
	if (is_code && dwarf_of(names))
		dwarf_names_find_discriminated(names->dwarf, address, frames);
	if (!arrlen(*frames))
		arrput(*frames, (struct source_frame){});
	array_for_each(frame, *frames) {
		frame->name = frame->name && *frame->name ? frame->name : FRAME_NAME_UNKNOWN;
		frame->signature = "";
	}
	if (is_code)
		add_linker_symbol(names, address, *frames);
}
