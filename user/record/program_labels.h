/* The labels that a program has put on its own work, such as a goroutine's pprof labels. */
#pragma once

#include "profile/profile.h"
#include "runtime/code_names.h"

/*
 * Appends to the stb_ds array @labels those of a count_key's @id. Returns false if some are
 * missing. A name that the recorder uses itself gets "go." in front.
 */
bool program_labels_add(struct profile *profile, struct code_names *codes, uint64_t id,
			struct label **labels);
