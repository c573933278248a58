/*
 * Where functions start in their source, for units built with line tables only, which do not say.
 * It is read off the lines that a function's own code has, in all its inlined copies.
 */
#pragma once

#include "symbol/dwarf_scopes.h"
#include "symbol/line_table.h"

/*
 * By scope, for the caller to free: the file that has most of its function's lines, and the first
 * of them there. The line is 0 where it has none.
 */
struct line_place *dwarf_starts_estimate(const struct dwarf_scopes *scopes,
					 const struct line_table *lines);
