/* stacktally report --sample-type A,B. */
#pragma once

#include "cli/report_options.h"

/* @columns is an stb_ds array. Words its failure. */
int side_by_side_report(const struct report_request *request, struct profile *profile,
			const size_t *columns);
