/* JSON documents are written a piece at a time, so that their size costs no memory. */
#pragma once

#include "graph/selection.h"
#include "view/json_value.h"

json_object *json_new_text(const char *bytes);
json_object *json_new_name(const struct display_name *display_name);

void json_set_percent(json_object *object, const char *key, double percent);
/* Adds "weight", "percent" and, where they are known, "samples". Returns @object. */
json_object *json_with_tally(json_object *object, const struct selection *selection,
			     struct tally tally);

/* These two release the value. What a terminal would obey in its strings is escaped. */
void json_emit(FILE *out, const char *before, json_object *value);
/* The text of @object without its closing brace, for the caller to free. */
char *json_open_object(json_object *object);
