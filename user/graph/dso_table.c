#include "graph/dso_table.h"

#include <string.h>

#include "base/containers.h"
#include "graph/display_name.h"

#define OFFSET_MARK "+0x"

struct dso {
	/* The one that it is a renamed build of, or itself. */
	uint32_t same_as;
	/* Counts of physical frames, by side. */
	size_t frames[MOST_COMPARED], unnamed[MOST_COMPARED];
	bool has_lines[MOST_COMPARED];
	bool is_program;
};

/* Where the offset starts in a name such as "libz.so.1+0x1a40", or NULL for a real name. */
static const char *find_offset(const char *name)
{
	const char *mark = strrchr(name, '+');

	if (!mark || strncmp(mark, OFFSET_MARK, strlen(OFFSET_MARK)) != 0)
		return NULL;

	const char *digits = mark + strlen(OFFSET_MARK);

	return *digits && !digits[strspn(digits, "0123456789abcdef")] ? mark : NULL;
}

static size_t length_without_version(const char *file, size_t length)
{
	const char *version = memmem(file, length, ".so.", strlen(".so."));

	return version ? version - file + strlen(".so") : length;
}

static bool is_program(const char *file)
{
	return *file && *file != '[' && !strstr(file, ".ko") && !strstr(file, ".so");
}

static void add_profile(struct dso_table *table, size_t side)
{
	const struct profile *profile = table->profiles[side];

	table->of_mapping[side] = xcalloc(profile->mappings.count, sizeof(uint32_t));
	for (mapping_id id = 0; id < profile->mappings.count; id++) {
		const struct mapping *mapping = profile_mapping(profile, id);
		const char *file = basename(profile_string(profile, mapping->path));
		const char *build_id = profile_string(profile, mapping->build_id);
		uint32_t dso = interner_add(&table->names, file,
					    length_without_version(file, strlen(file)));

		if (dso == arrlenu(table->dsos))
			arrput(table->dsos, ((struct dso){ dso, .is_program = is_program(file) }));
		table->of_mapping[side][id] = dso;
		if (*build_id)
			interner_add(&table->build_ids[side], build_id, strlen(build_id));
	}
	for (frame_id id = 1; id < profile->frames.count; id++) {
		const struct frame *frame = profile_frame(profile, id);
		struct dso *dso = &table->dsos[table->of_mapping[side][frame->mapping]];

		dso->frames[side] += !frame->inlined;
		dso->has_lines[side] |= frame->line != 0;
		dso->unnamed[side] += !!find_offset(profile_string(profile, frame->name));
	}
}

/* The one library, or program, that only @side has; NULL unless there is exactly one. */
static struct dso *find_lone(const struct dso_table *table, size_t side, bool library)
{
	struct dso *found = NULL;

	array_for_each(dso, table->dsos) {
		const char *name = dso_table_name(table, dso - table->dsos);

		if (!dso->frames[side] || dso->frames[!side] ||
		    !(library ? !!strstr(name, ".so") : dso->is_program))
			continue;
		if (found)
			return NULL;
		found = dso;
	}
	return found;
}

/* People keep two builds as app-old and app-new, or as libfoo-1.so and libfoo-2.so. */
static void pair_renamed(struct dso_table *table, bool library)
{
	struct dso *before = find_lone(table, 0, library), *after = find_lone(table, 1, library);

	if (!before || !after)
		return;

	const char *old_name = dso_table_name(table, before->same_as);
	const char *new_name = dso_table_name(table, after->same_as);
	size_t stem = strcspn(old_name, "-_.0123456789");

	if (library &&
	    (strcspn(new_name, "-_.0123456789") != stem || strncmp(old_name, new_name, stem) != 0))
		return;
	before->same_as = after->same_as;
	after->frames[0] = before->frames[0];
	after->unnamed[0] = before->unnamed[0];
	after->has_lines[0] = before->has_lines[0];
}

static bool is_stripped_only_on(const struct dso *dso, size_t side)
{
	return dso->unnamed[side] > dso->frames[side] / 2 && dso->frames[!side] &&
	       dso->unnamed[!side] <= dso->frames[!side] / 10;
}

