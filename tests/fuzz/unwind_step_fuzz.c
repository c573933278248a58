/* The input is a state, then rules to step by. All of it is also the memory, from address 0. */
#include <stdlib.h>

#include "base/cursor.h"
#include "bpf/arch/unwind.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool read_input(void *memory, __u64 address, __u64 *value)
{
	struct cursor bytes = cursor_at(*(struct cursor *)memory, address);

	*value = cursor_read(&bytes, sizeof(*value));
	return !bytes.failed;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor memory = { data, size };
	struct unwind_state state;
	struct unwind_rule rule;

	if (size < sizeof(state))
		return -1;
	memcpy(&state, data, sizeof(state));
	for (size_t next = sizeof(state); next + sizeof(rule) <= size; next += sizeof(rule)) {
		enum walk_ending ending;

		memcpy(&rule, data + next, sizeof(rule));
		ending = unwind_step(&state, &rule, read_input, &memory);
		if (ending >= WALK_ENDINGS)
			abort();
		if (ending != WALK_GOES_ON)
			break;
	}
	return 0;
}
