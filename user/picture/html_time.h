/*
 * The times of a profile, as picture/page/times.js reads them. They count milliseconds from the
 * recording's start.
 *
 * A series of events is four runs of LEB128 numbers, in order of time: how much later each starts
 * than the one before, its length, its sample's number, and its weight. The first series is of the
 * page's samples. Where shares are also of weight that a filter dropped, a second has all weight.
 */
#pragma once

#include <json.h>

#include "graph/selection.h"

/*
 * Appends the series to the stb_ds array @bytes, and returns what the header says of them; NULL
 * where no weight has a time. @numbers has the page's number for each of the selection's samples.
 */
json_object *html_time_encode(const struct selection *selection, const uint32_t *numbers,
			      unsigned char **bytes);
