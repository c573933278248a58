/* Node: which V8 a file holds, where that keeps things, and the names of its functions. */
#include "base/containers.h"
#include "binary/load_image.h"
#include "bpf/runtime/node_layout.h"
#include "runtime/code_text.h"

#define METADATA_PREFIX "v8dbg_"
#define VERSION_PREFIX "_ZN2v88internal7Version6"
#define BYTECODE_SIZES "_ZN2v88internal11interpreter9Bytecodes14kBytecodeSizesE"
#define V8(major, minor) ((major)*100 + (minor))
#define WORD 8
#define SMALLEST_BUILTINS (512 << 10)
#define BUILTIN_ALIGNMENT 64
#define BUILTINS_PAGE 4096
#define MARKER_TRAP 0xcc
#define ANONYMOUS "(anonymous)"
/* Further to the right, a line is taken to be a minified one with many functions. */
#define LAST_USUAL_COLUMN 160

/* What V8 does not export, by the V8 of each major release. The first two do export the size of
 * their header, which depends on the processor. */
static const struct release {
	int v8, last_v8, node;
	uint8_t instructions_header_bytes, code_start, code_data, code_flags_byte, code_size_byte;
} releases[] = {
	{ V8(10, 1), V8(10, 2), 18, 0, 0, 2, 48, 40 },
	{ V8(10, 7), V8(10, 8), 19, 0, 0, 2, 48, 40 },
	{ V8(11, 3), V8(11, 3), 20, 16, 5, 2, 48, 56 },
	{ V8(11, 8), V8(11, 8), 21, 32, 4, 1, 40, 44 },
	{ V8(12, 4), V8(12, 4), 22, 32, 5, 1, 48, 52 },
	{ V8(12, 9), V8(12, 9), 23, 32, 5, 1, 48, 52 },
	{ V8(13, 6), V8(13, 6), 24, 32, 5, 1, 52, 56 },
	{ V8(14, 1), V8(14, 1), 25, 32, 5, 1, 52, 56 },
	{ V8(14, 6), V8(14, 6), 26, 32, 5, 1, 52, 56 },
};

/* The constants that V8 exports for debuggers. */
struct metadata {
	struct load_image image;
	struct constant {
		const char *name;
		int32_t value;
	} * constants;
	int version;
	struct cursor bytecode_sizes;
	bool is_incomplete;
};

static void metadata_deinit(struct metadata *metadata)
{
	load_image_deinit(&metadata->image);
	arrfree(metadata->constants);
}

static void take_symbol(struct metadata *metadata, const char *name, const GElf_Sym *symbol)
{
	struct cursor bytes = load_image_at(&metadata->image, symbol->st_value);
	/* A constant of 0 is in .bss, which reads as 0 too. */
	int32_t value = cursor_peek(bytes, 0, sizeof(value));

	if (!strncmp(name, METADATA_PREFIX, strlen(METADATA_PREFIX)))
		arrput(metadata->constants,
		       ((struct constant){ name + strlen(METADATA_PREFIX), value }));
	else if (!strcmp(name, VERSION_PREFIX "major_E"))
		metadata->version = V8((uint8_t)value, metadata->version % 100);
	else if (!strcmp(name, VERSION_PREFIX "minor_E"))
		metadata->version = V8(metadata->version / 100, (uint8_t)value % 100);
	else if (!strcmp(name, BYTECODE_SIZES) && symbol->st_size <= bytes.left)
		metadata->bytecode_sizes = (struct cursor){ bytes.next, symbol->st_size };
}

static void read_symbols(struct metadata *metadata, Elf *elf, const char *table)
{
	GElf_Shdr header;
	Elf_Scn *section = load_image_section(elf, table, &header);
	Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
	GElf_Sym symbol;

	for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
		const char *name = GELF_ST_TYPE(symbol.st_info) == STT_OBJECT && symbol.st_shndx ?
					   elf_strptr(elf, header.sh_link, symbol.st_name) :
					   NULL;

		if (name)
			take_symbol(metadata, name, &symbol);
	}
}

