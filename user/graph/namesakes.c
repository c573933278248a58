/*
 * All definitions start apart, and each step joins some: those of a function whose lines lie in
 * several files, those of one file across its versions, and those that name no file.
 */
#include "graph/namesakes.h"

#include <string.h>

#include "base/containers.h"
#include "graph/line_alignment.h"

/* Beyond these the steps that are not linear are left out, and namesakes stay apart. */
#define MOST_ALIGNED 64
#define MOST_CANDIDATES 512

/* In bytes. Few functions have a longer stretch without a sample. */
#define LONGEST_GAP 16384

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

struct slice {
	struct definition **items;
	size_t count;
};

#define slice_for_each(item, slice) \
	for (struct definition **item = (slice).items; item < (slice).items + (slice).count; item++)

typedef int definition_order(const struct definition *, const struct definition *);

struct definition *definition_function(struct definition *definition)
{
	while (definition->joined) {
		if (definition->joined->joined)
			definition->joined = definition->joined->joined;
		definition = definition->joined;
	}
	return definition;
}

/* Files that are compiled only as part of another. */
static bool is_included_file(const char *path)
{
	static const char *const endings[] = { ".h",   ".hh",  ".hpp", ".hxx", ".inc", ".inl",
					       ".def", ".tcc", ".tbl", ".in",  ".y",   ".l" };
	const char *ending = strrchr(path, '.');

	for (size_t i = 0; ending && i < ARRAY_SIZE(endings); i++) {
		if (!strcmp(ending, endings[i]))
			return true;
	}
	return false;
}

/* Such as <lambda>, {closure#0} and (anonymous). */
static bool is_anonymous(const char *name)
{
	return !*name || strchr("<{(", *name) || strchr(name, '{') || strstr(name, "<lambda>") ||
	       strstr(name, "anonymous>") || strstr(name, "block ");
}

static bool has_no_own_file(const struct definition *definition)
{
	return !definition->file || (!definition->start_line && is_included_file(definition->path));
}

/* The one that says most, or else the later, will stand for the function. */
static int compare_detail(const struct definition *a, const struct definition *b)
{
	return ORDER(!!a->file, !!b->file)					   ?:
		       ORDER(is_included_file(b->path), is_included_file(a->path)) ?:
		       ORDER(!!a->start_line, !!b->start_line)			   ?:
		       ORDER(!!*a->signature, !!*b->signature)			   ?:
		       ORDER(a->inputs, b->inputs);
}

static void join(struct definition *a, struct definition *b)
{
	a = definition_function(a);
	b = definition_function(b);
	if (a == b)
		return;

	struct definition *kept = compare_detail(a, b) >= 0 ? a : b, *other = kept == a ? b : a;

	other->joined = kept;
	kept->joined_inputs |= other->joined_inputs;
}

static int compare_indirect(const void *left, const void *right, void *order)
{
	return (*(definition_order **)order)(*(struct definition *const *)left,
					     *(struct definition *const *)right);
}

static void sort(struct slice slice, definition_order *order)
{
	qsort_r(slice.items, slice.count, sizeof(*slice.items), compare_indirect, &order);
}

/* Takes the first definition off @rest, with all that follow it and are equal by @order. */
static struct slice take_run(struct slice *rest, definition_order *order)
{
	struct slice run = { rest->items, 1 };

	while (run.count < rest->count && !order(run.items[0], run.items[run.count]))
		run.count++;
	*rest = (struct slice){ rest->items + run.count, rest->count - run.count };
	return run;
}

static int by_all_but_file(const struct definition *a, const struct definition *b)
{
	return ORDER(a->dso, b->dso)			   ?:
		       ORDER(a->build, b->build)	   ?:
		       ORDER(a->start_line, b->start_line) ?:
							     strcmp(a->signature, b->signature);
}

static int by_address(const struct definition *a, const struct definition *b)
{
	return by_all_but_file(a, b) ?: ORDER(a->low, b->low) ?: strcmp(a->path, b->path);
}

/* C++, Rust and Go put in a name what makes it unique in its program. */
static bool has_full_name(const struct definition *definition)
{
	const char *ending = strrchr(definition->path, '.');

	return (ending && !strcmp(ending, ".go")) ||
	       (!definition->start_line && strstr(definition->name, "::") &&
		!strstr(definition->name, "(anonymous namespace)"));
}

