/*
 * What the page is told, as picture/page/profile.js reads it. The page filters by label, so it gets
 * the samples themselves and not sums.
 *
 * One line of JSON is followed by LEB128 numbers. For each sample, in the order of the sides:
 * how many frames it shares with the one before, how many more it has, their functions, its label
 * set, its weight, its count and, in a comparison, what thinning adds to the variance of that. The
 * times follow, as picture/html_time.h describes them.
 */
#pragma once

#include "picture/picture.h"

/* An stb_ds array for the caller to free. */
unsigned char *html_data_encode(const struct picture *picture);
