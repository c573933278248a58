/*
 * HotSpot: which version a libjvm is, and where it keeps things. It exports tables of that for its
 * debugger, but fills them in only once it is loaded.
 */
#include "base/containers.h"
#include "binary/load_image.h"
#include "bpf/runtime/java_layout.h"
#include "runtime/java_names.h"

#define PAGE_BYTES 4096
/* Until the tables are read the JVM has no Java frames, and each read waits for two processes. */
#define READ_AHEAD_BYTES (64 << 10)
#define MOST_ENTRIES 16384

struct jvm {
	Elf *elf;
	const struct runtime_process *process;
	struct load_image image;
	uint64_t bias;
	/* What was read last. */
	uint64_t window_address;
	size_t window_size;
	uint8_t window[READ_AHEAD_BYTES];
	/* Offsets and statics' addresses by "Type::field", and sizes by "Type". */
	struct {
		char *key;
		uint64_t value;
	} * facts;
};

/* The names that each number of a layout has had. Those with a ? are not in all versions. */
#define FIELD(field, names)                                \
	{                                                  \
		offsetof(struct java_layout, field), names \
	}
static const struct {
	size_t offset;
	const char *names;
} fields[] = {
	FIELD(array_length, "GrowableArrayBase::_len GenericGrowableArray::_len"),
	FIELD(array_data, "GrowableArray<int>::_data"),
	FIELD(heap_memory, "CodeHeap::_memory"),
	FIELD(heap_segment_map, "CodeHeap::_segmap"),
	FIELD(heap_segment_bits, "CodeHeap::_log2_segment_size"),
	FIELD(heap_block_size, "HeapBlock"),
	FIELD(space_start, "VirtualSpace::_low_boundary"),
	FIELD(space_end, "VirtualSpace::_high_boundary"),
	FIELD(queue_start, "StubQueue::_stub_buffer"),
	FIELD(queue_used, "StubQueue::_queue_end"),
	FIELD(blob_name, "CodeBlob::_name"),
	FIELD(blob_size, "CodeBlob::_size"),
	FIELD(blob_header_size, "CodeBlob::_header_size"),
	FIELD(blob_code, "CodeBlob::_code_begin CodeBlob::_code_offset"),
	FIELD(blob_frame_size, "CodeBlob::_frame_size"),
	FIELD(blob_frame_complete, "CodeBlob::_frame_complete_offset"),
	FIELD(blob_mutable_data, "CodeBlob::_mutable_data ?"),
	FIELD(blob_relocation_size, "CodeBlob::_relocation_size ?"),
	FIELD(nmethod_size, "nmethod"),
	FIELD(nmethod_method, "nmethod::_method CompiledMethod::_method"),
	FIELD(nmethod_compile_id, "nmethod::_compile_id"),
	FIELD(nmethod_entry, "nmethod::_verified_entry_point nmethod::_verified_entry_offset"),
	FIELD(nmethod_deopt_handler, "nmethod::_deoptimize_offset nmethod::_deopt_handler_offset "
				     "CompiledMethod::_deopt_handler_begin"),
	FIELD(nmethod_deopt_mh_handler,
	      "nmethod::_deoptimize_mh_offset nmethod::_deopt_mh_handler_offset "
	      "CompiledMethod::_deopt_mh_handler_begin"),
	FIELD(nmethod_original_pc, "nmethod::_orig_pc_offset"),
	FIELD(nmethod_immutable_data, "nmethod::_immutable_data ?"),
	FIELD(nmethod_metadata, "nmethod::_metadata_offset ?"),
	FIELD(nmethod_scopes, "nmethod::_scopes_data_offset CompiledMethod::_scopes_data_begin"),
	FIELD(nmethod_pcs, "nmethod::_scopes_pcs_offset"),
	FIELD(nmethod_pcs_end, "nmethod::_dependencies_offset nmethod::_scopes_data_offset"),
	FIELD(pc_size, "PcDesc"),
	FIELD(pc_offset, "PcDesc::_pc_offset"),
	FIELD(pc_scope, "PcDesc::_scope_decode_offset"),
	FIELD(method_body, "Method::_constMethod"),
	FIELD(body_size, "ConstMethod"),
	FIELD(body_words, "ConstMethod::_constMethod_size"),
	FIELD(body_pool, "ConstMethod::_constants"),
	FIELD(body_flags, "ConstMethod::_flags ConstMethod::_flags._flags"),
	FIELD(body_code_size, "ConstMethod::_code_size"),
	FIELD(body_name, "ConstMethod::_name_index"),
	FIELD(body_signature, "ConstMethod::_signature_index"),
	FIELD(has_lines_flag, "ConstMethod::_has_linenumber_table "
			      "ConstMethodFlags::_misc_has_linenumber_table"),
	FIELD(pool_size, "ConstantPool"),
	FIELD(pool_class, "ConstantPool::_pool_holder"),
	FIELD(pool_source_file, "ConstantPool::_source_file_name_index ?"),
	FIELD(class_source_file, "InstanceKlass::_source_file_name_index ?"),
	FIELD(class_name, "Klass::_name"),
	FIELD(symbol_length, "Symbol::_length"),
	FIELD(symbol_text, "Symbol::_body"),
	FIELD(thread_anchor, "JavaThread::_anchor"),
	FIELD(thread_stack_top, "JavaThread::_stack_base Thread::_stack_base"),
	FIELD(thread_stack_size, "JavaThread::_stack_size Thread::_stack_size"),
	FIELD(wrapper_anchor, "JavaCallWrapper::_anchor"),
	FIELD(anchor_sp, "JavaFrameAnchor::_last_Java_sp"),
	FIELD(anchor_pc, "JavaFrameAnchor::_last_Java_pc"),
	FIELD(anchor_fp, "JavaFrameAnchor::_last_Java_fp"),
};

