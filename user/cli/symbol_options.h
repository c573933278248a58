/* The options that say where names come from, for every command that names addresses. */
#pragma once

#include <argp.h>

/*
 * An argp child whose input is a struct worker_options that holds the command's defaults. Its
 * @debug_dirs become an stb_ds array, which may be left to the end of the program.
 */
extern const struct argp symbol_options_argp;

struct worker_options;

/* What --debug-dir does, for a command that has only that option. */
void symbol_options_add_debug_dir(struct argp_state *state, struct worker_options *worker,
				  const char *path);
