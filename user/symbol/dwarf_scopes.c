#include "symbol/dwarf_scopes.h"

#include <dwarf.h>

#include "base/containers.h"

struct walk {
	struct dwarf_scopes *scopes;
	const struct split_unit *split;
	struct address_range code;
	struct valued_range *ranges;
	/* For each entry whose children are being read, the scope that they are in. */
	uint32_t *enclosing;
	const uint8_t *unit_end;
};

static void add_range(struct address_range range, struct address_range code, uint32_t value,
		      struct valued_range **ranges)
{
	if (range.start >= code.start && range.start < code.end && range.start < range.end)
		arrput(*ranges, ((struct valued_range){ range.start, range.end, value }));
}

bool dwarf_add_ranges(Dwarf_Die *entry, struct address_range code, uint32_t value,
		      struct valued_range **ranges)
{
	ptrdiff_t before = arrlen(*ranges);
	Dwarf_Addr base, start, end;

	for (ptrdiff_t next = 0; (next = dwarf_ranges(entry, next, &base, &start, &end)) > 0;)
		add_range((struct address_range){ start, end }, code, value, ranges);
	return arrlen(*ranges) > before;
}

static bool add_scope_ranges(struct walk *walk, Dwarf_Die *entry, uint32_t scope)
{
	if (!walk->split)
		return dwarf_add_ranges(entry, walk->code, scope, &walk->ranges);

	AUTO_ARRFREE struct address_range *ranges = split_unit_ranges(walk->split, entry);
	ptrdiff_t before = arrlen(walk->ranges);

	array_for_each(range, ranges)
		add_range(*range, walk->code, scope, &walk->ranges);
	return arrlen(walk->ranges) > before;
}

/* Returns the scope that @entry's children are in. A later scope outranks those around it. */
static uint32_t visit(struct walk *walk, Dwarf_Die *entry, int tag)
{
	uint32_t outer = arrlast(walk->enclosing);
	uint32_t scope = arrlen(walk->scopes->scopes);

	if (tag != DW_TAG_subprogram && tag != DW_TAG_inlined_subroutine)
		return outer;
	/* The calls within a function that was dropped, or is only a pattern for inlining. */
	if (tag == DW_TAG_inlined_subroutine && outer == RANGE_MAP_NONE)
		return outer;
	if (!(dwarf_hasattr(entry, DW_AT_low_pc) || dwarf_hasattr(entry, DW_AT_ranges)) ||
	    !add_scope_ranges(walk, entry, scope)) {
		if (tag == DW_TAG_subprogram)
			return RANGE_MAP_NONE;
	}
	arrput(walk->scopes->scopes,
	       ((struct dwarf_scope){ entry->addr,
				      tag == DW_TAG_subprogram ? RANGE_MAP_NONE : outer }));
	return scope;
}

/* Compilers define functions within all of these. */
static bool may_hold_code(int tag)
{
	switch (tag) {
	case DW_TAG_subprogram:
	case DW_TAG_inlined_subroutine:
	case DW_TAG_lexical_block:
	case DW_TAG_try_block:
	case DW_TAG_catch_block:
	case DW_TAG_namespace:
	case DW_TAG_module:
	case DW_TAG_class_type:
	case DW_TAG_structure_type:
	case DW_TAG_union_type:
	case DW_TAG_enumeration_type:
		return true;
	default:
		return false;
	}
}

/*
 * Steps over @entry and its children. After the last of a list it goes on from the list's end:
 * asking for the parent's sibling would read all the children again.
 */
static bool step_over(struct walk *walk, Dwarf_Die *entry)
{
	Dwarf_Die next = {};
	int result = dwarf_siblingof(entry, &next);

	if (result == 0) {
		*entry = next;
		return true;
	}

	uint8_t *position = next.addr;

	if (result < 0 || !position)
		return false;
	for (; position < walk->unit_end && !*position && arrlen(walk->enclosing); position++)
		(void)arrpop(walk->enclosing);
	*entry = (Dwarf_Die){ .addr = position, .cu = entry->cu };
	return position < walk->unit_end && arrlen(walk->enclosing);
}

static const uint8_t *end_of_unit(Dwarf_Die *top)
{
	Dwarf *dwarf = dwarf_cu_getdwarf(top->cu);
	Dwarf_Off next;
	Dwarf_Die last;

	/* The unit's length is as the file gives it. dwarf_offdie() holds it to the section. */
	if (dwarf_next_unit(dwarf, dwarf_dieoffset(top) - dwarf_cuoffset(top), &next, NULL, NULL,
			    NULL, NULL, NULL, NULL, NULL) ||
	    !dwarf_offdie(dwarf, next - 1, &last))
		return top->addr;
	return (const uint8_t *)last.addr + 1;
}

void dwarf_scopes_init(struct dwarf_scopes *scopes, Dwarf_Die *top, const struct split_unit *split,
		       struct address_range code)
{
	struct walk walk = { scopes, split, code, .unit_end = end_of_unit(top) };
	Dwarf_Die entry, child;

	*scopes = (struct dwarf_scopes){ top->cu };
	arrput(walk.enclosing, RANGE_MAP_NONE);
	for (bool more = !dwarf_child(top, &entry); more;) {
		int tag = dwarf_tag(&entry);
		uint32_t scope = visit(&walk, &entry, tag);

		if (may_hold_code(tag) && !dwarf_child(&entry, &child)) {
			arrput(walk.enclosing, scope);
			entry = child;
		} else {
			more = step_over(&walk, &entry);
		}
	}
	range_map_init(&scopes->by_address, walk.ranges, arrlen(walk.ranges));
	arrfree(walk.ranges);
	arrfree(walk.enclosing);
}

void dwarf_scopes_deinit(struct dwarf_scopes *scopes)
{
	arrfree(scopes->scopes);
	range_map_deinit(&scopes->by_address);
}