/* @next starts no lower than @host, whose function is known to reach up to @high. */
static bool is_part_of(const struct definition *next, const struct definition *host, uint64_t high)
{
	bool physical = next->low <= next->high;

	if ((physical && next->low < high && (next->build || next->inputs & host->inputs)) ||
	    has_full_name(next))
		return true;
	if (physical && next->may_be_included && host->may_be_included &&
	    next->low - high < LONGEST_GAP)
		return true;
	if (next->has_exact_file && host->has_exact_file)
		return false;
	return is_included_file(next->path) != is_included_file(host->path);
}

static void join_files_of_one_function(struct slice all)
{
	sort(all, by_address);
	while (all.count) {
		struct slice run = take_run(&all, by_all_but_file);
		struct definition *host = NULL;
		uint64_t high = 0;

		slice_for_each(item, run)
		{
			if ((*item)->is_script || !(*item)->file)
				continue;
			if (host && is_part_of(*item, host, high))
				join(host, *item);
			else
				host = NULL;
			high = MAX(host ? high : 0, (*item)->high);
			if (!host || is_included_file(host->path))
				host = *item;
		}
	}
}

static int by_file(const struct definition *a, const struct definition *b)
{
	return ORDER(a->file, b->file) ?: a->file ? 0 : ORDER(a->dso, b->dso);
}

static int by_signature(const struct definition *a, const struct definition *b)
{
	return strcmp(a->signature, b->signature);
}

static int by_version(const struct definition *a, const struct definition *b)
{
	return ORDER(a->version, b->version);
}

static int by_line(const struct definition *a, const struct definition *b)
{
	return ORDER(a->start_line, b->start_line);
}

static int by_version_and_line(const struct definition *a, const struct definition *b)
{
	return by_version(a, b) ?: by_line(a, b) ?: by_signature(b, a);
}

/* Lines can be held against each other within one build, or among definitions that meet. */
static void number_versions(struct slice file)
{
	input_set groups[sizeof(input_set) * CHAR_BIT] = {};

	slice_for_each(item, file)
	{
		input_set group = (*item)->inputs;

		for (size_t input = 0; input < ARRAY_SIZE(groups); input++)
			group |= (*item)->inputs >> input & 1 ? groups[input] : 0;
		for (size_t input = 0; input < ARRAY_SIZE(groups); input++)
			groups[input] |= group >> input & 1 ? group : 0;
	}
	slice_for_each(item, file)(*item)->version =
		(*item)->build ? ARRAY_SIZE(groups) + (*item)->build :
				 (size_t)__builtin_ctzll(groups[__builtin_ctzll((*item)->inputs)]);
}

/* Whether an edit of the source may have turned @a into @b. @alone: neither has a namesake. */
static bool may_have_become(const struct definition *a, const struct definition *b, bool alone,
			    bool comparing)
{
	bool other_signature = *a->signature && *b->signature && by_signature(a, b);

	if (other_signature && (a->is_script || is_anonymous(a->name)))
		return false;
	if (a->start_line == b->start_line && a->start_line)
		return true;
	if (a->dso != b->dso && (a->inputs & b->inputs))
		return false;
	if (alone && !other_signature && !is_anonymous(a->name))
		return true;
	/* Merged inputs are more often windows of one run than versions of a script. */
	return (comparing || a->build != b->build) &&
	       (!a->start_line || MIN(a->start_line, b->start_line) > a->unchanged_lines);
}

static void align(struct slice few, struct slice many, bool alone, bool comparing)
{
	uint32_t lines[2][MOST_ALIGNED];
	size_t partners[MOST_ALIGNED];

	for (size_t i = 0; i < few.count; i++)
		lines[0][i] = few.items[i]->start_line;
	for (size_t i = 0; i < many.count; i++)
		lines[1][i] = many.items[i]->start_line;
	align_lines(lines[0], few.count, lines[1], many.count, partners);
	for (size_t i = 0; i < few.count; i++) {
		if (may_have_become(few.items[i], many.items[partners[i]], alone, comparing))
			join(few.items[i], many.items[partners[i]]);
	}
}

static bool has_function(struct slice slice, struct definition *definition)
{
	slice_for_each(item, slice)
	{
		if (definition_function(*item) == definition_function(definition))
			return true;
	}
	return false;
}

/* One definition of each function of @slice that @other lacks. It is cut off at the limit. */
static struct slice unmatched(struct slice slice, struct slice other, struct definition **buffer)
{
	struct slice found = { buffer };

	slice_for_each(item, slice)
	{
		if (found.count < MOST_ALIGNED && !has_function(other, *item) &&
		    !has_function(found, *item))
			buffer[found.count++] = *item;
	}
	sort(found, by_line);
	return found;
}

