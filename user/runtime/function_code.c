#include "runtime/function_code.h"

#include "arch/host.h"
#include "base/containers.h"

#define MOST_INSTRUCTIONS 4096

/* Replaces a base that holds a fixed address by that. @fixed has each register's, or 0. */
static void fold_address(struct data_operation *operation, uint64_t fixed[DATA_REGISTERS + 1])
{
	bool is_sum = operation->kind == DATA_SUM;

	if ((is_sum || operation->kind == DATA_LOAD || operation->kind == DATA_ACCESS) &&
	    fixed[operation->base] && operation->index == DATA_NO_REGISTER) {
		operation->offset += fixed[operation->base];
		operation->base = DATA_NO_REGISTER;
	}
	if (operation->kind == DATA_CALL)
		fixed[host_arch.data_flow->result_register] = 0;
	else if (operation->kind != DATA_ACCESS && operation->destination != DATA_NO_REGISTER)
		fixed[operation->destination] =
			is_sum && operation->base == DATA_NO_REGISTER ? operation->offset : 0;
}

struct function_operation *function_code_read(const struct load_image *image,
					      struct address_range range)
{
	struct function_operation *code = NULL;
	struct data_operation operation;
	uint64_t fixed[DATA_REGISTERS + 1] = {};

	for (uint64_t at = range.start;
	     at < range.end && arrlen(code) < MOST_INSTRUCTIONS && host_arch.data_flow &&
	     host_arch.data_flow->decode(load_image_at(image, at), at, &operation);) {
		at += operation.length;
		if (host_arch.data_flow->addresses_by_page)
			fold_address(&operation, fixed);
		arrput(code, ((struct function_operation){ operation, at }));
	}
	return code;
}
