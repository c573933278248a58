/*
 * Ruby: which build a file is, and where that keeps things. Distributions strip it, so its private
 * variables and functions are found through the instructions of those that it exports.
 */
#include <pthread.h>

#include "base/containers.h"
#include "binary/eh_frame.h"
#include "bpf/runtime/ruby_layout.h"
#include "runtime/function_code.h"
#include "runtime/ruby_names.h"
#include "runtime/thread_local.h"

/* No other function near it is as large as the one that holds the instructions' handlers. */
#define SMALLEST_INTERPRETER_BYTES 8192
#define MOST_CALLEES 64
/* In ruby_global_symbols, after a counter. */
#define SYMBOLS_ID_NAMES 16
/* The offsets below are for a pthread_mutex_t of this size, which is musl's on every processor. */
#define MUTEX_BYTES 40
#define MUTEXES_BEFORE_SHAPES 2

/* clang-format off */
static const struct {
	uint32_t major, minor, mutexes_before_running_thread;
	struct ruby_layout layout;
} versions[] = {
	{ 3, 1, 1, { .class_storage = RUBY_IN_TABLE, .class_singleton_flag = 0x1000,
		     .frame_size = 64, .body_lines = 120, .ractor_running_thread = 336 } },
	{ 3, 2, 1, { .class_storage = RUBY_IN_SHAPE, .class_singleton_flag = 0x1000,
		     .vm_shapes = 376,
		     .frame_size = 64, .body_lines = 112, .ractor_running_thread = 336 } },
	{ 3, 3, 2, { .class_storage = RUBY_IN_FIELDS, .class_singleton_flag = 0x1000,
		     .class_name = 152, .class_attached = 128,
		     .frame_size = 56, .body_lines = 112, .ractor_running_thread = 328 } },
	{ 3, 4, 2, { .class_storage = RUBY_IN_FIELDS, .class_singleton_flag = 0x2000,
		     .class_name = 152, .class_attached = 128,
		     .frame_size = 56, .body_lines = 112, .ractor_running_thread = 328 } },
	{ 4, 0, 2, { .class_storage = RUBY_IN_FIELDS, .class_singleton_flag = 0x2000,
		     .class_name = 152, .class_attached = 136,
		     .frame_size = 56, .body_lines = 112, .ractor_running_thread = 256 } },
};
/* clang-format on */

struct ruby_file {
	Elf *elf;
	struct load_image image;
	struct address_range *functions;
	uint64_t bias;
};

static void ruby_file_deinit(struct ruby_file *file)
{
	load_image_deinit(&file->image);
	arrfree(file->functions);
}

static uint64_t size_of(struct address_range range)
{
	return range.end - range.start;
}

/* Empty if there is none. */
static struct address_range find_export(Elf *elf, const char *name)
{
	GElf_Sym symbol;

	if (!runtime_find_symbol(elf, name, &symbol))
		return (struct address_range){};
	return (struct address_range){ symbol.st_value, symbol.st_value + symbol.st_size };
}

/* An stb_ds array of @function itself, and those that it calls or jumps to. */
static struct address_range *with_callees(const struct ruby_file *file,
					  struct address_range function)
{
	AUTO_ARRFREE struct function_operation *code = function_code_read(&file->image, function);
	struct address_range *found = NULL;

	arrput(found, function);
	array_for_each(instruction, code) {
		const struct data_operation *operation = &instruction->operation;
		const struct address_range *callee =
			operation->kind == DATA_CALL || operation->kind == DATA_JUMP ?
				address_ranges_find(file->functions, operation->offset) :
				NULL;

		if (callee && callee->start == (uint64_t)operation->offset &&
		    arrlen(found) < MOST_CALLEES)
			arrput(found, *callee);
	}
	return found;
}

/* rb_iseq_eval() leads to rb_vm_exec(), and that to vm_exec_core(). */
static bool locate_loop(const struct ruby_file *file, struct runtime *runtime)
{
	struct address_range exported = find_export(file->elf, "rb_vm_exec"), inner = {};
	AUTO_ARRFREE struct address_range *loops = with_callees(
		file, exported.end ? exported : find_export(file->elf, "rb_iseq_eval"));

	for (ptrdiff_t i = !exported.end; i < (exported.end ? 1 : arrlen(loops)); i++) {
		AUTO_ARRFREE struct address_range *callees = with_callees(file, loops[i]);

		array_for_each(callee, callees) {
			if (size_of(*callee) <= size_of(inner))
				continue;
			inner = *callee;
			runtime->loop_offset = file->bias + loops[i].start;
			runtime->loop_size = size_of(loops[i]);
		}
	}
	runtime->inner_loop_offset = file->bias + inner.start;
	runtime->inner_loop_size = size_of(inner);
	return size_of(inner) >= SMALLEST_INTERPRETER_BYTES;
}

/* The variable that @operation reads, or 0. */
static uint64_t variable_read_by(const struct data_operation *operation)
{
	bool is_read = operation->kind == DATA_LOAD || operation->kind == DATA_ACCESS;

	return is_read && operation->base == DATA_NO_REGISTER && !operation->adds_thread_pointer ?
		       operation->offset :
		       0;
}

