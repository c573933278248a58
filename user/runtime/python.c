/* CPython: which build a file is, where that keeps things, and its line tables. */
#include "base/memory.h"
#include "binary/load_image.h"
#include "bpf/runtime/python_layout.h"
#include "runtime/runtime.h"

#define OLDEST_MINOR 10
#define RELEASE_CANDIDATE 0xc

/* clang-format off */
#define LAYOUT_SINCE_3_12 \
	.frame_size = 71, .frame_previous = 8, .frame_code = 0, .frame_instruction = 56, \
	.frame_owner = 70, \
	.code_first_line = 68, .code_version = 92, .code_file = 112, .code_name = 128, \
	.code_lines = 136, \
	.ascii_text = 40, .other_text = 56

/* From OLDEST_MINOR on. A test derives each number from that version's headers. */
static const struct python_layout layouts[] = {
	{
		PYTHON_PAIRED_CHAINS,
		.thread_id = 176, .thread_frame = 24, .thread_c_frame = 48, .c_frame_previous = 8,
		.frame_size = 100, .frame_previous = 24, .frame_code = 32, .frame_instruction = 96,
		.code_size = 128, .code_first_line = 40, .code_file = 104, .code_name = 112,
		.code_lines = 120,
		.ascii_text = 48, .other_text = 72,
	}, {
		PYTHON_C_FRAMES,
		.thread_id = 152, .thread_c_frame = 56, .c_frame_current = 8, .c_frame_previous = 16,
		.frame_size = 70, .frame_previous = 48, .frame_code = 32, .frame_instruction = 56,
		.frame_owner = 69,
		.code_size = 184, .code_first_line = 72, .code_file = 112, .code_name = 128,
		.code_lines = 136, .code_first_traceable = 168,
		.ascii_text = 48, .other_text = 72,
	}, {
		PYTHON_C_FRAMES,
		.thread_id = 136, .thread_c_frame = 56, .c_frame_current = 0, .c_frame_previous = 8,
		.code_size = 192, .code_first_traceable = 176,
		LAYOUT_SINCE_3_12,
	}, {
		PYTHON_ENTRY_FRAMES,
		.thread_id = 152, .thread_frame = 72,
		.code_size = 200, .code_first_traceable = 184,
		LAYOUT_SINCE_3_12,
	},
};
/* clang-format on */

/* Builds whose objects are laid out otherwise, each with a function that only it has. */
static const struct {
	const char *symbol;
	const char *title;
} other_builds[] = {
	{ "_Py_DecRefShared", "a free-threaded build of " },
	{ "_Py_NegativeRefcount", "a debug build of " },
	{ "PyModule_Create2TraceRefs", "a debug build of " },
};

static bool defines(Elf *elf, const char *name)
{
	return runtime_find_symbol(elf, name, &(GElf_Sym){});
}

/* As PY_VERSION_HEX, or 0 before 3.10. Py_Version came with 3.11, and PyIter_Send with 3.10. */
static uint32_t read_version(Elf *elf, const struct load_image *image)
{
	GElf_Sym symbol;

	if (runtime_find_symbol(elf, "Py_Version", &symbol))
		return cursor_peek(load_image_at(image, symbol.st_value), 0, sizeof(uint32_t));
	return defines(elf, "PyIter_Send") ? 0x030a00f0 : 0;
}

/* "" for an ordinary release. */
static const char *describe_build(Elf *elf, uint32_t version)
{
	for (size_t i = 0; i < ARRAY_SIZE(other_builds); i++) {
		if (defines(elf, other_builds[i].symbol))
			return other_builds[i].title;
	}
	return (version >> 4 & 0xf) < RELEASE_CANDIDATE ? "a pre-release of " : "";
}

static void locate_loop(Elf *elf, const struct load_image *image, struct runtime *runtime)
{
	GElf_Sym symbol;

	if (!runtime_find_symbol(elf, "_PyEval_EvalFrameDefault", &symbol))
		return;

	const struct load_segment *segment = load_image_segment(image, symbol.st_value);

	if (segment) {
		runtime->loop_offset = symbol.st_value - segment->range.start + segment->offset;
		runtime->loop_size = symbol.st_size;
	}
}

static bool inspect(Elf *elf, struct runtime_finding *finding)
{
	if (!defines(elf, "PyEval_EvalCode"))
		return false;

	CLEANUP(load_image_deinit) struct load_image image;

	load_image_init(&image, elf);

	uint32_t version = read_version(elf, &image);
	uint32_t major = version >> 24, minor = version >> 16 & 0xff;

	if (!version) {
		snprintf(finding->title, sizeof(finding->title), "a Python older than 3.10");
		return true;
	}

	const char *build = describe_build(elf, version);

	snprintf(finding->title, sizeof(finding->title), "%sPython %u.%u", build, major, minor);
	finding->supported = !*build && major == 3 && minor - OLDEST_MINOR < ARRAY_SIZE(layouts);
	if (finding->supported) {
		memcpy(finding->runtime.layout, &layouts[minor - OLDEST_MINOR], sizeof(*layouts));
		locate_loop(elf, &image, &finding->runtime);
	}
	return true;
}

/* 3.10: pairs of a length in bytes of bytecode, and a change of line. */
static uint32_t find_line_in_pairs(uint32_t line, struct cursor lines, uint32_t instruction)
{
	const uint8_t no_line = 0x80;

	for (uint32_t end = 0;;) {
		end += cursor_read(&lines, 1);

		uint8_t change = cursor_read(&lines, 1);

		if (lines.failed)
			return 0;
		if (change != no_line)
			line += (int8_t)change;
		if (instruction < end / sizeof(uint16_t))
			return change == no_line ? 0 : line;
	}
}

/* Six bits to a byte, lowest first, and the lowest of all is the sign. */
static uint32_t read_line_change(struct cursor *lines)
{
	uint32_t value = 0, byte = 0x40;

	for (int shift = 0; byte & 0x40 && shift < 32; shift += 6) {
		byte = cursor_read(lines, 1);
		value |= (byte & 0x3f) << shift;
	}
	return value & 1 ? -(value >> 1) : value >> 1;
}

/* Since 3.11: entries whose first byte alone has its top bit set, and holds a form and a length. */
static uint32_t find_line_in_locations(uint32_t line, struct cursor lines, uint32_t instruction)
{
	enum {
		SAME_LINE = 10,
		NO_COLUMNS = 13,
		NO_LINE = 15
	};

	for (uint32_t end = 0; lines.left;) {
		uint8_t first = cursor_read(&lines, 1), form = first >> 3 & 0xf;

		if (!(first & 0x80))
			continue;
		if (form >= SAME_LINE && form < NO_LINE)
			line += form < NO_COLUMNS ? (uint32_t)form - SAME_LINE :
						    read_line_change(&lines);
		end += (first & 7) + 1;
		if (instruction < end)
			return form == NO_LINE || lines.failed ? 0 : line;
	}
	return 0;
}

static uint32_t find_line(const struct code_text *code, struct cursor lines, uint32_t instruction)
{
	return code->lines_format == PYTHON_PAIRED_CHAINS ?
		       find_line_in_pairs(code->first_line, lines, instruction) :
		       find_line_in_locations(code->first_line, lines, instruction);
}

const struct runtime_support python_support = {
	.program_name_part = "python",
	.libraries = "../{lib,lib64,lib/*-linux-*}/lib@.so.1.0",
	.supported = "ordinary builds of CPython 3.10 to 3.13",
	.inspect = inspect,
	.find_line = find_line,
};
