#include "cli/pictures.h"

#include <string.h>

#include "cli/output_format.h"
#include "picture/dot.h"
#include "picture/html.h"
#include "picture/svg.h"

static const struct picture_kind {
	const char *endings[MAX_FORMAT_ENDINGS];
	void (*draw)(FILE *out, const struct picture *picture);
} kinds[] = {
	{ { SVG_ENDINGS }, svg_write },
	{ { HTML_ENDINGS }, html_write },
	{ { DOT_ENDINGS }, dot_write },
};

static const struct picture_kind *kind_of(const char *path)
{
	const char *ending = strrchr(path, '.') ?: "";

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		for (const char *const *known = kinds[i].endings; *known; known++) {
			if (strcasecmp(ending, *known) == 0)
				return &kinds[i];
		}
	}
	return NULL;
}

bool pictures_path_is_picture(const char *path)
{
	return kind_of(path);
}

int pictures_write(const char *path, const struct profile *profile, FILE *out)
{
	return pictures_draw(kind_of(path)->draw, profile, &(struct filter_options){},
			     (struct picture_options){}, out);
}

int pictures_draw(void (*draw)(FILE *, const struct picture *), const struct profile *profile,
		  const struct filter_options *filters, struct picture_options options, FILE *out)
{
	AUTO_SELECTION struct selection *selection = NULL;
	int error = filter_options_select(filters, profile, &selection);

	options.has_percent_limit = filters->has_percent_limit;
	options.percent_limit = filters->percent_limit;
	if (!error)
		draw(out, &(struct picture){ { .after = selection }, options });
	return error;
}
