/* The value of -g: type,threshold[,limit],order,key,value. */
#pragma once

#include "graph/call_tree.h"

#define DEFAULT_THRESHOLD_PERCENT 0.5

enum graph_type {
	GRAPH_FRACTAL,
	GRAPH_ABSOLUTE,
	GRAPH_FLAT,
	GRAPH_FOLDED,
	GRAPH_NONE,
};

enum graph_value {
	VALUE_PERCENT,
	VALUE_PERIOD,
	VALUE_COUNT,
};

/* Zeroed, it is the default. */
struct call_graph_option {
	enum graph_type type;
	enum call_order order;
	enum granularity granularity;
	enum graph_value value;
	double threshold;
	size_t limit;
	bool has_order, has_threshold;
};

/*
 * Sets the fields that @text names, and returns NULL. Otherwise changes nothing and returns what
 * is wrong, for the caller to free.
 */
char *call_graph_option_parse(struct call_graph_option *option, const char *text);
