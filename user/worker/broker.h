/* Opens debug files on behalf of the worker, which is not trusted to ask only for those. */
#pragma once

#include "binary/debug_search.h"
#include "worker/worker.h"

/*
 * Opens @path, in the root of @file's process or in our own. It hands over only an ELF file that is
 * not a core dump, and that everyone may read, or belongs to @file's owner, or lies in a directory
 * that the user named. Returns a descriptor or a negative errno.
 */
int broker_open(const struct worker_options *options, const struct worker_file *file,
		enum debug_place place, const char *path);
