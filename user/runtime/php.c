/* PHP: which build a file is, where that keeps things, and the names of its functions. */
#include "base/containers.h"
#include "bpf/runtime/php_layout.h"
#include "runtime/code_text.h"
#include "runtime/function_code.h"

#define MAJOR 8
#define OLDEST_MINOR 2
/* A loop this large holds the instructions' handlers, as GCC builds it. */
#define HYBRID_LOOP_BYTES 8192

/* From OLDEST_MINOR on. @current_frame is an offset in executor_globals here. */
static const struct php_layout layouts[] = {
	{ 488, .function_instruction_count = 80, 88, 152, 160 },
	{ 488, .function_instruction_count = 76, 80, 144, 152 },
	{ 488, .function_instruction_count = 96, 104, 168, 176 },
	{ 512, .function_instruction_count = 96, 104, 168, 176 },
};

/* No symbol holds it, but every build can send it as a header. NULL if there is none. */
static const char *find_version(Elf *elf)
{
	static const char header[] = "X-Powered-By: PHP/";
	Elf_Data *data = elf_getdata(load_image_section(elf, ".rodata", &(GElf_Shdr){}), NULL);
	const uint8_t *bytes = data ? data->d_buf : NULL;
	const uint8_t *found = bytes ? memmem(bytes, data->d_size, header, strlen(header)) : NULL;

	return found ? cursor_string((struct cursor){ bytes, data->d_size },
				     found - bytes + strlen(header)) :
		       NULL;
}

/* 0 if it makes no call. */
static uint64_t find_return_address(Elf *elf, const GElf_Sym *function)
{
	CLEANUP(load_image_deinit) struct load_image image;

	load_image_init(&image, elf);

	AUTO_ARRFREE struct function_operation *code = function_code_read(
		&image, (struct address_range){ function->st_value,
						function->st_value + function->st_size });

	array_for_each(instruction, code) {
		if (instruction->operation.kind == DATA_CALL)
			return instruction->next;
	}
	return 0;
}

static void describe_layout(Elf *elf, struct php_layout layout, const GElf_Sym *globals,
			    const GElf_Sym *loop, struct runtime *runtime)
{
	uint64_t bias = runtime_load_bias(elf, &(struct runtime_process){});
	uint64_t inside = loop->st_size >= HYBRID_LOOP_BYTES ? find_return_address(elf, loop) : 0;

	layout.current_frame += bias + globals->st_value;
	layout.inside_loop = inside ? bias + inside : 0;
	memcpy(runtime->layout, &layout, sizeof(layout));
	runtime->loop_offset = bias + loop->st_value;
	runtime->loop_size = loop->st_size;
}

static bool inspect(Elf *elf, struct runtime_finding *finding)
{
	GElf_Sym loop, globals;

	if (!runtime_find_symbol(elf, "execute_ex", &loop) ||
	    !runtime_find_symbol(elf, "zend_execute_ex", &(GElf_Sym){}))
		return false;

	char *rest;
	uint32_t major = strtoul(find_version(elf) ?: "", &rest, 10);
	uint32_t minor = *rest == '.' ? strtoul(rest + 1, NULL, 10) : 0;
	bool is_threaded = !runtime_find_symbol(elf, "executor_globals", &globals);

	if (major)
		snprintf(finding->title, sizeof(finding->title), "%sPHP %u.%u",
			 is_threaded ? "a thread-safe build of " : "", major, minor);
	else
		snprintf(finding->title, sizeof(finding->title), "a PHP of unknown version");
	finding->supported =
		!is_threaded && major == MAJOR && minor - OLDEST_MINOR < ARRAY_SIZE(layouts);
	if (finding->supported)
		describe_layout(elf, layouts[minor - OLDEST_MINOR], &globals, &loop,
				&finding->runtime);
	return true;
}

static char *qualified_name(const struct announced_code *code)
{
	struct cursor class = code->lines;

	/* An anonymous class's name goes on after a NUL, with its place in the source. */
	class.left = class.left ? strnlen((const char *)class.next, class.left) : 0;

	AUTO_FREE char *class_name = code_text_to_utf8(class, 0);
	AUTO_FREE char *name = code_text_to_utf8(code->name, 0);

	if (code->text.lines_format == PHP_MAIN)
		return xstrdup("{main}");
	if (code->text.lines_format != PHP_NAMED || !name)
		return NULL;
	return class_name ? xasprintf("%s::%s", class_name, name) : xstrdup(name);
}

static void describe(const struct announced_code *code, uint32_t position,
		     struct code_function **chain)
{
	struct code_function function = { qualified_name(code), code_text_to_utf8(code->file, 0),
					  .start_line = code->text.first_line };

	if (position != CODE_POSITION_UNKNOWN)
		function.line = code->text.first_line + position - 1;
	arrput(*chain, function);
}

const struct runtime_support php_support = {
	.program_name_part = "php",
	.supported = "PHP 8.2 to 8.5, unless built thread-safe (ZTS)",
	.inspect = inspect,
	.describe = describe,
};
