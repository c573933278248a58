/* The programs and libraries of one profile, or of two that are compared, matched across builds. */
#pragma once

#include "profile/profile.h"

#define MOST_COMPARED 2

/* Zeroed, it is empty. */
struct dso_table {
	const struct profile *profiles[MOST_COMPARED];
	size_t profile_count;
	/* File names without a library's version, and by their id an stb_ds array. */
	struct interner names;
	struct dso *dsos;
	/* By side and mapping id. */
	uint32_t *of_mapping[MOST_COMPARED];
	struct interner build_ids[MOST_COMPARED];
	/* The names in DSOs that are stripped on one side only. */
	struct interner exported;
};

void dso_table_init(struct dso_table *table, const struct profile *const *profiles, size_t count);
void dso_table_deinit(struct dso_table *table);

/* Equal for the builds of one program or library. */
uint32_t dso_table_find(const struct dso_table *table, size_t side, mapping_id mapping);
const char *dso_table_name(const struct dso_table *table, uint32_t dso);
bool dso_table_is_program(const struct dso_table *table, uint32_t dso);

/*
 * By mapping id, for the caller to free: where the other side has no DWARF, and so no inlined
 * calls. NULL where there is no such mapping.
 */
bool *dso_table_unmatched_inlines(const struct dso_table *table, size_t side);

/*
 * A name for @frame that means the same on the other side, for the caller to free; NULL where its
 * own does. Addresses and the marks of a compiler's copies, such as ".isra.0", hold for one build.
 */
char *dso_table_comparable_name(const struct dso_table *table, size_t side,
				const struct frame *frame);
