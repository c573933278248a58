/* What an annotation needs from files: its function's instructions, and source text. */
#pragma once

#include "graph/annotation.h"
#include "worker/worker.h"

struct annotate_paths {
	/* Its debug directories are also searched for the program. */
	struct worker_options names;
	/* An stb_ds array. */
	const char **source_dirs;
};

/* It borrows @paths. What it cannot find, it says in the annotation's remarks. */
struct annotator annotator_of_files(const struct annotate_paths *paths);
