/* CPython: which build a file is, where that keeps things, and its line tables. */
#include "base/memory.h"
#include "runtime/python_debug_offsets.h"
#include "runtime/runtime.h"
#include "runtime/thread_local.h"

#define OLDEST_MINOR 10
#define FIRST_MINOR_WITH_TAIL_CALLS 14
#define FIRST_MINOR_WITHOUT_KEY 15
#define NEWEST_TESTED_MINOR 15
#define RELEASE_CANDIDATE 0xc
/* A loop that holds its handlers has some 50 KB. */
#define LARGEST_TAIL_CALLING_LOOP 4096
/* In struct _py_func_state, and how many more bytes may lie before the next that is not 0. */
#define VERSION_CACHE_BYTES (4096 * 16)
#define VERSION_CACHE_SLACK 128

/* clang-format off */
/* From OLDEST_MINOR on, those that have no table of their own. A test has each from its headers. */
static const struct python_layout layouts[] = {
	{
		PYTHON_PAIRED_CHAINS,
		.interpreters = 32, .interpreter_threads = 8,
		.thread_id = 176, .thread_frame = 24, .thread_c_frame = 48, .c_frame_previous = 8,
		.frame_size = 100, .frame_previous = 24, .frame_code = 32, .frame_instruction = 96,
		.code_size = 128, .code_first_line = 40, .code_file = 104, .code_name = 112,
		.code_lines = 120,
		.object_header = 16, .string_width_bit = 2, .ascii_text = 48, .other_text = 72,
	}, {
		PYTHON_C_FRAMES,
		.interpreters = 40, .interpreter_threads = 16,
		.thread_id = 152, .thread_c_frame = 56, .c_frame_current = 8, .c_frame_previous = 16,
		.frame_size = 70, .frame_previous = 48, .frame_code = 32, .frame_instruction = 56,
		.frame_owner = 69,
		.code_size = 184, .code_first_line = 72, .code_file = 112, .code_name = 128,
		.code_lines = 136, .code_first_traceable = 168, .function_version = 128,
		.object_header = 16, .string_width_bit = 2, .ascii_text = 48, .other_text = 72,
	}, {
		PYTHON_C_FRAMES, .own_state_is_innermost = true,
		.interpreters = 40, .interpreter_threads = 72,
		.thread_id = 136, .thread_c_frame = 56, .c_frame_current = 0, .c_frame_previous = 8,
		.frame_size = 71, .frame_previous = 8, .frame_code = 0, .frame_instruction = 56,
		.frame_owner = 70,
		.code_size = 192, .code_first_line = 68, .code_version = 92, .code_file = 112,
		.code_name = 128, .code_lines = 136, .code_first_traceable = 176,
		.object_header = 16, .string_width_bit = 2, .ascii_text = 40, .other_text = 56,
	},
};
/* clang-format on */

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

static uint32_t minor_of(uint32_t version)
{
	return version >> 16 & 0xff;
}

static bool is_pre_release(uint32_t version)
{
	return (version >> 4 & 0xf) < RELEASE_CANDIDATE;
}

static bool is_debug_build(Elf *elf)
{
	return defines(elf, "_Py_NegativeRefcount") || defines(elf, "PyModule_Create2TraceRefs");
}

/* "" for an ordinary release. */
static const char *describe_build(Elf *elf, uint32_t version)
{
	if (is_debug_build(elf))
		return "a debug build of ";
	if (is_pre_release(version))
		return "a pre-release of ";
	return defines(elf, "_Py_DecRefShared") ? "a free-threaded build of " : "";
}

/*
 * Two fields that CPython's table leaves out. A release that is not tested goes without: its code
 * is told apart by its texts, and a frame shows while it is still being set up.
 */
static void add_unlisted_fields(struct python_layout *layout)
{
	layout->code_version = layout->code_first_line + PYTHON_VERSION_DISTANCE;
	layout->code_first_traceable =
		(layout->code_bytecode_copies ?: layout->code_size) - 2 * sizeof(uint64_t);
}

