/* A row's call graph as text: a tree, or its whole chains. */
#pragma once

#include "graph/report.h"
#include "view/wording.h"

void tree_text_print(const struct terminal *terminal, const struct report *report,
		     struct call_tree *tree, bool full_names);

/* Prints the names in the stb_ds array @path with @separator between them. */
void tree_text_print_path(FILE *out, const struct display_name **path, const char *separator,
			  bool full_names);
