/* Writes the man pages and the shell completions from the argp tables of the commands. */
#pragma once

#include <stdbool.h>

#include "cli/command.h"

struct manual_option {
	/* The heading that it stands under in the help, or NULL. */
	const char *heading;
	/* "-o" and "--output". One of them may be NULL. */
	char *short_form, *long_form;
	/* The placeholder of its value, such as FILE. NULL for a flag. */
	const char *value;
	bool value_is_optional;
	char *text;
};

struct manual_command {
	const struct command *command;
	/* A line for each way to call it. */
	char *operands;
	/* What the help says before the options, and after them. */
	char *description, *notes;
	struct manual_option *options;
};

/* @commands is an stb_ds array, in the order of the help. All write to standard output. */
void man_write_overview(const struct manual_command *commands);
void man_write_command(const struct manual_command *command, const char *date);
void completion_write_bash(const struct manual_command *commands);
void completion_write_zsh(const struct manual_command *commands);
