#include "runtime/code_names.h"
#include "runtime/runtime.h"
#include "tests/fuzz/elf_harness.h"

static void inspect(Elf *elf)
{
	runtime_inspect(elf, &(struct runtime_finding){});
}

static void name_code(const uint8_t *data, size_t size)
{
	AUTO_PROFILE struct profile *profile = profile_create();
	CLEANUP(code_names_deinit) struct code_names names = {};
	uint64_t hash = cursor_peek((struct cursor){ data, size }, 0, sizeof(hash));

	code_names_add(&names, (const char *)data, size);
	for (uint32_t position = 0; position <= CODE_POSITION_UNKNOWN; position = 2 * position + 1)
		code_names_frame(&names, profile, RUNTIME_python, code_id(hash), position);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	name_code(data, size);
	return fuzz_elf(inspect, data, size);
}
