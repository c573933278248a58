/* Finds the files that uprobes name, as the target sees them, and has a worker find the sites. */
#pragma once

#include "record/target.h"

/* Sets .file in each event that needs one. Words its failure. Either way, the other follows. */
int probe_files_open(struct record_options *options, const struct target *target);
void probe_files_close(struct record_options *options);