static void join_across_versions(struct slice earlier, struct slice later, bool comparing)
{
	struct definition *buffers[2][MOST_ALIGNED];
	bool alone = unmatched(earlier, (struct slice){}, buffers[0]).count == 1 &&
		     unmatched(later, (struct slice){}, buffers[1]).count == 1;
	struct slice a = unmatched(earlier, later, buffers[0]);
	struct slice b = unmatched(later, earlier, buffers[1]);

	if (a.count && b.count)
		align(a.count <= b.count ? a : b, a.count <= b.count ? b : a, alone, comparing);
}

static bool is_vague(const struct definition *definition)
{
	return !definition->start_line && !*definition->signature;
}

/* Older files, and other producers', say nothing of a function but its file. */
static void join_vague(struct slice file, bool comparing)
{
	struct definition *vague = NULL, *precise = NULL;
	input_set vague_inputs = 0, precise_inputs = 0;
	bool several = false;

	slice_for_each(item, file)
	{
		if (is_vague(*item)) {
			join(vague ?: *item, *item);
			vague = *item;
			vague_inputs |= vague->inputs;
		} else {
			several |= precise &&
				   definition_function(precise) != definition_function(*item);
			precise = *item;
			precise_inputs |= precise->inputs;
		}
	}
	if (vague && (!several || (comparing && (vague_inputs & ~precise_inputs))))
		slice_for_each(item, file) join(vague, *item);
}

/* Each version, and within it each line, must come together, the signatures first. */
static void join_by_line(struct slice file, bool across_versions)
{
	for (size_t i = 1; i < file.count; i++) {
		struct definition *a = file.items[i - 1], *b = file.items[i];

		if (a->start_line && !by_line(a, b) && !*b->signature &&
		    (across_versions || !by_version(a, b)))
			join(a, b);
	}
}

static int by_line_and_signature(const struct definition *a, const struct definition *b)
{
	return by_line(a, b) ?: by_signature(b, a);
}

static void join_within_file(struct slice file, bool comparing)
{
	sort(file, by_signature);
	for (size_t i = 1; i < file.count; i++) {
		if (*file.items[i]->signature && !by_signature(file.items[i - 1], file.items[i]))
			join(file.items[i - 1], file.items[i]);
	}
	number_versions(file);

	bool aligns = file.count <= 2 * MOST_ALIGNED;

	sort(file, aligns ? by_version_and_line : by_line_and_signature);
	join_by_line(file, !aligns);
	for (struct slice rest = file; aligns && rest.count;) {
		struct slice earlier = { file.items, file.count - rest.count };

		join_across_versions(earlier, take_run(&rest, by_version), comparing);
	}
	join_vague(file, comparing);
}

static bool may_be_same(const struct definition *loose, const struct definition *other)
{
	if (*loose->signature && *other->signature && by_signature(loose, other))
		return false;

	bool meet = loose->joined_inputs & other->joined_inputs;

	/* Two headers of one build hold two functions. */
	if (loose->file && meet)
		return false;
	if (loose->dso == other->dso)
		return true;

	/* Code moves between a program and a library, but plugins share the names of their hooks.
	 */
	bool two_libraries = loose->in_library && other->in_library &&
			     (loose->dso_inputs & other->inputs) &&
			     (other->dso_inputs & loose->inputs);

	return !meet && !two_libraries;
}

static void join_loose(struct definition *loose, struct slice all, bool comparing)
{
	AUTO_ARRFREE struct definition **candidates = NULL;
	input_set theirs = 0;
	bool same_dso = false;

	slice_for_each(item, all) same_dso |=
		*item != loose && !(*item)->joined && (*item)->dso == loose->dso;
	slice_for_each(item, all)
	{
		if (*item != loose && !(*item)->joined && may_be_same(loose, *item) &&
		    (!same_dso || (*item)->dso == loose->dso)) {
			arrput(candidates, *item);
			theirs |= (*item)->joined_inputs;
		}
	}
	if (arrlen(candidates) == 1 || (comparing && (loose->joined_inputs & ~theirs)))
		array_for_each(candidate, candidates)
			join(loose, *candidate);
}

void namesakes_join(struct definition **definitions, size_t count, bool comparing)
{
	struct slice all = { definitions, count };

	slice_for_each(item, all)(*item)->joined_inputs = (*item)->inputs;
	join_files_of_one_function(all);
	sort(all, by_file);
	for (struct slice rest = all; rest.count;) {
		struct slice file = take_run(&rest, by_file);

		if (file.count > 1)
			join_within_file(file, comparing);
	}
	slice_for_each(item, all)
	{
		if (count <= MOST_CANDIDATES && !(*item)->joined && has_no_own_file(*item))
			join_loose(*item, all, comparing);
	}
}
