#include "capture/kernel_types.h"

#include <bpf/btf.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/containers.h"
#include "base/interner.h"
#include "capture/host.h"

/* What follows it in a name tells the program's versions of one type apart. */
#define FLAVOUR_MARK "___"

/* The bytes that follow a struct btf_type: once, and for each of its members. */
static const struct {
	uint8_t once, each;
} tails[] = {
	[BTF_KIND_INT] = { sizeof(uint32_t) },
	[BTF_KIND_ARRAY] = { sizeof(struct btf_array) },
	[BTF_KIND_STRUCT] = { 0, sizeof(struct btf_member) },
	[BTF_KIND_UNION] = { 0, sizeof(struct btf_member) },
	[BTF_KIND_ENUM] = { 0, sizeof(struct btf_enum) },
	[BTF_KIND_FUNC_PROTO] = { 0, sizeof(struct btf_param) },
	[BTF_KIND_VAR] = { sizeof(struct btf_var) },
	[BTF_KIND_DATASEC] = { 0, sizeof(struct btf_var_secinfo) },
	[BTF_KIND_DECL_TAG] = { sizeof(struct btf_decl_tag) },
	[BTF_KIND_ENUM64] = { 0, sizeof(struct btf_enum64) },
};

struct selection {
	struct cursor kernel_types, kernel_names;
	/* These are stb_ds arrays. By the kernel's id: where its type is, and its new id or 0. */
	struct place {
		uint32_t offset, new_id;
	} * places;
	/* The kernel's ids, in their new order. */
	uint32_t *chosen;
	/* The header and the types, and the strings that will follow them. */
	uint8_t *types;
	char *names;
};

static struct cursor map_kernel_types(void)
{
	AUTO_CLOSE int fd = open(KERNEL_BTF_PATH, O_RDONLY | O_CLOEXEC);
	struct stat status;

	if (fstat(fd, &status))
		return CURSOR_FAILED;

	size_t size = status.st_size;
	uint8_t *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);

	if (bytes != MAP_FAILED)
		return (struct cursor){ bytes, size };
	/* Before Linux 6.16 it can only be read, a page at a time. */
	bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE,
		     -1, 0);
	if (bytes == MAP_FAILED)
		return CURSOR_FAILED;
	for (ssize_t done = 0, got; (size_t)done < size; done += got) {
		if ((got = read(fd, bytes + done, size - done)) <= 0) {
			munmap(bytes, size);
			return CURSOR_FAILED;
		}
	}
	return (struct cursor){ bytes, size };
}

static void unmap_kernel_types(const struct cursor *mapped)
{
	if (!mapped->failed)
		munmap((void *)mapped->next, mapped->left);
}

struct btf *kernel_types_read(void)
{
	CLEANUP(unmap_kernel_types) struct cursor kernel = map_kernel_types();

	return kernel.failed ? NULL : btf__new(kernel.next, kernel.left);
}

static size_t size_of(const struct btf_type *type)
{
	return sizeof(*type) + tails[btf_kind(type)].once +
	       (size_t)tails[btf_kind(type)].each * btf_vlen(type);
}

static bool find_sections(struct selection *selection, struct cursor kernel)
{
	const struct btf_header *header = (const void *)kernel.next;

	if (kernel.left < sizeof(*header) || header->magic != BTF_MAGIC ||
	    header->version != BTF_VERSION)
		return false;

	struct cursor types = cursor_at(kernel, (uint64_t)header->hdr_len + header->type_off);
	struct cursor names = cursor_at(kernel, (uint64_t)header->hdr_len + header->str_off);

	selection->kernel_types = cursor_take(&types, header->type_len);
	selection->kernel_names = cursor_take(&names, header->str_len);
	/* With a final zero every name ends. */
	return !types.failed && cursor_string(selection->kernel_names, header->str_len - 1);
}

static uint32_t choose(struct selection *selection, uint32_t id)
{
	if (!id || id >= arrlenu(selection->places))
		return 0;
	if (!selection->places[id].new_id) {
		arrput(selection->chosen, id);
		selection->places[id].new_id = arrlenu(selection->chosen);
	}
	return selection->places[id].new_id;
}

static bool may_be_relocated(const struct btf_type *type)
{
	return type->name_off &&
	       (btf_is_composite(type) || btf_is_any_enum(type) || btf_is_typedef(type));
}

