/* Zooming: the filters that a TUI lays over those of its command line, one at a time. */
#pragma once

#include "graph/filter.h"

enum zoom_kind {
	/* As --comms, --pid and their like. */
	ZOOM_LABEL,
	/* As --dsos. */
	ZOOM_DSO,
	/* As --from, with a whole name. */
	ZOOM_FUNCTION,
	/* As --hide and --show. Their name is a regular expression. */
	ZOOM_HIDE,
	ZOOM_SHOW,
};

struct zoom {
	enum zoom_kind kind;
	/* For people: the label's key, "dso", "function", "hide" or "show". */
	const char *subject;
	enum label_filter label;
	/* An stb_ds array of the one name, as a filter wants it. */
	char **names;
	regex_t *pattern;
	/* Of a function, since another library may have a namesake. zoom_push() copies it. */
	const char *dso;
};

/* Adds @zoom, with @name filled in, to an stb_ds array. False if @name makes no valid pattern. */
bool zoom_push(struct zoom **zooms, struct zoom zoom, const char *name);
void zoom_remove(struct zoom *zooms, size_t position);
/* The position of the last zoom of @kind, or -1. */
int zoom_find(const struct zoom *zooms, enum zoom_kind kind);

/* Each zoom takes the place of @filter's field of the same meaning. The result borrows. */
struct filter zoom_filter(const struct zoom *zooms, struct filter filter);
