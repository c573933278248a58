/*
 * Each release inserts words in the middle of the table, so a part of it is found by its shape,
 * not by its place. A part is the size of a struct, and then the offsets of some of its fields.
 */
#include "runtime/python_debug_offsets.h"

#include "base/memory.h"
#include "runtime/runtime.h"

#define COOKIE "xdebugpy"
#define WORD sizeof(uint64_t)
#define TABLE_WORDS 192
#define LONGEST_PART_WORDS 32
/* From a str's head to the text of one that is not ASCII: its UTF-8 and the length of that. */
#define COMPACT_STRING_EXTRA (2 * WORD)

enum {
	TABLE_VERSION = 1,
	TABLE_FREE_THREADED,
	TABLE_INTERPRETERS = 5,
	TABLE_INTERPRETER_SIZE,
	TABLE_INTERPRETER_NEXT = 8,
	TABLE_INTERPRETER_THREADS,
};

struct thread_part {
	uint64_t size, previous, next, interpreter, frame;
};

/* Further on in the same part. */
struct thread_id_part {
	uint64_t id, native_id, data_stack, status;
};

struct frame_part {
	uint64_t size, previous, code, instruction, locals, owner;
	/* Since 3.14. */
	uint64_t stack_pointer, bytecode_copy;
};

struct code_part {
	uint64_t size, file, name, qualified_name, lines, first_line, argument_count, local_names,
		local_kinds, bytecode;
	/* Since 3.14. */
	uint64_t bytecode_copies;
};

struct object_part {
	uint64_t size, type;
};

struct string_part {
	uint64_t size, state, length, ascii_text;
};

static bool is_thread(const struct thread_part *part)
{
	return part->next == PYTHON_THREAD_NEXT && part->interpreter == PYTHON_THREAD_INTERPRETER &&
	       part->frame > part->interpreter && part->frame < MIN(part->size, UINT16_MAX);
}

static bool is_thread_id(const struct thread_id_part *part)
{
	return part->native_id == part->id + WORD && part->data_stack > part->native_id &&
	       part->status < part->id && part->id < UINT16_MAX;
}

static bool is_frame(const struct frame_part *part)
{
	return part->size == part->locals + WORD && part->locals <= UINT8_MAX &&
	       part->previous != part->code &&
	       MAX(part->previous, part->code) < part->instruction &&
	       part->instruction < part->owner && part->owner < part->locals;
}

static bool is_code(const struct code_part *part)
{
	return part->size == part->bytecode + WORD && part->bytecode <= UINT8_MAX &&
	       part->name == part->file + WORD && part->qualified_name == part->name + WORD &&
	       part->first_line < part->file && part->qualified_name < part->lines &&
	       part->lines < part->bytecode;
}

static bool is_object(const struct object_part *part)
{
	return part->type == part->size + PYTHON_OBJECT_TYPE && part->size <= 8 * WORD;
}

static bool is_string(const struct string_part *part)
{
	return part->state == part->length + PYTHON_STRING_STATE &&
	       part->ascii_text == part->state + WORD &&
	       part->size == part->ascii_text + COMPACT_STRING_EXTRA + WORD;
}

/* The first part from the word @next on that passes @test, or NULL. Moves @next past its start. */
#define FIND_PART(test, next, end)                              \
	({                                                      \
		while (next < end && !test((const void *)next)) \
			next++;                                 \
		next < end ? (const void *)next++ : NULL;       \
	})

static struct cursor bytes_of(Elf *elf, const struct load_image *image, const char *name)
{
	GElf_Sym symbol;

	if (!runtime_find_symbol(elf, name, &symbol))
		return CURSOR_FAILED;

	struct cursor bytes = load_image_at(image, symbol.st_value);

	bytes.left = MIN(bytes.left, symbol.st_size);
	return bytes;
}