/* What a field means has changed in others, with no change of its name. */
static const struct {
	uint16_t version;
	uint16_t blob_format;
} versions[] = {
	{ 8, JAVA_BLOB_OFFSETS },   { 11, JAVA_BLOB_POINTERS }, { 17, JAVA_BLOB_POINTERS },
	{ 21, JAVA_BLOB_POINTERS }, { 25, JAVA_BLOB_SPLIT },
};

static void jvm_deinit(struct jvm *jvm)
{
	load_image_deinit(&jvm->image);
	shfree(jvm->facts);
}

/* 0 where it cannot be read. */
static uint64_t peek(struct jvm *jvm, uint64_t address, size_t size)
{
	if (address >= PAGE_BYTES && address - jvm->window_address >= jvm->window_size) {
		jvm->window_address = address - address % PAGE_BYTES;
		jvm->window_size = READ_AHEAD_BYTES;
		while (jvm->window_size &&
		       !jvm->process->read(jvm->window_address, jvm->window, jvm->window_size))
			jvm->window_size = jvm->window_size > PAGE_BYTES ? PAGE_BYTES : 0;
	}
	return cursor_peek((struct cursor){ jvm->window, jvm->window_size },
			   address - jvm->window_address, size);
}

/* The variable called gHotSpotVM@table@part. */
static uint64_t read_export(struct jvm *jvm, const char *table, const char *part)
{
	AUTO_FREE char *name = xasprintf("gHotSpotVM%s%s", table, part);
	GElf_Sym symbol;

	return runtime_find_symbol(jvm->elf, name, &symbol) ?
		       peek(jvm, jvm->bias + symbol.st_value, sizeof(uint64_t)) :
		       0;
}

/* The string in the file that a pointer at @address points to, or NULL. */
static const char *read_name(struct jvm *jvm, uint64_t address)
{
	return cursor_string(
		load_image_at(&jvm->image, peek(jvm, address, sizeof(uint64_t)) - jvm->bias), 0);
}

static void read_fields(struct jvm *jvm)
{
	uint64_t entry = read_export(jvm, "Struct", "s");
	uint64_t stride = read_export(jvm, "Struct", "EntryArrayStride");
	uint64_t type_at = read_export(jvm, "Struct", "EntryTypeNameOffset");
	uint64_t name_at = read_export(jvm, "Struct", "EntryFieldNameOffset");
	uint64_t offset_at = read_export(jvm, "Struct", "EntryOffsetOffset");
	uint64_t address_at = read_export(jvm, "Struct", "EntryAddressOffset");

	for (int i = 0; i < MOST_ENTRIES; i++, entry += stride) {
		const char *type = read_name(jvm, entry + type_at),
			   *name = read_name(jvm, entry + name_at);

		if (!type || !name)
			return;

		AUTO_FREE char *key = xasprintf("%.128s::%.128s", type, name);
		uint64_t value = peek(jvm, entry + address_at, sizeof(value)) ?:
					 peek(jvm, entry + offset_at, sizeof(value));

		shput(jvm->facts, key, value);
	}
}

