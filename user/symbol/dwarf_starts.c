#include "symbol/dwarf_starts.h"

#include <dwarf.h>

#include "base/containers.h"
#include "base/interner.h"

/* The lines of one function in one file. */
struct file_share {
	uint32_t function, count;
	struct line_place first;
};

struct estimate {
	/* Keyed by function and file. */
	struct interner keys;
	struct file_share *shares;
};

static void count_line(struct estimate *estimate, uint32_t function, struct line_place place)
{
	if (!place.line)
		return;

	uint32_t key[] = { function, place.file };
	uint32_t id = interner_add(&estimate->keys, key, sizeof(key));

	if (id == arrlenu(estimate->shares))
		arrput(estimate->shares, ((struct file_share){ function, 0, place }));
	estimate->shares[id].count++;
	estimate->shares[id].first.line = MIN(estimate->shares[id].first.line, place.line);
}

static uint32_t number_of(Dwarf_Die *entry, unsigned int name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word value;

	return dwarf_formudata(dwarf_attr(entry, name, &attribute), &value) ? 0 : value;
}

/* By scope, a number below the count of scopes that the copies of one function share. */
static uint32_t *number_functions(const struct dwarf_scopes *scopes)
{
	CLEANUP(interner_deinit) struct interner origins = {};
	uint32_t *functions = xcalloc(arrlenu(scopes->scopes), sizeof(*functions));

	for (uint32_t scope = 0; scope < arrlenu(scopes->scopes); scope++) {
		Dwarf_Die entry = dwarf_scopes_entry(scopes, scope), origin;
		Dwarf_Attribute attribute;

		if (!dwarf_formref_die(dwarf_attr(&entry, DW_AT_abstract_origin, &attribute),
				       &origin))
			origin = entry;
		functions[scope] = interner_add(&origins, &origin.addr, sizeof(origin.addr));
	}
	return functions;
}

static void count_lines(struct estimate *estimate, const struct dwarf_scopes *scopes,
			const struct line_table *lines, const uint32_t *functions)
{
	array_for_each(row, lines->rows) {
		uint32_t scope = range_map_find(&scopes->by_address, row->address);
		struct line_place place;

		/* Of several rows at one address, only the last holds. */
		if (scope != RANGE_MAP_NONE && line_table_find(lines, row->address, &place))
			count_line(estimate, functions[scope], place);
	}
	for (uint32_t scope = 0; scope < arrlenu(scopes->scopes); scope++) {
		Dwarf_Die entry = dwarf_scopes_entry(scopes, scope);
		uint32_t caller = scopes->scopes[scope].caller;

		if (caller != RANGE_MAP_NONE)
			count_line(estimate, functions[caller],
				   (struct line_place){ number_of(&entry, DW_AT_call_file),
							number_of(&entry, DW_AT_call_line) });
	}
}

struct line_place *dwarf_starts_estimate(const struct dwarf_scopes *scopes,
					 const struct line_table *lines)
{
	size_t count = arrlenu(scopes->scopes);
	AUTO_FREE uint32_t *functions = number_functions(scopes);
	AUTO_FREE struct file_share *largest = xcalloc(count, sizeof(*largest));
	struct line_place *starts = xcalloc(count, sizeof(*starts));
	struct estimate estimate = {};

	count_lines(&estimate, scopes, lines, functions);
	array_for_each(share, estimate.shares) {
		if (share->count > largest[share->function].count)
			largest[share->function] = *share;
	}
	for (uint32_t scope = 0; scope < count; scope++)
		starts[scope] = largest[functions[scope]].first;
	interner_deinit(&estimate.keys);
	arrfree(estimate.shares);
	return starts;
}
