/* The functions and inlined calls of one compilation unit, by address. */
#pragma once

#include <elfutils/libdw.h>

#include "binary/load_image.h"
#include "symbol/range_map.h"
#include "symbol/split_unit.h"

struct dwarf_scope {
	/* A Dwarf_Die's @addr. */
	void *entry;
	/* The scope that this one is inlined in, or RANGE_MAP_NONE for a physical function. */
	uint32_t caller;
};

/* Zeroed, it is empty. */
struct dwarf_scopes {
	Dwarf_CU *unit;
	struct dwarf_scope *scopes;
	/* To the innermost scope. */
	struct range_map by_address;
};

/*
 * Walks the unit whose top entry is @top, in @split unless that is NULL. Ranges that start outside
 * @code were dropped in linking.
 */
void dwarf_scopes_init(struct dwarf_scopes *scopes, Dwarf_Die *top, const struct split_unit *split,
		       struct address_range code);
void dwarf_scopes_deinit(struct dwarf_scopes *scopes);

/* Adds @entry's ranges within @code to the stb_ds array @ranges. Returns whether it has any. */
bool dwarf_add_ranges(Dwarf_Die *entry, struct address_range code, uint32_t value,
		      struct valued_range **ranges);

static inline Dwarf_Die dwarf_scopes_entry(const struct dwarf_scopes *scopes, uint32_t scope)
{
	return (Dwarf_Die){ .addr = scopes->scopes[scope].entry, .cu = scopes->unit };
}
