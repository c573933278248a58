/* The input is a position, then code as the BPF program announces it. */
#include <locale.h>

#include "tests/fuzz/code_harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(code_names_deinit) struct code_names codes = {};
	struct cursor rest = { data, size };
	uint32_t position = cursor_read(&rest, sizeof(position));

	setlocale(LC_CTYPE, "C.UTF-8");
	code_names_add(&codes, (const char *)rest.next, rest.left);
	for (struct announced_code code; code_unpack(&rest, &code);) {
		uint64_t frame = code_id(code.text.hash) << CODE_POSITION_BITS;
		/* A copy of its own size, so that a read past its end is seen. */
		AUTO_FREE struct code_text *alone =
			xmemdup(code.name.next - sizeof(code.text), code_packed_size(&code.text));

		describe_place(&(struct code_place){ alone, position });
		describe_frame(&codes, frame | (position & CODE_POSITION_MASK));
		if (code.text.runtime == RUNTIME_go)
			describe_labels(&codes, frame);
	}
	return 0;
}
