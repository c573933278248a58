/* Which lines of one version of a file became which of another. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/*
 * Fills @partners with a position in @many for each of @few, in order, so that all have moved by
 * nearly the same number of lines. Both lists ascend, and 0 < @few_count <= @many_count.
 */
void align_lines(const uint32_t *few, size_t few_count, const uint32_t *many, size_t many_count,
		 size_t *partners);
