/* What ran or waited in a period that does not in the rest of the recording. */
#pragma once

#include "graph/periods.h"
#include "graph/time_bins.h"

/* Fills in @period's rates and causes, and corrects its kind by its rate. */
void period_explain(struct period *period, const struct time_bins *bins);
