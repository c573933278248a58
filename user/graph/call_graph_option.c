#include "graph/call_graph_option.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "base/quantity.h"

enum field {
	FIELD_TYPE,
	FIELD_ORDER,
	FIELD_KEY,
	FIELD_VALUE,
};

static const struct word {
	const char *text;
	enum field field;
	int value;
} words[] = {
	{ "fractal", FIELD_TYPE, GRAPH_FRACTAL },
	{ "graph", FIELD_TYPE, GRAPH_ABSOLUTE },
	{ "flat", FIELD_TYPE, GRAPH_FLAT },
	{ "folded", FIELD_TYPE, GRAPH_FOLDED },
	{ "none", FIELD_TYPE, GRAPH_NONE },
	{ "caller", FIELD_ORDER, ORDER_CALLER },
	{ "callee", FIELD_ORDER, ORDER_CALLEE },
	{ "function", FIELD_KEY, GRANULARITY_FUNCTION },
	{ "srcline", FIELD_KEY, GRANULARITY_FUNCTION_AND_LINE },
	{ "address", FIELD_KEY, GRANULARITY_FUNCTION_AND_ADDRESS },
	{ "percent", FIELD_VALUE, VALUE_PERCENT },
	{ "period", FIELD_VALUE, VALUE_PERIOD },
	{ "count", FIELD_VALUE, VALUE_COUNT },
};

static char *parse_word(struct call_graph_option *option, const char *text)
{
	const struct word *found = NULL;

	for (const struct word *word = words; word < words + ARRAY_SIZE(words); word++) {
		if (strncasecmp(word->text, text, strlen(text)) != 0)
			continue;
		if (found)
			return xasprintf("'%s' could be %s or %s", text, found->text, word->text);
		found = word;
	}
	if (!found)
		return xasprintf(
			"'%s' is no type (fractal, graph, flat, folded, none), order (caller, callee),\n"
			"  key (function, srcline, address) or value (percent, period, count)",
			text);
	switch (found->field) {
	case FIELD_TYPE:
		option->type = found->value;
		break;
	case FIELD_ORDER:
		option->order = found->value;
		option->has_order = true;
		break;
	case FIELD_KEY:
		option->granularity = found->value;
		break;
	case FIELD_VALUE:
		option->value = found->value;
		break;
	}
	return NULL;
}

static char *parse_number(struct call_graph_option *option, const char *text, size_t position)
{
	uint64_t limit;

	if (position == 0) {
		option->has_threshold = true;
		if (parse_percent(text, 100, &option->threshold))
			return xasprintf("the threshold '%s' is no percentage from 0 to 100", text);
		return NULL;
	}
	if (position > 1)
		return xasprintf("'%s' is a third number, after the threshold and the limit", text);
	if (parse_integer(text, 0, UINT32_MAX, &limit))
		return xasprintf("the limit '%s' is no whole number", text);
	option->limit = limit;
	return NULL;
}

char *call_graph_option_parse(struct call_graph_option *option, const char *text)
{
	static const char separators[] = ", \t";
	AUTO_FREE char *copy = xstrdup(text);
	struct call_graph_option parsed = *option;
	size_t numbers = 0;
	char *rest = NULL;

	for (char *field = strtok_r(copy, separators, &rest); field;
	     field = strtok_r(NULL, separators, &rest)) {
		bool is_number = isdigit((unsigned char)*field) || *field == '.';
		char *problem = is_number ? parse_number(&parsed, field, numbers++) :
					    parse_word(&parsed, field);

		if (problem)
			return problem;
	}
	*option = parsed;
	return NULL;
}