/* By the start of its name, since that ends in a C++ type which changes. */
static int32_t constant_or(const struct metadata *metadata, const char *prefix, int32_t otherwise)
{
	array_for_each(constant, metadata->constants) {
		if (!strncmp(constant->name, prefix, strlen(prefix)))
			return constant->value;
	}
	return otherwise;
}

static int32_t constant(struct metadata *metadata, const char *prefix)
{
	int32_t value = constant_or(metadata, prefix, -1);

	/* Each is a type's number or an offset in an object. */
	metadata->is_incomplete |= value < 0 || value > UINT16_MAX;
	return MIN(value, UINT16_MAX);
}

/* An entry of .eh_frame_hdr's table: a function's address or its FDE's, from the header's. */
static uint64_t table_address(struct cursor table, uint64_t base, size_t index)
{
	return base + (int32_t)cursor_peek(table, index * sizeof(int32_t), sizeof(int32_t));
}

/* A stripped file does not name them. They are by far its largest code without unwind rules. */
static struct address_range find_builtins(Elf *elf, const struct load_image *image)
{
	const size_t table_offset = 12, fde_length_offset = 12;
	struct address_range largest = {};
	GElf_Phdr header;

	if (!load_image_program_header(elf, PT_GNU_EH_FRAME, &header))
		return largest;

	struct cursor table = cursor_at(load_image_at(image, header.p_vaddr), table_offset);
	size_t count = MIN(header.p_filesz - table_offset, table.left) / (2 * sizeof(int32_t));

	for (size_t i = 0; i + 1 < count; i++) {
		struct address_range gap = { table_address(table, header.p_vaddr, 2 * i),
					     table_address(table, header.p_vaddr, 2 * i + 2) };

		if (gap.end < gap.start + SMALLEST_BUILTINS)
			continue;

		struct cursor fde =
			load_image_at(image, table_address(table, header.p_vaddr, 2 * i + 1));
		uint32_t length = cursor_peek(fde, fde_length_offset, sizeof(length));

		/* Some builds cover them all with one rule, which is of no use. */
		if (length < SMALLEST_BUILTINS)
			gap.start += length;
		if (gap.end > gap.start && gap.end - gap.start > largest.end - largest.start &&
		    load_image_segment(image, gap.start) == load_image_segment(image, gap.end))
			largest = gap;
	}
	return largest;
}

/* The first builtin, with which a copy of them starts. From Node 19 it starts a page. */
static uint64_t skip_padding(const struct metadata *metadata, struct address_range builtins)
{
	uint64_t step = metadata->version < V8(10, 7) ? BUILTIN_ALIGNMENT : BUILTINS_PAGE;
	uint64_t address = roundup(builtins.start, step);

	for (; address < builtins.end; address += step) {
		uint64_t word = cursor_peek(load_image_at(&metadata->image, address), 0, WORD);

		/* Padding has one byte all over, or is a marker that starts with a trap. */
		if (word % (UINT64_MAX / UINT8_MAX) && (uint8_t)word != MARKER_TRAP)
			break;
	}
	return address;
}

static bool locate_builtins(Elf *elf, const struct metadata *metadata, struct node_layout *layout)
{
	const struct load_image *image = &metadata->image;
	struct address_range builtins = find_builtins(elf, image);
	const struct load_segment *segment = load_image_segment(image, builtins.start);

	if (!segment || !builtins.end)
		return false;

	uint64_t to_offset = segment->offset - segment->range.start;
	uint64_t first = skip_padding(metadata, builtins);

	layout->builtins_offset = builtins.start + to_offset;
	layout->builtins_end = builtins.end + to_offset;
	layout->builtins_page = first + to_offset;
	layout->builtins_word = cursor_peek(load_image_at(image, first), 0, WORD);
	return true;
}