/* A table of names, each with a number that fits in 32 bits. */
static void read_numbers(struct jvm *jvm, const char *table, const char *name_part,
			 const char *number_part)
{
	uint64_t entry = read_export(jvm, table, "s");
	uint64_t stride = read_export(jvm, table, "EntryArrayStride");
	uint64_t name_at = read_export(jvm, table, name_part);
	uint64_t number_at = read_export(jvm, table, number_part);
	const char *name;

	for (int i = 0; i < MOST_ENTRIES && (name = read_name(jvm, entry + name_at));
	     i++, entry += stride) {
		AUTO_FREE char *key = xasprintf("%.256s", name);
		uint64_t number = peek(jvm, entry + number_at, sizeof(uint32_t));

		shput(jvm->facts, key, number);
	}
}

/* Takes the first of @names that the JVM has. */
static bool find_fact(struct jvm *jvm, const char *names, uint64_t *value)
{
	AUTO_FREE char *copy = xstrdup(names);

	*value = 0;
	for (char *rest = copy, *name; (name = strsep(&rest, " "));) {
		if (shgeti(jvm->facts, name) >= 0 || *name == '?') {
			*value = shget(jvm->facts, name);
			return true;
		}
	}
	return false;
}

/* 0 where there is none. */
static uint64_t read_static(struct jvm *jvm, const char *names, size_t size)
{
	uint64_t address;

	return find_fact(jvm, names, &address) ? peek(jvm, address, size) : 0;
}

static bool place_static(struct jvm *jvm, const char *names, __u32 *offset)
{
	uint64_t address;
	bool is_found = find_fact(jvm, names, &address);

	*offset = address - jvm->process->file_address;
	return is_found && *offset == address - jvm->process->file_address;
}

static bool fill_layout(struct jvm *jvm, struct java_layout *layout)
{
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
		uint64_t value;

		if (!find_fact(jvm, fields[i].names, &value) || value > UINT16_MAX)
			return false;
		memcpy((char *)layout + fields[i].offset, &(uint16_t){ value }, sizeof(uint16_t));
	}
	return place_static(jvm, "CodeCache::_heaps CodeCache::_heap", &layout->heaps) &&
	       place_static(jvm, "AbstractInterpreter::_code", &layout->interpreter) &&
	       place_static(jvm, "StubRoutines::_call_stub_return_address",
			    &layout->call_stub_return);
}

/* Until Java 9 HotSpot counted its own versions, which were 17 ahead. */
static uint32_t read_version(struct jvm *jvm)
{
	uint32_t major = read_static(jvm, "Abstract_VM_Version::_vm_major_version", sizeof(major));
	bool is_old = shgeti(jvm->facts, "CodeCache::_heap") >= 0;

	return is_old && major > 17 ? major - 17 : major;
}

static void inspect_process(Elf *elf, const struct runtime_process *process,
			    struct runtime_finding *finding)
{
	CLEANUP(jvm_deinit)
	struct jvm jvm = { elf, process, .bias = runtime_load_bias(elf, process) };
	struct java_layout *layout = (void *)finding->runtime.layout;

	load_image_init(&jvm.image, elf);
	sh_new_arena(jvm.facts);
	read_fields(&jvm);
	/* The code cache is made after the tables have been filled in, so they are read again. */
	if (!read_static(&jvm, "CodeCache::_low_bound CodeCache::_heap", sizeof(uint64_t)))
		return;
	jvm.window_size = 0;
	read_fields(&jvm);
	read_numbers(&jvm, "Type", "EntryTypeNameOffset", "EntrySizeOffset");
	read_numbers(&jvm, "IntConstant", "EntryNameOffset", "EntryValueOffset");
	/* A process that has exited by now may have left gaps in them. */
	jvm.window_size = 0;
	layout->version = read_version(&jvm);
	if (!layout->version)
		return;
	finding->needs_process = false;
	snprintf(finding->title, sizeof(finding->title), "Java %u", layout->version);
	for (size_t i = 0; i < ARRAY_SIZE(versions); i++) {
		if (versions[i].version == layout->version) {
			layout->blob_format = versions[i].blob_format;
			finding->supported = fill_layout(&jvm, layout);
		}
	}
}

static bool inspect(Elf *elf, struct runtime_finding *finding)
{
	finding->needs_process = runtime_find_symbol(elf, "gHotSpotVMStructs", &(GElf_Sym){});
	return finding->needs_process;
}

const struct runtime_support java_support = {
	.program_name_part = "java",
	.supported = "HotSpot 8, 11, 17, 21 and 25",
	.runs_only_jit_code = true,
	.inspect = inspect,
	.inspect_process = inspect_process,
	.describe = java_describe,
};
