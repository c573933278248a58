/* The kernel's sources of events, as sysfs describes them. */
#pragma once

#include "capture/event.h"

/* Returns 0 or -ENOENT. */
int pmu_type(const char *pmu, uint32_t *type);

/*
 * Sets the type and configuration of @event from @terms, such as "mem-loads,ldlat=30" or
 * "event=0x3c,umask=1". Returns NULL, or what is wrong with them for the caller to free.
 */
char *pmu_parse_terms(const char *pmu, const char *terms, struct event *event);
