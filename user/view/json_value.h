/* Filling json-c's objects and arrays, with allocation that cannot fail. Each takes @value over. */
#pragma once

#include <json.h>

#include "base/memory.h"

static inline void json_set(json_object *object, const char *key, json_object *value)
{
	if (!object || !value || json_object_object_add(object, key, value))
		out_of_memory();
}

static inline void json_set_number(json_object *object, const char *key, int64_t number)
{
	json_set(object, key, json_object_new_int64(number));
}

static inline void json_append(json_object *array, json_object *value)
{
	if (!array || !value || json_object_array_add(array, value))
		out_of_memory();
}