static void list_names(const struct btf *program, struct interner *names)
{
	for (uint32_t id = 1; id < btf__type_cnt(program); id++) {
		const struct btf_type *type = btf__type_by_id(program, id);

		if (!may_be_relocated(type))
			continue;

		const char *name = btf__name_by_offset(program, type->name_off);
		const char *flavour = strstr(name + 1, FLAVOUR_MARK);

		interner_add(names, name, flavour ? (size_t)(flavour - name) : strlen(name));
	}
}

static const char *kernel_name(const struct selection *selection, uint32_t offset)
{
	const struct cursor *names = &selection->kernel_names;

	return offset < names->left ? (const char *)names->next + offset : "";
}

/* Also finds where each type is. */
static bool choose_by_name(struct selection *selection, const struct btf *program)
{
	CLEANUP(interner_deinit) struct interner wanted = {};
	struct cursor rest = selection->kernel_types;

	list_names(program, &wanted);
	arrsetcap(selection->places, rest.left / sizeof(struct btf_type) + 1);
	arrput(selection->places, (struct place){});
	while (rest.left) {
		const struct btf_type *type = (const void *)rest.next;

		if (rest.left < sizeof(*type) || btf_kind(type) >= ARRAY_SIZE(tails))
			return false;
		arrput(selection->places,
		       (struct place){ rest.next - selection->kernel_types.next });
		rest = cursor_at(rest, size_of(type));
		if (!may_be_relocated(type))
			continue;

		const char *name = kernel_name(selection, type->name_off);

		if (interner_find(&wanted, name, strlen(name)) != INTERNER_MISSING)
			choose(selection, arrlenu(selection->places) - 1);
	}
	return !rest.failed;
}

static void copy_name(struct selection *selection, uint32_t *offset)
{
	const char *name = kernel_name(selection, *offset);
	size_t size = strlen(name) + 1;

	*offset = *name ? arrlenu(selection->names) : 0;
	if (*name)
		memcpy(arraddnptr(selection->names, size), name, size);
}

/* A relocation never follows a pointer, so each becomes one to void, and reaches no function. */
static void copy_type(struct selection *selection, uint32_t id)
{
	const void *original = selection->kernel_types.next + selection->places[id].offset;
	size_t size = size_of(original);
	struct btf_type *type = memcpy(arraddnptr(selection->types, size), original, size);

	copy_name(selection, &type->name_off);
	if (btf_is_ptr(type) || btf_is_func_proto(type)) {
		type->type = 0;
	} else if (btf_is_mod(type) || btf_is_typedef(type)) {
		type->type = choose(selection, type->type);
	} else if (btf_is_array(type)) {
		btf_array(type)->type = choose(selection, btf_array(type)->type);
		btf_array(type)->index_type = choose(selection, btf_array(type)->index_type);
	}
	for (int i = 0; i < btf_vlen(type); i++) {
		if (btf_is_composite(type)) {
			copy_name(selection, &btf_members(type)[i].name_off);
			btf_members(type)[i].type = choose(selection, btf_members(type)[i].type);
		} else if (btf_is_enum(type)) {
			copy_name(selection, &btf_enum(type)[i].name_off);
		} else if (btf_is_enum64(type)) {
			copy_name(selection, &btf_enum64(type)[i].name_off);
		} else if (btf_is_func_proto(type)) {
			btf_params(type)[i] = (struct btf_param){};
		}
	}
}

static void selection_deinit(struct selection *selection)
{
	arrfree(selection->places);
	arrfree(selection->chosen);
	arrfree(selection->types);
	arrfree(selection->names);
}

uint8_t *kernel_types_select(struct cursor kernel, const struct btf *program)
{
	CLEANUP(selection_deinit) struct selection selection = {};
	struct btf_header header = { BTF_MAGIC, BTF_VERSION, .hdr_len = sizeof(header) };

	if (!find_sections(&selection, kernel) || !choose_by_name(&selection, program))
		return NULL;
	arrsetlen(selection.types, sizeof(header));
	arrput(selection.names, '\0');
	for (size_t i = 0; i < arrlenu(selection.chosen); i++)
		copy_type(&selection, selection.chosen[i]);
	header.type_len = header.str_off = arrlenu(selection.types) - sizeof(header);
	header.str_len = arrlenu(selection.names);
	memcpy(arraddnptr(selection.types, header.str_len), selection.names, header.str_len);
	return memcpy(TAKE(selection.types), &header, sizeof(header));
}

uint8_t *kernel_types_for(const struct btf *program)
{
	CLEANUP(unmap_kernel_types) struct cursor kernel = map_kernel_types();

	return kernel_types_select(kernel, program);
}