static bool read_table(const uint64_t *table, uint32_t version, struct python_layout *layout)
{
	const uint64_t *next = table + TABLE_INTERPRETER_THREADS, *end = table + TABLE_WORDS;
	const struct thread_part *thread = FIND_PART(is_thread, next, end);
	const struct thread_id_part *thread_id = FIND_PART(is_thread_id, next, end);
	const struct frame_part *frame = FIND_PART(is_frame, next, end);
	const struct code_part *code = FIND_PART(is_code, next, end);
	const struct object_part *object = FIND_PART(is_object, next, end);
	const struct string_part *string = FIND_PART(is_string, next, end);

	if (!string || string->length != object->size || thread_id->id >= thread->size ||
	    MAX(table[TABLE_INTERPRETER_NEXT], table[TABLE_INTERPRETER_THREADS]) >=
		    table[TABLE_INTERPRETER_SIZE])
		return false;
	*layout = (struct python_layout){
		PYTHON_ENTRY_FRAMES,
		.own_state_is_innermost = true,
		.frame_size = frame->owner + 1,
		.frame_previous = frame->previous,
		.frame_code = frame->code,
		.frame_instruction = frame->instruction,
		.frame_owner = frame->owner,
		.code_size = code->bytecode,
		.code_first_line = code->first_line,
		.code_name = code->qualified_name,
		.code_file = code->file,
		.code_lines = code->lines,
		.object_header = object->size,
		.ascii_text = string->ascii_text,
		.other_text = string->ascii_text + COMPACT_STRING_EXTRA,
		.thread_id = thread_id->id,
		.thread_frame = thread->frame,
		.interpreter_next = table[TABLE_INTERPRETER_NEXT],
		.interpreter_threads = table[TABLE_INTERPRETER_THREADS],
		.interpreters = table[TABLE_INTERPRETERS],
	};
	if (!table[TABLE_FREE_THREADED] || version < 0x030e0000)
		return true;
	layout->frame_bytecode_copy = frame->bytecode_copy;
	layout->code_bytecode_copies = code->bytecode_copies;
	return frame->bytecode_copy && frame->bytecode_copy < frame->owner &&
	       code->bytecode_copies && code->bytecode_copies < code->bytecode;
}

static bool type_has_sizes(struct cursor type, const struct python_layout *layout, uint64_t size,
			   uint64_t item_size)
{
	type = cursor_at(type, layout->object_header + PYTHON_TYPE_SIZES);
	return cursor_peek(type, 0, WORD) == size && cursor_peek(type, WORD, WORD) == item_size;
}

/* The table leaves out a str's bits of state. _PyRuntime holds strings that show them. */
static bool learn_string_bits(struct cursor runtime, struct python_layout *layout)
{
	static const char known[] = "<module>";
	const uint8_t *text = memmem(runtime.next, runtime.left, known, sizeof(known));

	if (!text)
		return false;

	struct cursor head = cursor_at(runtime, text - runtime.next - layout->ascii_text +
							layout->object_header);
	uint32_t state = cursor_peek(head, PYTHON_STRING_STATE, sizeof(state));

	if (!state || cursor_peek(head, PYTHON_OBJECT_LENGTH, WORD) != strlen(known))
		return false;
	layout->string_width_bit = __builtin_ctz(state);
	state >>= layout->string_width_bit;
	return (state & PYTHON_STRING_WIDTH) == 1 && state & PYTHON_STRING_COMPACT &&
	       state & PYTHON_STRING_ASCII;
}

bool python_read_debug_offsets(Elf *elf, const struct load_image *image, uint32_t version,
			       struct python_layout *layout)
{
	struct cursor runtime = bytes_of(elf, image, "_PyRuntime");
	uint64_t table[TABLE_WORDS + LONGEST_PART_WORDS] = {};

	for (size_t i = 0; i < TABLE_WORDS; i++)
		table[i] = cursor_peek(runtime, i * WORD, WORD);
	return !memcmp(table, COOKIE, WORD) && table[TABLE_VERSION] == version &&
	       read_table(table, version, layout) && learn_string_bits(runtime, layout) &&
	       type_has_sizes(bytes_of(elf, image, "PyCode_Type"), layout, layout->code_size,
			      sizeof(uint16_t)) &&
	       type_has_sizes(bytes_of(elf, image, "PyBytes_Type"), layout,
			      layout->object_header + PYTHON_BYTES_TEXT + 1, 1);
}
