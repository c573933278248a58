/*
 * /ci/1/src/a.c and /ci/2/src/a.c are one file if they never meet, and if /ci/1 and /ci/2 look like
 * two places of one checkout: neither holds files of the other's inputs, and no pair of directories
 * above them plays that part. The last keeps billing/util.py apart from search/util.py.
 */
#include "graph/path_table.h"

#include <stdbool.h>
#include <string.h>

#include "base/containers.h"

/* Deeper directories are not looked at, so that the cost stays linear in the length of a path. */
#define MOST_COMPONENTS 32

struct path_entry {
	input_set inputs;
	/* The path that it was matched with, or itself. */
	uint32_t match;
};

struct directory {
	/* Those with a file anywhere below it. */
	input_set inputs;
	bool is_checkout;
};

/* Two paths that are equal but for their first @lengths bytes. */
struct move {
	uint32_t paths[2];
	size_t lengths[2];
};

struct matching {
	struct path_table *table;
	struct interner directory_names;
	struct directory *directories;
	struct move *moves;
};

void path_table_deinit(struct path_table *table)
{
	interner_deinit(&table->paths);
	arrfree(table->entries);
}

static char *normalize(const char *path)
{
	AUTO_FREE char *copy = xstrdup(path);
	char *normal = xmalloc(strlen(path) + 2), *end = normal, *rest = NULL;
	size_t depth = 0;

	for (char *part = strtok_r(copy, "/", &rest); part; part = strtok_r(NULL, "/", &rest)) {
		bool up = !strcmp(part, "..");

		if (up && depth) {
			end = memrchr(normal, '/', end - normal) ?: normal;
			depth--;
		} else if (strcmp(part, ".") != 0) {
			end = stpcpy(stpcpy(end, end > normal || *path == '/' ? "/" : ""), part);
			depth += !up;
		}
	}
	*end = '\0';
	return normal;
}

static uint32_t intern_path(struct path_table *table, const char *path)
{
	uint32_t id = interner_add(&table->paths, path, strlen(path));

	if (id == arrlenu(table->entries))
		arrput(table->entries, (struct path_entry){ .match = id });
	return id;
}

uint32_t path_table_add(struct path_table *table, const char *path)
{
	AUTO_FREE char *normal = normalize(path);

	intern_path(table, "");
	return intern_path(table, normal);
}

void path_table_seen_in(struct path_table *table, uint32_t id, input_set inputs)
{
	table->entries[id].inputs |= inputs;
}

uint32_t path_table_file(const struct path_table *table, uint32_t id)
{
	while (table->entries[id].match != id)
		id = table->entries[id].match;
	return id;
}

const char *path_table_text(const struct path_table *table, uint32_t id)
{
	return interner_key(&table->paths, path_table_file(table, id));
}

const char *path_last_components(const char *path, size_t count)
{
	const char *start = strchr(path, '\0');

	while (start > path && (start[-1] != '/' || --count))
		start--;
	return start;
}

size_t path_common_components(const char *a, const char *b)
{
	size_t i = strlen(a), j = strlen(b), count = 0;

	while (i && j && a[--i] == b[--j])
		count += a[i] != '/' && (!i || a[i - 1] == '/') && (!j || b[j - 1] == '/');
	return count;
}

int path_compare_from_end(const char *a, const char *b)
{
	size_t i = strlen(a), j = strlen(b);

	while (i && j && a[i - 1] == b[j - 1]) {
		i--;
		j--;
	}
	/* The start of a component sorts first, so that "a.c" and "x/a.c" are not parted. */
	int ours = !i ? -2 : a[i - 1] == '/' ? -1 : (unsigned char)a[i - 1];
	int theirs = !j ? -2 : b[j - 1] == '/' ? -1 : (unsigned char)b[j - 1];

	return ours - theirs;
}

/* @length takes in the final slash. The result moves with the next call. */
static struct directory *directory_at(struct matching *matching, const char *path, size_t length)
{
	uint32_t id = interner_add(&matching->directory_names, path, length);

	if (id == arrlenu(matching->directories))
		arrput(matching->directories, (struct directory){});
	return &matching->directories[id];
}

