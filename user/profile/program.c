#include "profile/program.h"

#include <fnmatch.h>
#include <math.h>
#include <string.h>

#include "profile/facts.h"

enum file_rank {
	NO_FILE,
	LIBRARY,
	PROGRAM,
};

struct candidate {
	enum file_rank rank;
	double weight;
};

static enum file_rank rank_of(const char *path)
{
	if (!*path || *path == '[')
		return NO_FILE;
	/* A version may follow, or " (deleted)". */
	return fnmatch("*.[sk]o?([. ]*)", basename(path), FNM_EXTMATCH) ? PROGRAM : LIBRARY;
}

/* The outermost of the highest rank. */
static mapping_id main_mapping_of(const struct profile *profile, struct stack stack,
				  const struct candidate *files)
{
	mapping_id best = 0;

	for (size_t i = 0; i < stack.depth && files[best].rank != PROGRAM; i++) {
		mapping_id id = profile_frame(profile, stack.frames[i])->mapping;

		if (files[id].rank > files[best].rank)
			best = id;
	}
	return best;
}

mapping_id profile_main_mapping(const struct profile *profile, size_t column)
{
	AUTO_FREE struct candidate *files = xcalloc(profile->mappings.count, sizeof(*files));
	mapping_id best = 0;

	for (mapping_id id = 0; id < profile->mappings.count; id++)
		files[id].rank =
			rank_of(profile_string(profile, profile_mapping(profile, id)->path));
	for (uint32_t i = 0; i < profile->samples.count; i++) {
		struct stack stack = profile_stack(profile, profile_sample(profile, i)->stack);
		mapping_id id = main_mapping_of(profile, stack, files);

		files[id].weight += fabs((double)profile_sample_values(profile, i)[column]);
		if (files[id].rank > files[best].rank ||
		    (files[id].rank == files[best].rank && files[id].weight > files[best].weight))
			best = id;
	}
	return best;
}

char *code_layout_fact_key(const char *path, const char *build_id)
{
	return xasprintf(FACT_CODE_LAYOUT "%s", *build_id ? build_id : path);
}
