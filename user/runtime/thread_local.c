#include "runtime/thread_local.h"

#include "arch/data_flow.h"
#include "arch/host.h"
#include "base/containers.h"
#include "binary/load_image.h"
#include "runtime/runtime.h"

#define MOST_INSTRUCTIONS 64
#define MOST_SLOTS 4096

/* A GOT slot that leads to the file's own variables. */
struct tls_slot {
	uint64_t address;
	enum tls_model model;
	/* Where it leads, from the first of them. */
	uint64_t target;
};

static enum tls_model model_of_relocation(uint32_t type)
{
	const struct data_flow_arch *arch = host_arch.data_flow;

	if (type == arch->tls_offset_relocation)
		return TLS_INITIAL_EXEC;
	if (type == arch->tls_module_relocation)
		return TLS_DYNAMIC;
	return type == arch->tls_descriptor_relocation ? TLS_DESCRIPTOR : TLS_NONE;
}

static void add_slots(const struct load_image *image, Elf_Data *relocations, Elf_Data *symbols,
		      struct tls_slot **slots)
{
	GElf_Rela relocation;

	for (int i = 0; gelf_getrela(relocations, i, &relocation) && arrlen(*slots) < MOST_SLOTS;
	     i++) {
		struct tls_slot slot = { relocation.r_offset,
					 model_of_relocation(GELF_R_TYPE(relocation.r_info)) };
		size_t index = GELF_R_SYM(relocation.r_info);
		GElf_Sym symbol = {};

		if (!slot.model || (index && (!gelf_getsym(symbols, index, &symbol) ||
					      symbol.st_shndx == SHN_UNDEF)))
			continue;
		/* Without a symbol, the linker has written the offset after the module. */
		slot.target = slot.model == TLS_DYNAMIC && !index ?
				      cursor_peek(load_image_at(image, slot.address), 8, 8) :
				      symbol.st_value + relocation.r_addend;
		arrput(*slots, slot);
	}
}

/* An stb_ds array. */
static struct tls_slot *read_slots(Elf *elf, const struct load_image *image)
{
	struct tls_slot *slots = NULL;
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (gelf_getshdr(section, &header) && header.sh_type == SHT_RELA &&
		    header.sh_flags & SHF_ALLOC)
			add_slots(image, elf_getdata(section, NULL),
				  elf_getdata(elf_getscn(elf, header.sh_link), NULL), &slots);
	}
	return slots;
}

static bool describe(Elf *elf, enum tls_model model, uint64_t slot, uint64_t offset,
		     struct tls_variable *variable)
{
	const struct data_flow_arch *arch = host_arch.data_flow;
	bool is_glibc = runtime_needs_glibc(elf);

	*variable = (struct tls_variable){
		.slot = runtime_load_bias(elf, &(struct runtime_process){}) + slot,
		.offset = offset,
		.model = model,
		.vector_offset = is_glibc ? arch->glibc_vector_offset : arch->musl_vector_offset,
		.vector_entry_size = (is_glibc ? 2 : 1) * sizeof(uint64_t),
	};
	return true;
}

bool thread_local_find(Elf *elf, const char *name, struct tls_variable *variable)
{
	GElf_Phdr segment;
	GElf_Sym symbol;

	if (!host_arch.data_flow || !load_image_program_header(elf, PT_TLS, &segment) ||
	    !runtime_find_local_symbol(elf, name, &symbol) ||
	    GELF_ST_TYPE(symbol.st_info) != STT_TLS)
		return false;

	CLEANUP(load_image_deinit) struct load_image image;

	load_image_init(&image, elf);

	AUTO_ARRFREE struct tls_slot *slots = read_slots(elf, &image);

	/* A library's variables lie together, so the way to any of them will do. */
	if (slots)
		return describe(elf, slots->model, slots->address, symbol.st_value - slots->target,
				variable);
	return describe(elf, TLS_LOCAL_EXEC, 0,
			host_arch.data_flow->program_tls_offset(&segment) + symbol.st_value,
			variable);
}