/* V8's table has each opcode's size with operands of one byte, then of two, then of four. */
static void pack_bytecode_sizes(struct cursor sizes, struct node_layout *layout)
{
	size_t count = sizes.left / 3;

	for (size_t i = 0; i < MIN(count, NODE_MOST_OPCODES); i++) {
		uint32_t size = sizes.next[i], widened = sizes.next[count + i] - size;
		uint32_t fixed = size - 1 - widened;

		if (size > 0xf || fixed > 3)
			continue;
		layout->bytecode_sizes[i / 2] |= size << i % 2 * 4;
		layout->bytecode_fixed_bytes[i / 4] |= fixed << i % 4 * 2;
	}
}

static struct node_layout read_layout(struct metadata *metadata, const struct release *release)
{
	int version = metadata->version;

	return (struct node_layout){
		.script_type = constant(metadata, "type_Script__"),
		.debug_info_type = constant(metadata, "type_DebugInfo__"),
		.scope_type = constant(metadata, "type_ScopeInfo__"),
		.bytecode_type = constant(metadata, "type_BytecodeArray__"),
		.bytes_type = constant_or(metadata, "type_TrustedByteArray__",
					  constant(metadata, "type_ByteArray__")),
		.instructions_type = constant(
			metadata, release->code_start ? "type_InstructionStream__" : "type_Code__"),
		.wasm_frame = constant_or(metadata, "frametype_WasmFrame", 0),
		.wasm_segment_frame = constant_or(metadata, "frametype_WasmSegmentStartFrame", 0),
		.regexp_frame = constant_or(metadata, "frametype_IrregexpFrame", 0),
		.function_shared = constant(metadata, "class_JSFunction__shared__") / WORD,
		.shared_scope =
			constant(metadata, "class_SharedFunctionInfo__name_or_scope_info__") / WORD,
		.shared_script = constant(metadata, "class_SharedFunctionInfo__script") / WORD,
		.shared_flags = constant(metadata, "class_SharedFunctionInfo__flags__") / WORD,
		.scope_locals = constant(metadata, "scopeinfo_idx_first_vars") + 1,
		.bytecode_positions = version < V8(12, 4) ? 4 : 3,
		.bytecode_header_bytes = constant(metadata, "class_BytecodeArray__data__"),
		.position_flag_bits = version < V8(14, 1) ? 1 : 2,
		.instructions_header_bytes =
			release->instructions_header_bytes ?:
				constant(metadata, "class_Code__instruction_start__"),
		.code_start = release->code_start,
		.code_data = release->code_data,
		.code_flags_byte =
			constant_or(metadata, "class_Code__flags__", release->code_flags_byte),
		.code_size_byte = constant_or(metadata, "class_Code__instruction_size__",
					      release->code_size_byte),
		.baseline_kind = constant(metadata, "CodeKindBaseline"),
		.deopt_literals = constant_or(metadata, "DeoptimizationDataLiteralArrayIndex", 2),
		.deopt_id = constant_or(metadata, "DeoptimizationDataOptimizationIdIndex", 5),
		.deopt_wraps_shared = version > V8(12, 4),
		.regexp_source = constant_or(metadata, "class_RegExpData__source__",
					     constant(metadata, "class_JSRegExp__source__")) /
				 WORD,
	};
}

static const struct release *find_release(int version)
{
	for (size_t i = 0; i < ARRAY_SIZE(releases); i++) {
		if (version >= releases[i].v8 && version <= releases[i].last_v8)
			return &releases[i];
	}
	return NULL;
}

static bool inspect(Elf *elf, struct runtime_finding *finding)
{
	CLEANUP(metadata_deinit) struct metadata metadata = {};

	load_image_init(&metadata.image, elf);
	read_symbols(&metadata, elf, ".dynsym");
	if (!metadata.constants)
		return false;
	if (!metadata.bytecode_sizes.next)
		read_symbols(&metadata, elf, ".symtab");

	const struct release *release = find_release(metadata.version);

	if (!release) {
		snprintf(finding->title, sizeof(finding->title), "a Node with V8 %d.%d",
			 metadata.version / 100, metadata.version % 100);
		return true;
	}

	struct node_layout layout = read_layout(&metadata, release);
	bool is_compressed = constant(&metadata, "TaggedSizeLog2") != 3;

	pack_bytecode_sizes(metadata.bytecode_sizes, &layout);
	finding->supported = !is_compressed && !metadata.is_incomplete &&
			     locate_builtins(elf, &metadata, &layout);
	snprintf(finding->title, sizeof(finding->title), "%sNode %d",
		 finding->supported ? "" :
		 is_compressed	    ? "a pointer-compressed build of " :
				      "an unusual build of ",
		 release->node);
	if (finding->supported)
		memcpy(finding->runtime.layout, &layout, sizeof(layout));
	return true;
}

