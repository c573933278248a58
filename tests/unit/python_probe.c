/*
 * python_probe FILE: prints what is found in an ELF file.
 * python_probe FILE lines: reads "FIRST_LINE COUNT HEX_TABLE" and prints each instruction's line.
 */
#include <fcntl.h>

#include "binary/elf_file.h"
#include "bpf/runtime/python_layout.h"
#include "runtime/runtime.h"

#define SHOW_FIELD(name) printf(#name " %d\n", layout->name)
#define SHOW_CONSTANT(name) printf(#name " %d\n", name)

static void show_layout(const struct python_layout *layout)
{
	SHOW_FIELD(thread_id), SHOW_FIELD(thread_frame), SHOW_FIELD(thread_c_frame);
	SHOW_FIELD(c_frame_current), SHOW_FIELD(c_frame_previous);
	SHOW_FIELD(frame_size), SHOW_FIELD(frame_previous), SHOW_FIELD(frame_code);
	SHOW_FIELD(frame_instruction), SHOW_FIELD(frame_owner);
	SHOW_FIELD(code_size), SHOW_FIELD(code_first_line), SHOW_FIELD(code_name);
	SHOW_FIELD(code_file), SHOW_FIELD(code_lines), SHOW_FIELD(code_first_traceable);
	SHOW_FIELD(code_version), SHOW_FIELD(ascii_text), SHOW_FIELD(other_text);
	SHOW_FIELD(frame_bytecode_copy), SHOW_FIELD(code_bytecode_copies);
	SHOW_FIELD(object_header), SHOW_FIELD(string_width_bit), SHOW_FIELD(has_tail_calls);
	SHOW_FIELD(interpreter_next), SHOW_FIELD(interpreter_threads), SHOW_FIELD(function_version);
	SHOW_CONSTANT(PYTHON_OBJECT_TYPE), SHOW_CONSTANT(PYTHON_OBJECT_LENGTH);
	SHOW_CONSTANT(PYTHON_TYPE_SIZES), SHOW_CONSTANT(PYTHON_BYTES_TEXT);
	SHOW_CONSTANT(PYTHON_THREAD_NEXT), SHOW_CONSTANT(PYTHON_THREAD_INTERPRETER);
	SHOW_CONSTANT(PYTHON_STRING_STATE), SHOW_CONSTANT(PYTHON_FRAME_FUNCTION);
	SHOW_CONSTANT(PYTHON_VERSION_DISTANCE), SHOW_CONSTANT(PYTHON_STRING_HASH);
	SHOW_CONSTANT(PYTHON_STRING_WIDTH), SHOW_CONSTANT(PYTHON_STRING_COMPACT);
	SHOW_CONSTANT(PYTHON_STRING_ASCII), SHOW_CONSTANT(PYTHON_OWNED_BY_GENERATOR);
	SHOW_CONSTANT(PYTHON_OWNED_BY_C_STACK);
}

static void show_lines(const struct python_layout *layout)
{
	AUTO_FREE char *text = NULL;
	size_t capacity;

	while (getline(&text, &capacity, stdin) > 0) {
		char *rest;
		struct code_text code = { .first_line = strtoul(text, &rest, 10),
					  .lines_format = layout->linkage };
		uint32_t count = strtoul(rest, &rest, 10);
		size_t size = strspn(++rest, HEX_DIGITS) / 2;
		AUTO_FREE uint8_t *table = xmalloc(size);

		for (size_t i = 0; i < size; i++)
			table[i] = strtoul((char[]){ rest[2 * i], rest[2 * i + 1], 0 }, NULL, 16);
		for (uint32_t i = 0; i < count; i++)
			printf("%u ",
			       python_support.find_line(&code, (struct cursor){ table, size }, i));
		putchar('\n');
	}
}

int main(int count, char **arguments)
{
	AUTO_CLOSE int fd = open(arguments[1], O_RDONLY);
	AUTO_ELF_FILE struct elf_file *file = elf_file_open(fd);
	struct runtime_finding finding;

	if (!file || !runtime_inspect(file->elf, &finding))
		return 0;
	if (count > 2) {
		show_lines((const void *)finding.runtime.layout);
		return 0;
	}
	puts(finding.title);
	if (!finding.supported)
		return 0;

	const struct python_layout *layout = (const void *)finding.runtime.layout;
	uint64_t bias = runtime_load_bias(file->elf, &(struct runtime_process){});
	GElf_Sym runtime;

	runtime_find_symbol(file->elf, "_PyRuntime", &runtime);
	printf("interpreters %d\n", (int)(layout->interpreters - bias - runtime.st_value));
	if (layout->next_version && layout->linkage == PYTHON_ENTRY_FRAMES)
		printf("next_version %d\n", (int)(layout->next_version - bias - runtime.st_value));
	show_layout(layout);
	return 0;
}