/*
 * Since 3.13 the counter is in _PyRuntime, where only its shape tells it: it starts at 1 or 2,
 * before an empty cache of a size that nothing else there has. Returns its offset, or 0.
 */
static uint64_t find_version_counter(struct cursor runtime, uint64_t size)
{
	uint64_t found = 0, last = 0, last_value = 0;

	for (uint64_t offset = 0; offset < size && !runtime.failed; offset += sizeof(uint32_t)) {
		uint64_t value = cursor_read(&runtime, sizeof(uint32_t));

		if (!value)
			continue;
		if ((last_value == 1 || last_value == 2) &&
		    offset - last - VERSION_CACHE_BYTES < VERSION_CACHE_SLACK) {
			if (found)
				return 0;
			found = last;
		}
		last = offset;
		last_value = value;
	}
	return found;
}

/* The address of the counter that gives code its version, or 0. A stripped 3.12 does not tell. */
static uint64_t locate_version_counter(Elf *elf, const struct load_image *image,
				       const struct python_layout *layout, const GElf_Sym *runtime)
{
	GElf_Sym symbol;

	if (!layout->code_version)
		return 0;
	if (layout->linkage == PYTHON_C_FRAMES)
		return runtime_find_local_symbol(elf, "_Py_next_func_version", &symbol) ?
			       symbol.st_value :
			       0;

	uint64_t offset =
		find_version_counter(load_image_at(image, runtime->st_value), runtime->st_size);

	return offset ? runtime->st_value + offset : 0;
}

static bool find_layout(Elf *elf, const struct load_image *image, uint32_t version,
			struct python_layout *layout)
{
	uint32_t minor = minor_of(version);
	GElf_Sym runtime;

	if (version >> 24 != 3 || is_debug_build(elf) ||
	    !runtime_find_symbol(elf, "_PyRuntime", &runtime))
		return false;
	if (minor - OLDEST_MINOR < ARRAY_SIZE(layouts)) {
		if (is_pre_release(version))
			return false;
		*layout = layouts[minor - OLDEST_MINOR];
	} else if (!python_read_debug_offsets(elf, image, version, layout)) {
		return false;
	} else if (minor <= NEWEST_TESTED_MINOR && !is_pre_release(version)) {
		add_unlisted_fields(layout);
	}

	uint64_t bias = runtime_load_bias(elf, &(struct runtime_process){});
	uint64_t counter = locate_version_counter(elf, image, layout, &runtime);

	layout->interpreters += runtime.st_value + bias;
	layout->next_version = counter ? counter + bias : 0;
	/* Unlike _Py_tss_tstate, it stays set while the thread has let go of the GIL. */
	return minor < FIRST_MINOR_WITHOUT_KEY ||
	       thread_local_find(elf, "_Py_tss_gilstate", &layout->own_state) ||
	       thread_local_find_by_use(elf, "PyGILState_GetThisThreadState", &layout->own_state);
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
	struct python_layout layout;

	if (!version) {
		snprintf(finding->title, sizeof(finding->title), "a Python older than 3.10");
		return true;
	}
	snprintf(finding->title, sizeof(finding->title), "%sPython %u.%u",
		 describe_build(elf, version), version >> 24, minor_of(version));
	finding->supported = find_layout(elf, &image, version, &layout);
	if (!finding->supported)
		return true;
	locate_loop(elf, &image, &finding->runtime);
	layout.has_tail_calls = minor_of(version) >= FIRST_MINOR_WITH_TAIL_CALLS &&
				finding->runtime.loop_size <= LARGEST_TAIL_CALLING_LOOP;
	memcpy(finding->runtime.layout, &layout, sizeof(layout));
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
	.supported = "CPython 3.10 to 3.15, but for its debug builds",
	.inspect = inspect,
	.find_line = find_line,
};
