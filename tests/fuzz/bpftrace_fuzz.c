#include "tests/fuzz/reader_harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	return fuzz_reader(bpftrace_read, data, size);
}
