#include "view/json_writer.h"

#include <string.h>

#include "base/text.h"

#define JSON_FLAGS (JSON_C_TO_STRING_PLAIN | JSON_C_TO_STRING_NOSLASHESCAPE)

json_object *json_new_text(const char *bytes)
{
	AUTO_FREE char *text = text_valid_utf8(bytes);

	return json_object_new_string(text);
}

json_object *json_new_name(const struct display_name *display_name)
{
	json_object *object = json_object_new_object();

	json_set(object, "name", json_new_text(display_name->text));
	if (*display_name->dso)
		json_set(object, "dso", json_new_text(display_name->dso));
	if (display_name->inlined)
		json_set(object, "inlined", json_object_new_boolean(true));
	if (display_name->kind == CODE_KERNEL)
		json_set(object, "kernel", json_object_new_boolean(true));
	return object;
}

static char *serialize(json_object *value)
{
	const char *plain = json_object_to_json_string_ext(value, JSON_FLAGS);

	if (!plain)
		out_of_memory();

	char *text = text_escape_unprintable(plain);

	json_object_put(value);
	return text;
}

void json_emit(FILE *out, const char *before, json_object *value)
{
	AUTO_FREE char *text = serialize(value);

	fputs(before, out);
	fputs(text, out);
}

char *json_open_object(json_object *object)
{
	char *text = serialize(object);

	text[strlen(text) - 1] = '\0';
	return text;
}

void json_set_percent(json_object *object, const char *key, double percent)
{
	AUTO_FREE char *digits = xasprintf("%.4f", percent);

	json_set(object, key, json_object_new_double_s(percent, digits));
}

json_object *json_with_tally(json_object *object, const struct selection *selection,
			     struct tally tally)
{
	json_set_number(object, "weight", tally.weight);
	json_set_percent(object, "percent", percent_of(tally.weight, selection->total.weight));
	if (selection->count_column >= 0)
		json_set_number(object, "samples", tally.count);
	return object;
}
