/* The labels of a series, within what Pyroscope takes. A list of them is an stb_ds array. */
#pragma once

#include "profile/origin.h"

#define SERIES_MOST_LABELS 30
/* __name__, service_name, host, container and pod. */
#define SERIES_OWN_LABELS 5
#define SERIES_LONGEST_VALUE 2048
#define SERIES_SERVICE "service_name"

/* Adds "NAME=VALUE", as a user typed it. Words its own failure. */
int series_label_add(struct origin_label **labels, const char *text);
void series_labels_free(struct origin_label *labels);

bool series_is_label_name(const char *name);
/* Pyroscope stores a dot in a name as _, so the two count as equal. */
bool series_has_label(const struct origin_label *labels, const char *name);
