#include "runtime/function_code.h"

#include "arch/host.h"
#include "base/containers.h"

#define MOST_INSTRUCTIONS 4096

struct function_operation *function_code_read(const struct load_image *image,
					      struct address_range range)
{
	struct function_operation *code = NULL;
	struct data_operation operation;

	for (uint64_t at = range.start;
	     at < range.end && arrlen(code) < MOST_INSTRUCTIONS && host_arch.data_flow &&
	     host_arch.data_flow->decode(load_image_at(image, at), at, &operation);) {
		at += operation.length;
		arrput(code, ((struct function_operation){ operation, at }));
	}
	return code;
}
