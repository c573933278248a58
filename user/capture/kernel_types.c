#include "capture/kernel_types.h"

#include <bpf/btf.h>
#include <fcntl.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/containers.h"
#include "capture/host.h"

/* What follows it in a name tells the program's versions of one type apart. */
#define FLAVOUR_MARK "___"

struct selection {
	/* By the kernel's id, the new one or 0. */
	uint32_t *new_ids;
	/* An stb_ds array of the kernel's ids, in their new order. */
	uint32_t *chosen;
};

struct btf *kernel_types_read(void)
{
	AUTO_CLOSE int fd = open(KERNEL_BTF_PATH, O_RDONLY | O_CLOEXEC);
	struct stat status;
	void *bytes = fstat(fd, &status) ?
			      MAP_FAILED :
			      mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);

	/* Before Linux 6.16 it can only be read, a page at a time. */
	if (bytes == MAP_FAILED)
		return btf__parse_raw(KERNEL_BTF_PATH);

	struct btf *types = btf__new(bytes, status.st_size);

	munmap(bytes, status.st_size);
	return types;
}

static uint32_t choose(struct selection *selection, uint32_t id)
{
	if (id && !selection->new_ids[id]) {
		arrput(selection->chosen, id);
		selection->new_ids[id] = arrlenu(selection->chosen);
	}
	return selection->new_ids[id];
}

static bool may_be_relocated(const struct btf_type *type)
{
	return type->name_off &&
	       (btf_is_composite(type) || btf_is_any_enum(type) || btf_is_typedef(type));
}

static void choose_by_name(struct selection *selection, const struct btf *kernel,
			   const struct btf *program)
{
	struct {
		char *key;
		bool value;
	} *names = NULL;

	sh_new_arena(names);
	for (uint32_t id = 1; id < btf__type_cnt(program); id++) {
		const struct btf_type *type = btf__type_by_id(program, id);

		if (!may_be_relocated(type))
			continue;

		AUTO_FREE char *name = xstrdup(btf__name_by_offset(program, type->name_off));
		char *flavour = strstr(name + 1, FLAVOUR_MARK);

		if (flavour)
			*flavour = '\0';
		shput(names, name, true);
	}
	for (uint32_t id = 1; id < btf__type_cnt(kernel); id++) {
		const struct btf_type *type = btf__type_by_id(kernel, id);

		if (may_be_relocated(type) &&
		    shgeti(names, btf__name_by_offset(kernel, type->name_off)) >= 0)
			choose(selection, id);
	}
	shfree(names);
}

/* A relocation never follows a pointer, so each becomes one to void. */
static void choose_contents(struct selection *selection, struct btf_type *type)
{
	if (btf_is_ptr(type)) {
		type->type = 0;
	} else if (btf_is_mod(type) || btf_is_typedef(type)) {
		type->type = choose(selection, type->type);
	} else if (btf_is_array(type)) {
		btf_array(type)->type = choose(selection, btf_array(type)->type);
		btf_array(type)->index_type = choose(selection, btf_array(type)->index_type);
	} else if (btf_is_composite(type)) {
		for (int i = 0; i < btf_vlen(type); i++)
			btf_members(type)[i].type = choose(selection, btf_members(type)[i].type);
	} else if (btf_is_func_proto(type)) {
		type->type = 0;
		for (int i = 0; i < btf_vlen(type); i++)
			btf_params(type)[i].type = 0;
	}
}

struct btf *kernel_types_select(const struct btf *kernel, const struct btf *program)
{
	AUTO_FREE uint32_t *new_ids = xcalloc(btf__type_cnt(kernel), sizeof(*new_ids));
	struct selection selection = { new_ids };
	struct btf *few = btf__new_empty();

	if (!few)
		out_of_memory();
	choose_by_name(&selection, kernel, program);
	for (size_t i = 0; i < arrlenu(selection.chosen); i++) {
		int id = btf__add_type(few, kernel, btf__type_by_id(kernel, selection.chosen[i]));

		if (id < 0)
			out_of_memory();
		choose_contents(&selection, (struct btf_type *)btf__type_by_id(few, id));
	}
	arrfree(selection.chosen);
	return few;
}
