/* OpenTelemetry's profiles, in protobuf. A file holds the same bytes as the body of a request. */
#pragma once

#include "profile/origin.h"

/* The signal is alpha, and its messages have changed from one release to the next. */
#define OTLP_VERSION "v1development of opentelemetry-proto 1.11"
#define OTLP_SERVICE_NAME "service.name"

void otlp_write(const struct profile *profile, FILE *out);

/*
 * The samples of @origins, one resource each, for the caller to free. @labels, an stb_ds array, are
 * attributes of every resource, in place of our own of the same name.
 */
void *otlp_encode(const struct profile *profile, const struct origin *origins, size_t origin_count,
		  const struct origin_label *labels, size_t *size);
