/*
 * The model of a profile: interned strings, mappings, frames, stacks and label sets, and samples
 * that tie a stack and a label set to one value per sample type. Ids are dense and count from 0,
 * which is always the empty thing. What an accessor returns lives as long as the profile, except
 * for a sample and its values, which move when a sample is added.
 */
#pragma once

#include <stdbool.h>

#include "base/interner.h"
#include "base/memory.h"
#include "profile/held_memory.h"
#include "profile/processes.h"
#include "profile/timeline.h"

typedef uint32_t string_id;
typedef uint32_t mapping_id;
typedef uint32_t frame_id;
typedef uint32_t stack_id;
typedef uint32_t label_set_id;

/* Reserved frames. All but the last three stand at the root of a stack and have no mapping. */
#define FRAME_NAME_TRUNCATED "[truncated]"
#define FRAME_NAME_EXEC "[exec]"
#define FRAME_NAME_EXIT "[exit]"
#define FRAME_NAME_OUTSIDE "[outside]"
#define FRAME_NAME_KERNEL "[kernel]"
#define FRAME_NAME_UNKNOWN "[unknown]"
/* Calls that are known to be inlined there, and cannot be named. */
#define FRAME_NAME_INLINED "[inlined]"

/* Parts a waiter's frames from those of its waker, which follow from their own root. */
#define FRAME_NAME_WOKEN_BY "[woken by]"

#define MAPPING_KERNEL "[kernel.kallsyms]"
#define MAPPING_JIT "[jit]"
#define MAPPING_VDSO "[vdso]"

#define LABEL_COMM "comm"
#define LABEL_CGROUP "cgroup"
#define LABEL_CONTAINER "container"
#define LABEL_POD "pod"
#define LABEL_STATE "state"
/* The name of a sample type, in a profile of several events. */
#define LABEL_EVENT "event"
#define LABEL_PID "pid"
#define LABEL_TID "tid"
/* The command that ended a wait. Only a waker in the scope has the two numbers. */
#define LABEL_WAKER "waker"
#define LABEL_WAKER_PID "waker_pid"
#define LABEL_WAKER_TID "waker_tid"
/* The name of the futex that was waited on. */
#define LABEL_LOCK "lock"

#define SAMPLE_TYPE_SAMPLES "samples"
#define SAMPLE_TYPE_CPU "cpu"
#define SAMPLE_TYPE_OFF_CPU "off_cpu"
#define SAMPLE_TYPE_WALL "wall"
#define SAMPLE_TYPE_BRANCHES "branches"
#define UNIT_COUNT "count"
#define UNIT_NANOSECONDS "nanoseconds"

#define AUTO_PROFILE CLEANUP(profile_destroy_indirect)

/* One file of code. */
struct mapping {
	string_id path;
	/* In hexadecimal. */
	string_id build_id;
};

/* An inlined call is a frame of its own, with the address and mapping of the frame before it. */
struct frame {
	/* The address that was looked up, as an offset in its file. */
	uint64_t address;
	mapping_id mapping;
	string_id name;
	string_id file;
	uint32_t line : 31;
	uint32_t inlined : 1;
	/* The rest tells a function from others of its name. Each is 0 where unknown. */
	/* The line on which its definition starts: in @start_file, or in @file where that is 0. */
	uint32_t start_line;
	string_id start_file;
	/* Its name and what sets overloads apart, such as "java.util.List.add(int, Object)". */
	string_id signature;
	/* Always 0. It takes the place of padding, since frames are hashed as bytes. */
	uint32_t unused;
};

/* Root first. */
struct stack {
	const frame_id *frames;
	size_t depth;
};

/* Numeric where @text is 0. */
struct label {
	string_id key;
	string_id text;
	int64_t number;
};

struct label_set {
	const struct label *labels;
	size_t count;
};

struct sample {
	stack_id stack;
	label_set_id labels;
};

/* A stack's first row is found by the stack's id, which spares most rows a probe of a large table.
 */
