#include "cli/side_by_side_report.h"

#include <errno.h>

#include "base/containers.h"
#include "base/log.h"
#include "cli/command.h"
#include "view/csv.h"
#include "view/json.h"
#include "view/side_by_side_text.h"

static int print_table(const struct report_request *request, struct selection *const *selections,
		       size_t count)
{
	CLEANUP(side_by_side_deinit) struct side_by_side table;

	side_by_side_init(&table, selections, count, &request->report.rows,
			  request->report.percent_limit);

	struct terminal terminal = terminal_open(true);

	if (request->json)
		json_write_side_by_side(terminal.stream, &table);
	else if (request->separator)
		csv_write_side_by_side(terminal.stream, &table, &request->text, request->separator);
	else
		side_by_side_text_print(&terminal, &table, &request->text);
	return terminal_close(&terminal);
}

int side_by_side_report(const struct report_request *request, struct profile *profile,
			const size_t *columns)
{
	struct selection *selections[MOST_SIDES] = {};
	size_t count = arrlenu(columns);
	int error = 0;

	if (count > MOST_SIDES)
		usage_error("at most %d sample types can stand side by side", MOST_SIDES);
	if (request->report.hierarchy ||
	    (request->has_graph && request->report.graph.type != GRAPH_NONE))
		usage_error("-g and --hierarchy take one sample type");
	for (size_t side = 0; side < count && !error; side++) {
		profile->default_type = columns[side];
		error = filter_options_select(&request->filters, profile, &selections[side]);
		if (!error && request->text.show_count && selections[side]->count_column < 0)
			error = log_failure(
				ENODATA,
				"the profile does not say how many samples are of '%s'\n"
				"  --show-total-period shows their weights.",
				selections[side]->event);
	}
	error = error ?: print_table(request, selections, count);
	for (size_t side = 0; side < count; side++)
		selection_destroy(selections[side]);
	return error;
}
