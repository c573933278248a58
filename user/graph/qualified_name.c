#include "graph/qualified_name.h"

#include <string.h>

#include "base/containers.h"

/* In the order in which they are tried. */
enum qualifier {
	BY_SIGNATURE,
	BY_FILE,
	BY_LINE,
	BY_DSO,
	BY_NUMBER,
};

struct namesake {
	const struct definition *function;
	size_t position;
	/* The end of its path that tells its file from the others'. */
	const char *file;
	bool shares_file;
	/* Its signature, where signatures tell namesakes apart. */
	const char *signature;
};

static int compare_files(const void *left, const void *right)
{
	const struct definition *a = ((const struct namesake *)left)->function;
	const struct definition *b = ((const struct namesake *)right)->function;

	return path_compare_from_end(a->path, b->path)	  ?:
		       strcmp(a->signature, b->signature) ?:
							    (a->dso > b->dso) - (a->dso < b->dso);
}

/* Sorted from the end, a path has most in common with one of the two beside it. */
static void shorten_files(struct namesake *namesakes, size_t count)
{
	qsort(namesakes, count, sizeof(*namesakes), compare_files);
	for (size_t first = 0, end = 0; first < count; first = end) {
		const char *path = namesakes[first].function->path;

		while (end < count && !strcmp(namesakes[end].function->path, path))
			end++;

		const char *before = first ? namesakes[first - 1].function->path : "";
		const char *after = end < count ? namesakes[end].function->path : "";
		size_t common = MAX(path_common_components(path, before),
				    path_common_components(path, after));

		for (size_t i = first; i < end; i++) {
			namesakes[i].file = path_last_components(path, common + 1);
			namesakes[i].shares_file = end - first > 1;
		}
	}
}

/* NULL where @qualifier says nothing about it. */
static char *qualify(const struct namesake *namesake, enum qualifier qualifier,
		     const struct dso_table *dsos, size_t number)
{
	const struct definition *function = namesake->function;
	const char *name = namesake->signature ?: function->name, *file = namesake->file;
	const char *dso = dsos ? dso_table_name(dsos, function->dso) : "";

	switch (qualifier) {
	case BY_SIGNATURE:
		return namesake->signature ? xstrdup(name) : NULL;
	case BY_FILE:
		if (!*file ||
		    (namesake->shares_file && !namesake->signature && function->start_line))
			return NULL;
		return xasprintf("%s (%s)", name, file);
	case BY_LINE:
		if (!function->start_line)
			return NULL;
		return xasprintf("%s (%s:%u)", name, *file ? file : "line", function->start_line);
	case BY_DSO:
		return *dso ? xasprintf("%s (%s)", name, dso) : xstrdup(name);
	default:
		return xasprintf("%s (#%zu)", name, number);
	}
}

/* Gives @qualifier's text to those that have none yet, where no other would get the same. */
static void try_qualifier(const struct namesake *namesakes, size_t count, enum qualifier qualifier,
			  const struct dso_table *dsos, char **texts)
{
	CLEANUP(interner_deinit) struct interner offers = {};
	AUTO_FREE uint32_t *ids = xcalloc(count, sizeof(*ids));
	AUTO_FREE uint32_t *uses = xcalloc(count, sizeof(*uses));

	for (size_t i = 0; i < count; i++) {
		const char *settled = texts[namesakes[i].position];
		AUTO_FREE char *offer =
			settled ? NULL : qualify(&namesakes[i], qualifier, dsos, i + 1);
		const char *text = settled ?: offer ?: "";

		ids[i] = interner_add(&offers, text, strlen(text));
		uses[ids[i]]++;
	}
	for (size_t i = 0; i < count; i++) {
		const char *text = interner_key(&offers, ids[i]);

		if (!texts[namesakes[i].position] && *text &&
		    (uses[ids[i]] == 1 || qualifier == BY_NUMBER))
			texts[namesakes[i].position] = xstrdup(text);
	}
}

void qualify_names(struct definition *const *functions, size_t count, const struct dso_table *dsos,
		   char **texts)
{
	AUTO_FREE struct namesake *namesakes = xcalloc(count, sizeof(*namesakes));
	bool overloaded = false;

	for (size_t i = 1; i < count; i++)
		overloaded |= strcmp(functions[i]->signature, functions[0]->signature) != 0;
	for (size_t i = 0; i < count; i++) {
		namesakes[i] = (struct namesake){ functions[i], i };
		if (overloaded && *functions[i]->signature)
			namesakes[i].signature = functions[i]->signature;
		texts[i] = NULL;
	}
	shorten_files(namesakes, count);
	for (enum qualifier qualifier = 0; qualifier <= BY_NUMBER; qualifier++)
		try_qualifier(namesakes, count, qualifier, dsos, texts);
}
