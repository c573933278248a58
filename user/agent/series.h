/* A window as requests: one for each origin, split to fit the limits of servers. */
#pragma once

#include "agent/protocol.h"

struct series_request {
	/* Its bytes are NULL for a single stack that no server would take. */
	struct push_body body;
	/* The same window is always split the same way. */
	uint32_t number;
	uint64_t origin_hash;
};

/* Returns 0 to go on. */
typedef int series_sender(void *context, const struct series_request *request);

/* Hands each of @window's requests to @send, and returns what stopped it, or 0. */
int series_split(const struct profile *window, const struct push_protocol *protocol,
		 const struct origin_label *labels, series_sender *send, void *context);
