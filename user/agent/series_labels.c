#include "agent/series_labels.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "base/containers.h"
#include "base/log.h"
#include "base/text.h"

#define LONGEST_NAME 1024

static char *trimmed(const char *start, const char *end)
{
	while (start < end && isspace((unsigned char)*start))
		start++;
	while (start < end && isspace((unsigned char)end[-1]))
		end--;
	return xstrndup(start, end - start);
}

static int as_stored(char character)
{
	return character == '.' ? '_' : (unsigned char)character;
}

static bool is_same_name(const char *left, const char *right)
{
	for (; *left && as_stored(*left) == as_stored(*right); right++)
		left++;
	return !*left && !*right;
}

bool series_is_label_name(const char *name)
{
	for (const char *character = name; *character; character++) {
		if (!isalnum(as_stored(*character)) && as_stored(*character) != '_')
			return false;
	}
	return *name && !isdigit((unsigned char)*name) && strspn(name, "_.") < 2 &&
	       strlen(name) <= LONGEST_NAME;
}

bool series_has_label(const struct origin_label *labels, const char *name)
{
	array_for_each(label, labels) {
		if (is_same_name(label->name, name))
			return true;
	}
	return false;
}

int series_label_add(struct origin_label **labels, const char *text)
{
	const char *equals = strchrnul(text, '=');
	AUTO_FREE char *typed_name = trimmed(text, equals);
	const char *name = is_same_name(typed_name, SERIES_SERVICE) ? SERIES_SERVICE : typed_name;
	AUTO_FREE char *typed_value = trimmed(equals + !!*equals, text + strlen(text));
	AUTO_FREE char *value = text_valid_utf8(typed_value);

	if (!series_is_label_name(name))
		return log_failure(EINVAL,
				   "'%s' cannot name a label\n  Use letters, digits, dots and _, "
				   "and start with neither a digit nor __.",
				   name);
	if (!*value || strlen(value) > SERIES_LONGEST_VALUE)
		return log_failure(EINVAL, "the label %s needs a value of 1 to %d bytes: %s=VALUE",
				   name, SERIES_LONGEST_VALUE, name);
	if (series_has_label(*labels, name))
		return log_failure(EINVAL, "the label %s is given twice", name);
	if (arrlen(*labels) == SERIES_MOST_LABELS - SERIES_OWN_LABELS)
		return log_failure(EINVAL, "there is room for %td labels, as Pyroscope takes %d",
				   arrlen(*labels), SERIES_MOST_LABELS);
	arrput(*labels, ((struct origin_label){ xstrdup(name), TAKE(value) }));
	return 0;
}

void series_labels_free(struct origin_label *labels)
{
	array_for_each(label, labels) {
		free(label->name);
		free(label->value);
	}
	arrfree(labels);
}
