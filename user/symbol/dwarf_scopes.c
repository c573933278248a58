#include "symbol/dwarf_scopes.h"

#include <dwarf.h>

#include "base/containers.h"

#define DEEPEST_NAMESPACE 64
#define LONGEST_NAMESPACE_NAME 256

struct dwarf_anonymous {
	const void *entry;
	char *namespace;
};

/* An entry whose children are being read. */
struct open_entry {
	/* The scope that they are in. */
	uint32_t scope;
	/* Its name, if it is a namespace. */
	const char *namespace;
};

struct walk {
	struct dwarf_scopes *scopes;
	struct address_range code;
	struct valued_range *ranges;
	struct open_entry *enclosing;
	const uint8_t *unit_end;
};

bool dwarf_add_ranges(Dwarf_Die *entry, struct address_range code, uint32_t value,
		      struct valued_range **ranges)
{
	ptrdiff_t before = arrlen(*ranges);
	Dwarf_Addr base, start, end;

	for (ptrdiff_t next = 0; (next = dwarf_ranges(entry, next, &base, &start, &end)) > 0;) {
		if (start >= code.start && start < code.end && start < end)
			arrput(*ranges, ((struct valued_range){ start, end, value }));
	}
	return arrlen(*ranges) > before;
}

static void note_if_anonymous(struct walk *walk, Dwarf_Die *entry)
{
	if (!arrlast(walk->enclosing).namespace || arrlen(walk->enclosing) > DEEPEST_NAMESPACE ||
	    !dwarf_hasattr(entry, DW_AT_name) || dwarf_hasattr(entry, DW_AT_linkage_name) ||
	    *(dwarf_diename(entry) ?: "") != '{')
		return;

	char *path = NULL;

	array_for_each(open, walk->enclosing) {
		if (open->namespace) {
			AUTO_FREE char *outer = path;

			path = xasprintf("%s%s%.*s", outer ?: "", outer ? "::" : "",
					 LONGEST_NAMESPACE_NAME, open->namespace);
		}
	}
	arrput(walk->scopes->anonymous, ((struct dwarf_anonymous){ entry->addr, path }));
}

/* Returns the scope that @entry's children are in. A later scope outranks those around it. */
static uint32_t visit(struct walk *walk, Dwarf_Die *entry, int tag)
{
	uint32_t outer = arrlast(walk->enclosing).scope;
	uint32_t scope = arrlen(walk->scopes->scopes);

	if (tag != DW_TAG_subprogram && tag != DW_TAG_inlined_subroutine)
		return outer;
	/* The calls within a function that was dropped, or is only a pattern for inlining. */
	if (tag == DW_TAG_inlined_subroutine && outer == RANGE_MAP_NONE)
		return outer;
	if (!(dwarf_hasattr(entry, DW_AT_low_pc) || dwarf_hasattr(entry, DW_AT_ranges)) ||
	    !dwarf_add_ranges(entry, walk->code, scope, &walk->ranges)) {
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
	Dwarf_Off offset = dwarf_dieoffset(top), next;

	if (dwarf_next_unit(dwarf_cu_getdwarf(top->cu), offset - dwarf_cuoffset(top), &next, NULL,
			    NULL, NULL, NULL, NULL, NULL, NULL))
		return top->addr;
	return (const uint8_t *)top->addr + (next - offset);
}

void dwarf_scopes_init(struct dwarf_scopes *scopes, Dwarf_Die *top, struct address_range code)
{
	struct walk walk = { scopes, code, .unit_end = end_of_unit(top) };
	Dwarf_Die entry, child;

	*scopes = (struct dwarf_scopes){ top->cu };
	arrput(walk.enclosing, (struct open_entry){ RANGE_MAP_NONE });
	for (bool more = !dwarf_child(top, &entry); more;) {
		int tag = dwarf_tag(&entry);
		uint32_t scope = visit(&walk, &entry, tag);

		if (tag == DW_TAG_subprogram)
			note_if_anonymous(&walk, &entry);
		if (may_hold_code(tag) && !dwarf_child(&entry, &child)) {
			const char *name = tag == DW_TAG_namespace ? dwarf_diename(&entry) : NULL;

			arrput(walk.enclosing, ((struct open_entry){ scope, name }));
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
	array_for_each(function, scopes->anonymous)
		free(function->namespace);
	arrfree(scopes->anonymous);
	arrfree(scopes->scopes);
	range_map_deinit(&scopes->by_address);
}

static int compare_entries(const void *entry, const void *element)
{
	const struct dwarf_anonymous *function = element;

	return (entry > function->entry) - (entry < function->entry);
}

const char *dwarf_scopes_namespace(const struct dwarf_scopes *scopes, Dwarf_Die *entry)
{
	Dwarf_Attribute attribute;
	Dwarf_Die origin;

	if (!scopes->anonymous)
		return NULL;
	if (!dwarf_formref_die(dwarf_attr(entry, DW_AT_abstract_origin, &attribute), &origin))
		origin = *entry;

	const struct dwarf_anonymous *found =
		bsearch(origin.addr, scopes->anonymous, arrlenu(scopes->anonymous), sizeof(*found),
			compare_entries);

	return found ? found->namespace : NULL;
}
