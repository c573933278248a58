/* Gives the windows of --memory their labels and their two sample types. */
#pragma once

#include "capture/sampler.h"
#include "profile/profile.h"

/* A zeroed struct has seen no window. */
struct memory_windows {
	/* The pids that held something at the last window's end, and had not ended. */
	struct interner holders;
	/* Those that were kept as they exited. They stand until a later window holds anything. */
	struct interner exited;
};

void memory_windows_deinit(struct memory_windows *windows);

/* Appends to the stb_ds array @labels those that @key's state stands for. */
void memory_window_add_labels(struct profile *profile, const struct count_key *key,
			      struct label **labels);

void memory_window_add_losses(struct profile *profile, const struct memory_losses *losses);

/* Takes over @profile, in which bytes touched and bytes held still share a column. */
struct profile *memory_window_complete(struct memory_windows *windows, struct profile *profile);
