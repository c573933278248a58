/*
 * Runs one reader on a fuzzer's bytes. What it accepts must survive being written and read back.
 * Most inputs print an error: run with -close_fd_mask=2.
 */
#pragma once

#include <locale.h>

#include "format/folded.h"
#include "format/load.h"
#include "format/pprof.h"
#include "format/reader.h"
#include "graph/function_names.h"
#include "profile/merge.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static inline uint64_t column_total(const struct profile *profile, size_t column)
{
	uint64_t total = 0;

	for (uint32_t sample = 0; sample < profile->samples.count; sample++)
		total += profile_sample_values(profile, sample)[column];
	return total;
}

static inline void check_written_forms(const struct profile *profile)
{
	AUTO_PROFILE struct profile *again = NULL;
	AUTO_FCLOSE FILE *sink = fopen("/dev/null", "we");
	size_t size;
	AUTO_FREE void *encoded = pprof_encode(profile, &size);
	CLEANUP(function_names_deinit) struct function_names names = {};

	function_names_init(&names, profile, UNIQUE_IN_PROFILE);
	folded_write(profile, folded_default_column(profile), names.texts, sink);
	/* Two type names that differ only in invalid bytes are written alike, and then refused. */
	if (profile_load_memory(encoded, size, "written", &again)) {
		if (!memmem(encoded, size, "\xef\xbf\xbd", 3))
			abort();
		return;
	}
	for (size_t column = 0; column < profile_type_count(profile); column++) {
		if (column_total(again, column) != column_total(profile, column))
			abort();
	}
	profile_merge(again, profile);
}

static inline int fuzz_reader(int (*read)(struct input *, struct profile *), const uint8_t *data,
			      size_t size)
{
	AUTO_FCLOSE FILE *stream = fmemopen((void *)data, size, "r");
	CLEANUP(input_deinit) struct input input = {};
	AUTO_PROFILE struct profile *forced = profile_create();
	AUTO_PROFILE struct profile *detected = NULL;

	setlocale(LC_CTYPE, "C.UTF-8");
	log_set_level(LOG_LEVEL_ERROR);
	if (input_init(&input, stream, "input") == 0 && read(&input, forced) == 0 &&
	    profile_load_memory(data, size, "input", &detected) == 0)
		check_written_forms(detected);
	return 0;
}
