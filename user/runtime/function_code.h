/* What a function's instructions refer to. For the worker only. */
#pragma once

#include "arch/data_flow.h"
#include "binary/load_image.h"

struct function_operation {
	struct data_operation operation;
	/* Of the instruction after it. */
	uint64_t next;
};

/* An stb_ds array of the instructions in @range, up to the first that is none. */
struct function_operation *function_code_read(const struct load_image *image,
					      struct address_range range);
