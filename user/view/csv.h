/* Rows as separated fields, for spreadsheets and scripts. */
#pragma once

#include "graph/report.h"
#include "view/wording.h"

/* A line of column names, then the columns that the text has, with no call graphs. */
void csv_write_report(FILE *out, const struct report *report, const struct text_options *options,
		      const char *separator);