static void note_directories(struct matching *matching, const char *path, input_set inputs)
{
	size_t depth = 0;

	for (const char *slash = path; (slash = strchr(slash, '/')) && depth++ < MOST_COMPONENTS;) {
		struct directory *directory = directory_at(matching, path, ++slash - path);

		directory->inputs |= inputs;
		/* A file that stayed in its place marks a checkout that did. */
		directory->is_checkout |= !strchr(slash, '/') && (inputs & (inputs - 1));
	}
}

/* Pairs up the @paths that end in the same @count components, and takes one of each pair out. */
static void propose_moves(struct matching *matching, uint32_t *paths, input_set *inputs,
			  size_t count)
{
	CLEANUP(interner_deinit) struct interner ends = {};
	AUTO_ARRFREE uint32_t *firsts = NULL;

	array_for_each(id, paths) {
		const char *path = interner_key(&matching->table->paths, *id);
		const char *end = path_last_components(path, count);

		if (!*id || (count > 1 && path_last_components(path, count - 1) == end))
			continue;

		uint32_t group = interner_add(&ends, end, strlen(end));

		if (group == arrlenu(firsts))
			arrput(firsts, *id);

		uint32_t first = firsts[group];

		if (inputs[first] & inputs[*id])
			continue;

		size_t first_length = interner_key_size(&matching->table->paths, first);

		arrput(matching->moves,
		       ((struct move){ { first, *id },
				       { first_length - strlen(end), end - path } }));
		inputs[first] |= inputs[*id];
		*id = 0;
	}
}

static bool is_within_checkout(struct matching *matching, const char *path, size_t length)
{
	size_t depth = 0;

	for (size_t i = 1; i + 1 < length && depth < MOST_COMPONENTS; i++) {
		depth += path[i] == '/';
		if (path[i] == '/' && directory_at(matching, path, i + 1)->is_checkout)
			return true;
	}
	return false;
}

static const char *move_path(const struct matching *matching, const struct move *move, size_t side)
{
	return interner_key(&matching->table->paths, move->paths[side]);
}

static bool leaves_files_behind(struct matching *matching, const struct move *move, size_t side)
{
	const char *path = move_path(matching, move, side);
	size_t length = move->lengths[side];

	/* One checkout may lie within the other, and a relative path has no directory at all. */
	return strncmp(path, move_path(matching, move, !side), length) != 0 &&
	       (directory_at(matching, path, length)->inputs &
		matching->table->entries[move->paths[!side]].inputs);
}

static bool is_plausible(struct matching *matching, const struct move *move)
{
	return !leaves_files_behind(matching, move, 0) && !leaves_files_behind(matching, move, 1);
}

static void accept_moves(struct matching *matching)
{
	array_for_each(move, matching->moves) {
		for (size_t side = 0; side < 2 && is_plausible(matching, move); side++)
			directory_at(matching, move_path(matching, move, side), move->lengths[side])
				->is_checkout = true;
	}
	array_for_each(move, matching->moves) {
		bool nested = true;

		for (size_t side = 0; side < 2; side++)
			nested &= is_within_checkout(matching, move_path(matching, move, side),
						     move->lengths[side]);
		if (!nested && is_plausible(matching, move))
			matching->table->entries[move->paths[1]].match = move->paths[0];
	}
}

void path_table_match(struct path_table *table)
{
	AUTO_FREE input_set *inputs = xcalloc(table->paths.count, sizeof(*inputs));
	AUTO_ARRFREE uint32_t *paths = NULL;
	struct matching matching = { table };
	input_set all = 0;

	array_for_each(entry, table->entries)
		all |= entry->inputs;
	if (!(all & (all - 1)))
		return;
	for (uint32_t id = 1; id < table->paths.count; id++) {
		inputs[id] = table->entries[id].inputs;
		note_directories(&matching, interner_key(&table->paths, id), inputs[id]);
		if (inputs[id] && inputs[id] != all)
			arrput(paths, id);
	}
	for (size_t count = MOST_COMPONENTS; count; count--)
		propose_moves(&matching, paths, inputs, count);
	accept_moves(&matching);
	interner_deinit(&matching.directory_names);
	arrfree(matching.directories);
	arrfree(matching.moves);
}