struct sample_rows {
	uint32_t count;
	/* stb_ds arrays: by row, and by stack id its first row plus one. */
	struct sample *rows;
	uint32_t *first_rows;
	/* The samples that are not their stack's first, and by id among those their rows. */
	struct interner others;
	uint32_t *other_rows;
};

struct sample_type {
	string_id name;
	string_id unit;
};

struct profile {
	struct interner strings, mappings, frames, stacks, label_sets;
	struct sample_rows samples;
	/* These three are stb_ds arrays. @values has one row a sample, one column a type. */
	struct sample_type *types;
	int64_t *values;
	string_id *comments;
	size_t default_type;
	struct sample_type period_type;
	int64_t period;
	/* Since the epoch; 0 where unknown. */
	int64_t start_ns;
	int64_t duration_ns;
	/* See profile_frame_inputs(). An stb_ds array by frame id, which may end early. */
	uint64_t *frame_inputs;
	size_t merges;
	struct timeline timeline;
	struct processes processes;
	struct latest_windows latest_windows;
};

struct profile *profile_create(void);
void profile_destroy(struct profile *profile);

/* Each of these returns the id of an equal thing where the profile already has one. */
string_id profile_add_string(struct profile *profile, const char *text);
string_id profile_add_substring(struct profile *profile, const char *text, size_t length);
mapping_id profile_add_mapping(struct profile *profile, const char *path, const char *build_id);
frame_id profile_add_frame(struct profile *profile, const struct frame *frame);
frame_id profile_add_reserved_frame(struct profile *profile, const char *name);
stack_id profile_add_stack(struct profile *profile, const frame_id *frames, size_t depth);
/* Sorts @labels. */
label_set_id profile_add_label_set(struct profile *profile, struct label *labels, size_t count);
/* Returns the type's column. Samples that are already there get 0 in it. */
size_t profile_add_type(struct profile *profile, const char *name, const char *unit);

/* The values of the sample with this stack and labels, all 0 if it is new, to be added to. */
int64_t *profile_add_sample(struct profile *profile, stack_id stack, label_set_id labels);
/* The same in two steps, for a caller that needs the sample's row. */
uint32_t profile_add_row(struct profile *profile, stack_id stack, label_set_id labels);
int64_t *profile_row_values(struct profile *profile, uint32_t sample);

size_t profile_type_count(const struct profile *profile);
/* The column of the type called @name, or -1. */
int profile_find_type(const struct profile *profile, const char *name);
const int64_t *profile_sample_values(const struct profile *profile, uint32_t sample);
int64_t profile_column_total(const struct profile *profile, size_t column);
const struct label *profile_find_label(const struct profile *profile, label_set_id labels,
				       const char *key);

static inline void profile_destroy_indirect(struct profile **profile)
{
	profile_destroy(*profile);
}

static inline const char *profile_string(const struct profile *profile, string_id id)
{
	return interner_key(&profile->strings, id);
}

static inline const struct mapping *profile_mapping(const struct profile *profile, mapping_id id)
{
	return interner_key(&profile->mappings, id);
}

static inline const char *frame_mapping_path(const struct profile *profile,
					     const struct frame *frame)
{
	return profile_string(profile, profile_mapping(profile, frame->mapping)->path);
}

/* The kernel's own file, by any tool's name for it, or a module's. */
bool mapping_is_kernel(const char *path);

static inline const struct frame *profile_frame(const struct profile *profile, frame_id id)
{
	return interner_key(&profile->frames, id);
}

static inline struct stack profile_stack(const struct profile *profile, stack_id id)
{
	return (struct stack){ interner_key(&profile->stacks, id),
			       interner_key_size(&profile->stacks, id) / sizeof(frame_id) };
}

static inline struct label_set profile_label_set(const struct profile *profile, label_set_id id)
{
	return (struct label_set){ interner_key(&profile->label_sets, id),
				   interner_key_size(&profile->label_sets, id) /
					   sizeof(struct label) };
}

/* @sample runs from 0 to profile->samples.count. */
static inline const struct sample *profile_sample(const struct profile *profile, uint32_t sample)
{
	return &profile->samples.rows[sample];
}