/* The way from an ID to its name checks the counter, and then takes the array. */
static bool locate_id_names(const struct ruby_file *file, struct ruby_layout *layout)
{
	AUTO_ARRFREE struct address_range *functions =
		with_callees(file, find_export(file->elf, "rb_id2str"));

	array_for_each(function, functions) {
		AUTO_ARRFREE struct function_operation *code =
			function_code_read(&file->image, *function);
		uint64_t last = 0;

		array_for_each(instruction, code) {
			uint64_t variable = variable_read_by(&instruction->operation);

			if (last && variable == last + SYMBOLS_ID_NAMES) {
				layout->id_names = file->bias + variable;
				return true;
			}
			last = variable ?: last;
		}
	}
	return false;
}

/* rb_during_gc() goes from the VM to the heap, loads its flags, and shifts them. */
static void locate_collector_flag(const struct ruby_file *file, struct ruby_layout *layout)
{
	AUTO_ARRFREE struct function_operation *code =
		function_code_read(&file->image, find_export(file->elf, "rb_during_gc"));

	for (ptrdiff_t i = 2; i < arrlen(code); i++) {
		const struct data_operation *heap = &code[i - 2].operation;
		const struct data_operation *flags = &code[i - 1].operation;

		if (code[i].operation.kind == DATA_SHIFT && heap->kind == DATA_LOAD &&
		    flags->kind == DATA_LOAD && flags->base == heap->destination) {
			layout->vm_heap = heap->offset;
			layout->heap_flags = flags->offset + code[i].operation.offset / 8;
			layout->collecting_bit = code[i].operation.offset % 8;
			return;
		}
	}
}

/* On some processors, Ruby reads the variable only in a function of its own. */
static bool locate_context(const struct ruby_file *file, struct tls_variable *context)
{
	if (thread_local_find(file->elf, "ruby_current_ec", context))
		return true;

	AUTO_ARRFREE struct address_range *functions =
		with_callees(file, find_export(file->elf, "rb_profile_frames"));

	return thread_local_find_at(file->elf, functions[0].start, context) ||
	       (arrlen(functions) > 1 &&
		thread_local_find_at(file->elf, functions[1].start, context));
}

static struct ruby_layout layout_of_version(Elf *elf, size_t index)
{
	struct ruby_layout layout = versions[index].layout;
	size_t extra = runtime_needs_glibc(elf) ? sizeof(pthread_mutex_t) - MUTEX_BYTES : 0;

	layout.ractor_running_thread += versions[index].mutexes_before_running_thread * extra;
	layout.vm_shapes += MUTEXES_BEFORE_SHAPES * extra;
	return layout;
}

static bool describe_layout(struct ruby_file *file, struct ruby_layout layout,
			    struct runtime *runtime)
{
	const struct load_segment *code =
		load_image_segment(&file->image, find_export(file->elf, "rb_iseq_eval").start);

	file->functions = eh_frame_functions(file->elf);
	file->bias = runtime_load_bias(file->elf, &(struct runtime_process){});
	if (!code || !locate_loop(file, runtime) || !locate_id_names(file, &layout) ||
	    !locate_context(file, &layout.context))
		return false;
	locate_collector_flag(file, &layout);
	layout.code_start = file->bias + code->range.start;
	layout.code_size = size_of(code->range);
	memcpy(runtime->layout, &layout, sizeof(layout));
	return true;
}

static struct cursor read_constant(const struct ruby_file *file, const char *name)
{
	struct address_range range = find_export(file->elf, name);

	return range.end ? load_image_at(&file->image, range.start) : CURSOR_FAILED;
}

static bool inspect(Elf *elf, struct runtime_finding *finding)
{
	if (!find_export(elf, "rb_profile_frames").end)
		return false;

	CLEANUP(ruby_file_deinit) struct ruby_file file = { elf };

	load_image_init(&file.image, elf);

	struct cursor version = read_constant(&file, "ruby_api_version");
	uint32_t major = cursor_read(&version, 4), minor = cursor_read(&version, 4);
	bool is_release = (int32_t)cursor_peek(read_constant(&file, "ruby_patchlevel"), 0, 4) >= 0;
	const char *build = is_release ? "" : "a pre-release of ";

	for (size_t i = 0; is_release && i < ARRAY_SIZE(versions); i++) {
		if (versions[i].major != major || versions[i].minor != minor)
			continue;
		finding->supported =
			describe_layout(&file, layout_of_version(elf, i), &finding->runtime);
		build = finding->supported ? "" : "an unfamiliar build of ";
	}
	snprintf(finding->title, sizeof(finding->title), "%sRuby %u.%u", build, major, minor);
	return true;
}

const struct runtime_support ruby_support = {
	.program_name_part = "ruby",
	.libraries = "../{lib,lib64,lib/*-linux-*}/libruby*.so.?.?",
	.supported = "Ruby 3.1 to 4.0",
	.inspect = inspect,
	.describe = ruby_describe,
};
