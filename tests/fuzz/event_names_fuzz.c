/* Any text given to -e yields events, or a message. None is opened. */
#include <string.h>

#include "base/memory.h"
#include "capture/event.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *list = xstrndup((const char *)data, size);
	AUTO_FREE char *name = xstrndup(list, event_name_length(list));
	struct event event = {};

	/* A PMU's name is looked up in sysfs, and the fuzzer is to stay there. */
	if (strstr(name, "..") || event_parse(name, &event))
		return 0;
	if (event.probe && !*event_probe_name(&event))
		abort();
	if (event_is_uprobe(&event))
		free(event_probe_file(&event));
	return 0;
}
