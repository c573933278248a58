/* The middle of an stb_ds array of numbers. */
#pragma once

#include "base/containers.h"

static inline int compare_doubles(const void *left, const void *right)
{
	double a = *(const double *)left, b = *(const double *)right;

	return (a > b) - (a < b);
}

/* Sorts @values. */
static inline double median(double *values)
{
	if (!values)
		return 0;
	qsort(values, arrlenu(values), sizeof(*values), compare_doubles);
	return values[arrlenu(values) / 2];
}
