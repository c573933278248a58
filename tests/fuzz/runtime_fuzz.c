#include "runtime/code_text.h"
#include "tests/fuzz/elf_harness.h"

static void inspect(Elf *elf)
{
	runtime_inspect(elf, &(struct runtime_finding){});
}

static void name_code(const uint8_t *data, size_t size)
{
	static void *caches[RUNTIME_KINDS];
	struct announced_code code = {};

	if (!code_unpack(&(struct cursor){ data, size }, &code))
		return;
	code.cache = &caches[code.text.runtime];
	for (uint64_t position = 0; position <= CODE_POSITION_UNKNOWN;
	     position = 2 * position + 1) {
		struct code_function *chain = code_describe(&code, position);

		code_chain_free(&chain);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	name_code(data, size);
	return fuzz_elf(inspect, data, size);
}