static void note_exported(struct dso_table *table, size_t side)
{
	const struct profile *profile = table->profiles[side];

	for (frame_id id = 0; id < profile->frames.count; id++) {
		const struct frame *frame = profile_frame(profile, id);
		const char *name = profile_string(profile, frame->name);

		if (is_stripped_only_on(&table->dsos[dso_table_find(table, side, frame->mapping)],
					side))
			interner_add(&table->exported, name, strlen(name));
	}
}

void dso_table_init(struct dso_table *table, const struct profile *const *profiles, size_t count)
{
	*table = (struct dso_table){ .profile_count = count };
	for (size_t side = 0; side < count; side++) {
		table->profiles[side] = profiles[side];
		add_profile(table, side);
	}
	if (count < MOST_COMPARED)
		return;
	pair_renamed(table, false);
	pair_renamed(table, true);
	for (size_t side = 0; side < count; side++)
		note_exported(table, side);
}

void dso_table_deinit(struct dso_table *table)
{
	interner_deinit(&table->names);
	interner_deinit(&table->exported);
	arrfree(table->dsos);
	for (size_t side = 0; side < MOST_COMPARED; side++) {
		free(table->of_mapping[side]);
		interner_deinit(&table->build_ids[side]);
	}
}

uint32_t dso_table_find(const struct dso_table *table, size_t side, mapping_id mapping)
{
	return table->dsos[table->of_mapping[side][mapping]].same_as;
}

const char *dso_table_name(const struct dso_table *table, uint32_t dso)
{
	return interner_key(&table->names, dso);
}

bool dso_table_is_program(const struct dso_table *table, uint32_t dso)
{
	return table->dsos[dso].is_program;
}

bool *dso_table_unmatched_inlines(const struct dso_table *table, size_t side)
{
	size_t count = table->profiles[side]->mappings.count;
	bool *unmatched = NULL;

	for (mapping_id id = 1; id < count; id++) {
		const struct dso *dso = &table->dsos[dso_table_find(table, side, id)];

		if (dso->has_lines[side] && dso->frames[!side] && !dso->has_lines[!side]) {
			unmatched = unmatched ?: xcalloc(count, sizeof(*unmatched));
			unmatched[id] = true;
		}
	}
	return unmatched;
}

static bool contains(const struct interner *set, const char *text)
{
	return interner_find(set, text, strlen(text)) != INTERNER_MISSING;
}

/* NULL for a name that has none. */
static char *without_copy_marks(const char *name)
{
	static const char *const marks[] = { ".isra.", ".constprop.", ".part.",
					     ".llvm.", ".lto_priv.",  ".cold" };
	const char *dot = strchr(name, '.');

	for (size_t i = 0; dot && dot > name && i < ARRAY_SIZE(marks); i++) {
		/* The digit, or the end, tells a mark from a name such as Go's main.coldStart. */
		if (!strncmp(dot, marks[i], strlen(marks[i])) &&
		    strchr(".0123456789", dot[strlen(marks[i])]))
			return xstrndup(name, dot - name);
	}
	return NULL;
}

static char *whole_file_name(const char *file, size_t length)
{
	return xasprintf("[unnamed code in %.*s]", (int)length_without_version(file, length), file);
}

char *dso_table_comparable_name(const struct dso_table *table, size_t side,
				const struct frame *frame)
{
	if (table->profile_count < MOST_COMPARED)
		return NULL;

	const struct profile *profile = table->profiles[side];
	const char *name = profile_string(profile, frame->name), *offset = find_offset(name);
	uint32_t id = dso_table_find(table, side, frame->mapping);
	const struct dso *dso = &table->dsos[id];
	const char *file = dso_table_name(table, id);
	bool same_build = contains(
		&table->build_ids[!side],
		profile_string(profile, profile_mapping(profile, frame->mapping)->build_id));

	/* Folded stacks have no mappings, but the name holds the file's. */
	if (!*file)
		return offset ? whole_file_name(name, offset - name) : NULL;
	if (offset && same_build && !is_stripped_only_on(dso, side))
		return strncmp(name, file, strlen(file)) != 0 ? xasprintf("%s%s", file, offset) :
								NULL;
	if (offset || (is_stripped_only_on(dso, !side) && !contains(&table->exported, name)))
		return whole_file_name(file, strlen(file));
	return same_build || frame_is_script(profile, frame) ? NULL : without_copy_marks(name);
}
