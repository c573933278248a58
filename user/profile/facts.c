#include "profile/facts.h"

#include <inttypes.h>
#include <string.h>
#include <xxhash.h>

#include "base/containers.h"

static string_id *find_comment(const struct profile *profile, const char *key)
{
	AUTO_FREE char *start = xasprintf(FACT_PREFIX "%s=", key);

	array_for_each(comment, profile->comments) {
		if (strncmp(profile_string(profile, *comment), start, strlen(start)) == 0)
			return comment;
	}
	return NULL;
}

const char *profile_fact(const struct profile *profile, const char *key)
{
	const string_id *comment = find_comment(profile, key);

	return comment ? strchr(profile_string(profile, *comment), '=') + 1 : NULL;
}

void profile_set_fact(struct profile *profile, const char *key, const char *value)
{
	AUTO_FREE char *text = xasprintf(FACT_PREFIX "%s=%s", key, value);
	string_id *comment = find_comment(profile, key);

	if (!comment)
		comment = arraddnptr(profile->comments, 1);
	*comment = profile_add_string(profile, text);
}

uint64_t profile_count(const struct profile *profile, const char *name)
{
	AUTO_FREE char *key = xasprintf(FACT_COUNT_PREFIX "%s", name);
	const char *value = profile_fact(profile, key);

	return value ? strtoull(value, NULL, 10) : 0;
}

void profile_add_count(struct profile *profile, const char *name, uint64_t amount)
{
	AUTO_FREE char *key = xasprintf(FACT_COUNT_PREFIX "%s", name);
	AUTO_FREE char *sum = xasprintf("%" PRIu64, profile_count(profile, name) + amount);

	profile_set_fact(profile, key, sum);
}

/* A path may hold anything, "=" too. */
static char *unread_file_key(const char *cause, const char *path)
{
	return xasprintf("unread.%s.%016" PRIx64, cause, XXH3_64bits(path, strlen(path)));
}

void profile_note_unread_file(struct profile *profile, const char *cause, const char *path)
{
	AUTO_FREE char *key = unread_file_key(cause, path);

	profile_add_count(profile, key, 1);
}

bool profile_has_unread_file(const struct profile *profile, const char *cause, const char *path)
{
	AUTO_FREE char *key = unread_file_key(cause, path);

	return profile_count(profile, key);
}
