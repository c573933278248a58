/* Building lines of printable text that fit the summary's width. Strings are the caller's. */
#pragma once

#include "graph/display_name.h"

#define ELLIPSIS "..."

/* A long name keeps its end, where the function is, and a little of its start. */
char *line_name(const struct display_name *display_name);

/* As text_append(). */
void line_append_name(char **text, const char *before, const struct display_name *display_name);
/* Adds @more only if the line still fits. */
bool line_append_fitting(char **line, const char *separator, const char *more);

/* How many bytes at the start of @text fit in @columns. */
int line_fitting_bytes(const char *text, int columns);