/* From pieces of Latin-1 and UTF-16. NULL if there are none. */
static char *decode_pieces(struct cursor pieces)
{
	AUTO_ARRFREE uint32_t *points = NULL;

	while (pieces.left) {
		uint16_t header = cursor_read(&pieces, sizeof(header));
		size_t width = header & NODE_PIECE_IS_WIDE ? 2 : 1;

		for (size_t i = (header & ~NODE_PIECE_IS_WIDE) / width; i && pieces.left; i--) {
			uint32_t unit = cursor_read(&pieces, width);

			if (unit >> 10 == 0xdc00 >> 10 && points &&
			    arrlast(points) >> 10 == 0xd800 >> 10)
				arrlast(points) = 0x10000 + ((arrlast(points) & 0x3ff) << 10 |
							     (unit & 0x3ff));
			else
				arrput(points, unit);
		}
	}
	return code_text_to_utf8(
		(struct cursor){ (uint8_t *)points, arrlenu(points) * sizeof(*points) },
		sizeof(*points));
}

/* A module's name is its URL. */
static void url_to_path(char *name)
{
	const char *scheme = "file://";
	unsigned int byte;
	int size;

	if (strncmp(name, "file:///", strlen(scheme) + 1) != 0)
		return;
	for (const char *next = name + strlen(scheme); *next; next += size) {
		if (sscanf(next, "%%%2x%n", &byte, &size) != 1 || size != 3 || !byte) {
			byte = (uint8_t)*next;
			size = 1;
		}
		*name++ = byte;
	}
	*name = '\0';
}

/* What tells a function from its namesakes where its first line cannot. */
static char *make_signature(const struct code_function *function, struct cursor lines)
{
	uint32_t column = cursor_peek(lines, offsetof(struct node_place, column), sizeof(column));
	bool is_early = cursor_peek(lines, offsetof(struct node_place, is_early), sizeof(uint32_t));
	bool is_anonymous = !strcmp(function->name, ANONYMOUS);

	if (!function->start_line)
		return is_anonymous || !is_early ?
			       xasprintf("%s (offset %u)", function->name, column) :
			       NULL;
	return is_anonymous || column > LAST_USUAL_COLUMN ?
		       xasprintf("%s (column %u)", function->name, column) :
		       NULL;
}

static void describe(const struct announced_code *code, uint32_t position,
		     struct code_function **chain)
{
	AUTO_FREE char *name = decode_pieces(code->name);
	struct code_function function = {};

	if (code->text.lines_format == NODE_WASM) {
		function.name = xstrdup("(WebAssembly)");
	} else if (code->text.lines_format == NODE_REGEXP) {
		function.name = name ? xasprintf("RegExp /%s/", name) : xstrdup("RegExp");
	} else {
		function.name = xstrdup(name ?: ANONYMOUS);
		function.file = decode_pieces(code->file);
		function.start_line = code->text.first_line;
		function.line = position == CODE_POSITION_UNKNOWN ? 0 : position;
		function.signature = make_signature(&function, code->lines);
		if (function.file)
			url_to_path(function.file);
	}
	arrput(*chain, function);
}

const struct runtime_support node_support = {
	.program_name_part = "node",
	.libraries = "../{lib,lib64,lib/*-linux-*}/libnode.so.*",
	.supported = "Node 18 to 26",
	.inspect = inspect,
	.describe = describe,
};
