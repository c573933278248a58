/* The options of `report` that say which rows and graphs it has, and how they are written. */
#pragma once

#include "cli/filter_options.h"
#include "graph/report.h"
#include "view/wording.h"

enum edge_source {
	EDGES_NONE,
	/* Branch records where the file has them, else call chains. */
	EDGES_ANY,
	EDGES_CALLCHAIN,
	EDGES_BRANCH,
};

struct report_request {
	/* Set before the options are complete, it makes a row for each thread the default. */
	bool by_thread;
	struct filter_options filters;
	struct report_options report;
	struct text_options text;
	regex_t *parent;
	struct arena label_keys;
	enum edge_source edges;
	/* For CSV. */
	const char *separator;
	bool json, compact, stdio, no_children, has_graph;
};

/* A child parser whose input is a zeroed struct report_request. It takes the filters too. */
extern const struct argp report_request_argp;

/* Fills in what was not asked for. The parser ends with it. Exits on options that conflict. */
void report_request_complete(struct report_request *request);
void report_request_deinit(struct report_request *request);
