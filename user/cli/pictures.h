/* Pictures for the commands that draw one. */
#pragma once

#include "cli/filter_options.h"
#include "picture/picture.h"

#define SVG_ENDINGS ".svg"
#define HTML_ENDINGS ".html", ".htm"
#define DOT_ENDINGS ".dot", ".gv"

/* Whether @path ends as an SVG, HTML or dot file does, in any letter case. */
bool pictures_path_is_picture(const char *path);

/*
 * Draws all of @profile's default sample type, as the picture that @path names. Words its own
 * failures, except those to write.
 */
int pictures_write(const char *path, const struct profile *profile, FILE *out);

/* Draws what @filters keep of @profile with @draw, and fails like pictures_write(). */
int pictures_draw(void (*draw)(FILE *, const struct picture *), const struct profile *profile,
		  const struct filter_options *filters, struct picture_options options, FILE *out);
