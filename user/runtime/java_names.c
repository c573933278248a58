#include "runtime/java_names.h"

#include "base/containers.h"
#include "bpf/runtime/java_layout.h"
#include "runtime/code_text.h"

/* In a line table. Any other byte but 0, which ends it, packs two small changes. */
#define LARGE_CHANGES 0xff
#define LINE_CHANGE_BITS 3

static uint32_t read_signed(struct cursor *table, uint32_t skipped)
{
	uint32_t number = 0, byte = JAVA_NUMBER_GOES_ON;

	for (int i = 0; i < JAVA_NUMBER_BYTES && byte >= JAVA_NUMBER_GOES_ON; i++) {
		byte = cursor_read(table, 1);
		number += (byte - skipped) << i * JAVA_NUMBER_SHIFT;
	}
	return number >> 1 ^ -(number & 1);
}

/* The entries are changes of bytecode index and of line, in any order. */
static void find_lines(const struct announced_code *code, uint32_t position,
		       struct code_function *function)
{
	uint32_t skipped = code->text.lines_format == JAVA_CODE_METHOD_SKIPPING_ZERO;
	uint32_t wanted = position == CODE_POSITION_START ? 0 : position - 1;
	uint32_t index = 0, line = 0, best_index = 0, best_line = 0, first_line = 0;
	struct cursor table = code->lines;

	for (uint8_t byte; (byte = cursor_read(&table, 1));) {
		index += byte == LARGE_CHANGES ? read_signed(&table, skipped) :
						 (uint32_t)byte >> LINE_CHANGE_BITS;
		line += byte == LARGE_CHANGES ? read_signed(&table, skipped) :
						byte % (1U << LINE_CHANGE_BITS);
		first_line = first_line ?: line;
		if (index <= wanted && index >= best_index &&
		    !(best_line && best_index == wanted)) {
			best_index = index;
			best_line = line;
		}
	}
	function->start_line = first_line;
	function->line = table.failed || position == CODE_POSITION_UNKNOWN ? 0 : best_line;
}

static void append(char **text, const char *more, size_t size)
{
	if (size)
		memcpy(arraddnptr(*text, size), more, size);
}

/* Appends the type at the start of a descriptor, without its package. Returns what follows it. */
static const char *append_type(char **text, const char *descriptor)
{
	static const char *const primitives[] = { "Bbyte", "Cchar", "Ddouble", "Ffloat",
						  "Iint",  "Jlong", "Sshort",  "Zboolean" };
	size_t dimensions = strspn(descriptor, "[");
	const char *type = descriptor + dimensions, *end = type;

	for (size_t i = 0; i < ARRAY_SIZE(primitives); i++) {
		if (*type == *primitives[i])
			append(text, primitives[i] + 1, strlen(primitives[i] + 1));
	}
	if (*type == 'L') {
		end = strchrnul(type, ';');

		const char *before = memrchr(type, '/', end - type) ?: type;

		append(text, before + 1, end - before - 1);
	}
	while (dimensions--)
		append(text, "[]", 2);
	return *end ? end + 1 : end;
}

/* Such as "java.util.List.add(int, Object)". */
static char *write_signature(const char *name, const char *descriptor)
{
	AUTO_ARRFREE char *parameters = NULL;

	if (!descriptor || *descriptor++ != '(')
		return NULL;
	while (*descriptor && *descriptor != ')') {
		if (parameters)
			append(&parameters, ", ", 2);
		descriptor = append_type(&parameters, descriptor);
	}
	arrput(parameters, '\0');
	return xasprintf("%s(%s)", name, parameters);
}

/* The JVM gives a hidden class, such as a lambda's, an address that differs from run to run. */
static void drop_address(char *class_name)
{
	char *mark = strrchr(class_name, '+');

	if (mark && !strncmp(mark, "+0x", strlen("+0x")))
		*mark = '\0';
}

static struct code_function describe_method(const struct announced_code *code, uint32_t position)
{
	size_t class_size = code->text.first_line >> 16,
	       method_size = (uint16_t)code->text.first_line;
	struct code_function function = {};

	if (!class_size || !method_size || class_size + method_size > code->name.left)
		return function;

	AUTO_FREE char *class_name =
		code_text_to_utf8((struct cursor){ code->name.next, class_size }, 0);
	AUTO_FREE char *method =
		code_text_to_utf8((struct cursor){ code->name.next + class_size, method_size }, 0);
	AUTO_FREE char *descriptor =
		code_text_to_utf8(cursor_at(code->name, class_size + method_size), 0);
	AUTO_FREE char *file = code_text_to_utf8(code->file, 0);

	if (file)
		function.file = xasprintf("%.*s%s", (int)(basename(class_name) - class_name),
					  class_name, file);
	drop_address(class_name);
	for (char *slash = class_name; (slash = strchr(slash, '/'));)
		*slash = '.';
	function.name = xasprintf("%s.%s", class_name, method);
	function.signature = write_signature(function.name, descriptor);
	find_lines(code, position, &function);
	return function;
}

static char *name_stub(struct cursor name)
{
	name.left = name.left ? strnlen((const char *)name.next, name.left) : 0;
	return code_text_to_utf8(name, 0) ?: xstrdup("[stub]");
}

void java_describe(const struct announced_code *code, uint32_t position,
		   struct code_function **chain)
{
	struct code_function function = {};

	if (code->text.lines_format == JAVA_CODE_STUB)
		function.name = name_stub(code->name);
	else if (code->text.lines_format == JAVA_CODE_FROZEN)
		function.name = xstrdup("[frozen frames]");
	else
		function = describe_method(code, position);
	arrput(*chain, function);
}
