/* Rows as separated fields, for spreadsheets and scripts. */
#pragma once

#include "graph/report.h"
#include "graph/side_by_side.h"
#include "view/wording.h"

/* A line of column names, then the columns that the text has, with no call graphs. */
void csv_write_report(FILE *out, const struct report *report, const struct text_options *options,
		      const char *separator);
/* Each column's name ends with its sample type, as in "self:cycles". */
void csv_write_side_by_side(FILE *out, const struct side_by_side *table,
			    const struct text_options *options, const char *separator);
