/* A window as Pyroscope wants it: one request for each service, split to fit the server's limits.
 */
#pragma once

#include "profile/profile.h"

#define SERIES_MOST_LABELS 30
/* __name__, service_name, host, container and pod. */
#define SERIES_OWN_LABELS 5

struct series_label {
	char *name;
	char *value;
};

/* Adds "NAME=VALUE" to an stb_ds array of labels. Words its own failure. */
int series_label_add(struct series_label **labels, const char *text);
void series_labels_free(struct series_label *labels);

struct series_request {
	/* NULL for a single stack that no server would take. */
	const void *body;
	size_t size;
	/* The same window is always split the same way. */
	uint32_t number;
};

/* Returns 0 to go on. */
typedef int series_sender(void *context, const struct series_request *request);

/*
 * Hands @window's requests from number @first on to @send, and returns what stopped it, or 0.
 * @labels, an stb_ds array, go on every series, in place of our own of the same name.
 */
int series_split(const struct profile *window, const struct series_label *labels, uint32_t first,
		 series_sender *send, void *context);
