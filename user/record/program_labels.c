#include "record/program_labels.h"

#include "base/containers.h"
#include "base/cursor.h"
#include "profile/labels.h"

static char *read_text(struct cursor *texts)
{
	size_t size = cursor_read(texts, 1);
	const char *text = (const char *)texts->next;

	*texts = cursor_at(*texts, size);
	return texts->failed ? NULL : xstrndup(text, size);
}

static string_id add_name(struct profile *profile, const char *name)
{
	AUTO_FREE char *key = xasprintf("%s%s", label_is_the_recorders(name) ? "go." : "", name);

	return profile_add_string(profile, key);
}

bool program_labels_add(struct profile *profile, struct code_names *codes, uint64_t id,
			struct label **labels)
{
	AUTO_ARRFREE struct code_place *places = NULL;

	if (!id)
		return true;
	code_names_expand(codes, id, &places);

	const struct code_text *set = places->code;
	uint32_t count = 0;

	if (!set)
		return false;
	for (struct cursor texts = { (const uint8_t *)(set + 1), set->lines_size }; texts.left;
	     count++) {
		AUTO_FREE char *name = read_text(&texts);
		AUTO_FREE char *value = read_text(&texts);

		if (name && value && *name && *value)
			arrput(*labels, ((struct label){ add_name(profile, name),
							 profile_add_string(profile, value) }));
	}
	return count == set->first_line;
}
