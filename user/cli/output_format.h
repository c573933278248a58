/* Choosing what a command writes, and where: -f FORMAT and -o FILE. */
#pragma once

#include "view/terminal.h"

#define MAX_FORMAT_ENDINGS 5

/* A command's table of these starts with its default and ends with a zeroed one. */
struct output_format {
	const char *name;
	const char *endings[MAX_FORMAT_ENDINGS];
	/* @subject is the command's own. Words its failures, except those to write. */
	int (*write)(const void *subject, const struct terminal *out);
	bool binary;
	/* It is read by people, so a terminal gets it through the pager. */
	bool paged;
};

/* By @name, else by @path's ending; either may be NULL. Exits with EXIT_USAGE if none fits. */
const struct output_format *output_format_choose(const struct output_format *formats,
						 const char *name, const char *path);

/* To standard output where @path is NULL or "-". Words its own failure. */
int output_format_write(const struct output_format *format, const void *subject, const char *path);
