/* Any text given to -g yields values in range, or a message and no change. */
#include <stdint.h>

#include "graph/call_graph_option.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = xstrndup((const char *)data, size);
	struct call_graph_option option = {};
	AUTO_FREE char *problem = call_graph_option_parse(&option, text);
	bool changed = option.type || option.has_order || option.granularity || option.value ||
		       option.has_threshold || option.limit;
	bool in_range = option.threshold >= 0 && option.threshold <= 100 &&
			option.type <= GRAPH_NONE && option.order <= ORDER_CALLEE &&
			option.granularity <= GRANULARITY_FUNCTION_AND_ADDRESS &&
			option.value <= VALUE_COUNT;

	if (problem ? changed || !*problem : !in_range)
		abort();
	return 0;
}
