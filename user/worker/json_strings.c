#include "worker/json_strings.h"

#include <json-c/json.h>
#include <json-c/json_pointer.h>
#include <stdbool.h>

#include "base/containers.h"

char *json_strings_find(const struct message *request)
{
	const char *text = request->data, *end = text + request->size;
	json_tokener *tokener = json_tokener_new();
	char *strings = NULL;

	if (!tokener)
		out_of_memory();

	json_object *root = json_tokener_parse_ex(tokener, text, strlen(text)), *value;

	for (const char *pointer = text; (pointer += strlen(pointer) + 1) < end;) {
		bool found = !json_pointer_get(root, pointer, &value) &&
			     json_object_is_type(value, json_type_string);

		message_append_string(&strings, found ? json_object_get_string(value) : NULL);
	}
	json_object_put(root);
	json_tokener_free(tokener);
	return strings;
}