/* What a register holds: @offset, plus what @slot yields, plus perhaps the thread pointer. */
struct value {
	bool is_known;
	/* It is an address in the thread's variables. */
	bool is_in_thread;
	const struct tls_slot *slot;
	uint64_t offset;
};

struct trace {
	const struct tls_slot *slots;
	/* The last one stands for none, and holds 0. */
	struct value registers[DATA_REGISTERS + 1];
};

static struct value add_values(struct value a, struct value b)
{
	return (struct value){ a.is_known && b.is_known, a.is_in_thread || b.is_in_thread,
			       a.slot ?: b.slot, a.offset + b.offset };
}

/* What reading or calling through @address yields. */
static struct value follow_slot(const struct trace *trace, struct value address)
{
	array_for_each(slot, trace->slots) {
		if (address.is_known && !address.slot && slot->address == address.offset)
			return (struct value){ true, slot->model == TLS_DYNAMIC, slot };
	}
	return (struct value){};
}

static void follow_call(struct trace *trace)
{
	struct value *result = &trace->registers[host_arch.data_flow->result_register];
	struct value by_descriptor = follow_slot(trace, *result);

	*result = by_descriptor.slot ?
			  by_descriptor :
			  follow_slot(trace,
				      trace->registers[host_arch.data_flow->argument_register]);
}

/* Returns the address that @operation reads or writes, which is unknown if it does neither. */
static struct value follow_operation(struct trace *trace, const struct data_operation *operation)
{
	struct value *destination = &trace->registers[operation->destination];
	struct value sum = { true, operation->adds_thread_pointer, NULL, operation->offset };

	trace->registers[DATA_NO_REGISTER] = (struct value){ .is_known = true };
	sum = add_values(sum, add_values(trace->registers[operation->base],
					 trace->registers[operation->index]));
	switch (operation->kind) {
	case DATA_SUM:
		*destination = sum;
		return (struct value){};
	case DATA_CALL:
		follow_call(trace);
		return (struct value){};
	case DATA_LOAD:
		*destination = follow_slot(trace, sum);
		return sum;
	case DATA_ADD_LOADED:
		*destination = add_values(*destination, follow_slot(trace, sum));
		return sum;
	case DATA_ACCESS:
		return sum;
	default:
		return (struct value){};
	}
}

/* The C library keeps words of its own by the thread pointer, such as the stack's canary. */
static bool is_own_variable(struct value address, const GElf_Phdr *segment)
{
	uint64_t first = host_arch.data_flow->program_tls_offset(segment);

	return address.is_known && address.is_in_thread &&
	       (address.slot || address.offset - first < segment->p_memsz);
}

bool thread_local_find_at(Elf *elf, uint64_t at, struct tls_variable *variable)
{
	GElf_Phdr segment;

	if (!host_arch.data_flow)
		return false;
	/* A static Go program sets up its one variable without declaring it. */
	if (!load_image_program_header(elf, PT_TLS, &segment))
		segment = (GElf_Phdr){ .p_memsz = sizeof(uint64_t), .p_align = sizeof(uint64_t) };

	CLEANUP(load_image_deinit) struct load_image image;

	load_image_init(&image, elf);

	AUTO_ARRFREE struct tls_slot *slots = read_slots(elf, &image);
	struct trace trace = { slots };
	struct data_operation operation;

	for (int i = 0; i < MOST_INSTRUCTIONS &&
			host_arch.data_flow->decode(load_image_at(&image, at), at, &operation) &&
			operation.kind != DATA_RETURN;
	     i++) {
		struct value used = follow_operation(&trace, &operation);

		if (is_own_variable(used, &segment))
			return describe(elf, used.slot ? used.slot->model : TLS_LOCAL_EXEC,
					used.slot ? used.slot->address : 0, used.offset, variable);
		at = operation.kind == DATA_JUMP ? (uint64_t)operation.offset :
						   at + operation.length;
	}
	return false;
}

bool thread_local_find_by_use(Elf *elf, const char *function, struct tls_variable *variable)
{
	GElf_Sym symbol;

	return runtime_find_symbol(elf, function, &symbol) &&
	       thread_local_find_at(elf, symbol.st_value, variable);
}
