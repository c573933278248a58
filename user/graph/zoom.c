#include "graph/zoom.h"

#include "base/containers.h"

static regex_t *compile(const char *text)
{
	AUTO_FREE regex_t *pattern = xmalloc(sizeof(*pattern));

	return regcomp(pattern, text, REG_EXTENDED | REG_NOSUB) ? NULL : TAKE(pattern);
}

bool zoom_push(struct zoom **zooms, struct zoom zoom, const char *name)
{
	if (zoom.kind == ZOOM_HIDE || zoom.kind == ZOOM_SHOW) {
		zoom.pattern = compile(name);
		if (!zoom.pattern)
			return false;
	}
	zoom.dso = xstrdup(zoom.dso ?: "");
	arrput(zoom.names, xstrdup(name));
	arrput(*zooms, zoom);
	return true;
}

void zoom_remove(struct zoom *zooms, size_t position)
{
	struct zoom *zoom = &zooms[position];

	if (zoom->pattern)
		regfree(zoom->pattern);
	free(zoom->pattern);
	free((char *)zoom->dso);
	free(zoom->names[0]);
	arrfree(zoom->names);
	arrdel(zooms, position);
}

int zoom_find(const struct zoom *zooms, enum zoom_kind kind)
{
	int position = arrlen(zooms) - 1;

	while (position >= 0 && zooms[position].kind != kind)
		position--;
	return position;
}

struct filter zoom_filter(const struct zoom *zooms, struct filter filter)
{
	array_for_each(zoom, zooms) {
		if (zoom->kind == ZOOM_FUNCTION)
			filter.from_function =
				(struct function_in_dso){ zoom->names[0], zoom->dso };
		else if (zoom->kind == ZOOM_HIDE)
			filter.hide = zoom->pattern;
		else if (zoom->kind == ZOOM_SHOW)
			filter.show = zoom->pattern;
		else if (zoom->kind == ZOOM_DSO)
			filter.dsos = zoom->names;
		else
			filter.labels[zoom->label] = zoom->names;
	}
	return filter;
}
