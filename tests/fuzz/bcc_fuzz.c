#include "tests/fuzz/reader_harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	return fuzz_reader(bcc_read, data, size);
}
