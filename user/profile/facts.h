/*
 * Facts about a recording, kept among a profile's comments as "stacktally.KEY=VALUE".
 * A key that starts with "count." holds a number, which a merge adds up.
 */
#pragma once

#include "profile/profile.h"

#define FACT_PREFIX "stacktally."
#define FACT_COUNT_PREFIX "count."

#define FORMAT_VERSION 1
#define FACT_FORMAT "format"
/* The name of the profiled command, without its arguments. */
#define FACT_PROGRAM "program"
#define FACT_VERSION "version"
#define FACT_HOST "host"
#define FACT_KERNEL "kernel"
#define FACT_CPUS "cpus"
#define FACT_EVENT "event"
#define FACT_CALL_GRAPH "call_graph"
/* Followed by a file's build id, or else its path. A merge keeps it. */
#define FACT_CODE_LAYOUT "code_layout."

/* NULL where the profile has no such fact. */
const char *profile_fact(const struct profile *profile, const char *key);
void profile_set_fact(struct profile *profile, const char *key, const char *value);

/* @name is the key without "count.". A count that is absent is 0. */
uint64_t profile_count(const struct profile *profile, const char *name);
void profile_add_count(struct profile *profile, const char *name, uint64_t amount);

/* That a file's frames are unnamed for a @cause that only the recorder can know. */
void profile_note_unread_file(struct profile *profile, const char *cause, const char *path);
bool profile_has_unread_file(const struct profile *profile, const char *cause, const char *path);
