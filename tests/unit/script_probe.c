/* script_probe FILE: prints what is found in an ELF file that holds PHP or Ruby. */
#include <fcntl.h>

#include "binary/elf_file.h"
#include "bpf/runtime/php_layout.h"
#include "bpf/runtime/ruby_layout.h"
#include "runtime/runtime.h"

#define SHOW_FIELD(name) printf(#name " %llu\n", (unsigned long long)layout->name)

static void show_php(Elf *elf, struct php_layout *layout)
{
	GElf_Sym globals;

	runtime_find_symbol(elf, "executor_globals", &globals);
	layout->current_frame -=
		runtime_load_bias(elf, &(struct runtime_process){}) + globals.st_value;
	SHOW_FIELD(current_frame), SHOW_FIELD(function_instruction_count);
	SHOW_FIELD(function_instructions), SHOW_FIELD(function_file);
	SHOW_FIELD(function_first_line);
}

static void show_ruby(Elf *elf, const struct runtime *runtime)
{
	const struct ruby_layout *layout = (const void *)runtime->layout;
	uint64_t bias = runtime_load_bias(elf, &(struct runtime_process){});

	SHOW_FIELD(frame_size), SHOW_FIELD(body_lines), SHOW_FIELD(class_singleton_flag);
	SHOW_FIELD(ractor_running_thread), SHOW_FIELD(vm_heap);
	printf("id_names %llu\n", layout->id_names - bias);
	printf("loop_offset %lu\n", runtime->loop_offset - bias);
	printf("inner_loop_offset %lu\n", runtime->inner_loop_offset - bias);
}

int main(UNUSED int count, char **arguments)
{
	AUTO_CLOSE int fd = open(arguments[1], O_RDONLY);
	AUTO_ELF_FILE struct elf_file *file = elf_file_open(fd);
	struct runtime_finding finding;

	if (!file || !runtime_inspect(file->elf, &finding))
		return 0;
	puts(finding.title);
	if (finding.supported && finding.runtime.kind == RUNTIME_php)
		show_php(file->elf, (void *)finding.runtime.layout);
	if (finding.supported && finding.runtime.kind == RUNTIME_ruby)
		show_ruby(file->elf, &finding.runtime);
	return 0;
}
