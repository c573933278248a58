#include "format/pprof_places.h"

#include <string.h>

#include "base/containers.h"
#include "profile/facts.h"
#include "profile/program.h"

/* pprof expects a mapping to start as mmap() would start it. */
#define SMALLEST_PAGE 4096

void pprof_places_init(struct pprof_places *places, const struct profile *profile)
{
	static const char start[] = FACT_PREFIX FACT_CODE_LAYOUT;
	/* There may be many thousands, and profile_fact() goes through them all. */
	CLEANUP(interner_deinit) struct interner keys = {};
	AUTO_ARRFREE const char **values = NULL;

	array_for_each(comment, profile->comments) {
		const char *text = profile_string(profile, *comment), *equals = strrchr(text, '=');

		if (!equals || strncmp(text, start, strlen(start)) != 0)
			continue;
		text += strlen(FACT_PREFIX);
		if (interner_add(&keys, text, equals - text) == arrlenu(values))
			arrput(values, equals + 1);
	}
	places->count = profile->mappings.count;
	places->layouts = xcalloc(places->count, sizeof(void *));
	for (mapping_id id = 1; id < places->count && values; id++) {
		const struct mapping *mapping = profile_mapping(profile, id);
		AUTO_FREE char *key =
			code_layout_fact_key(profile_string(profile, mapping->path),
					     profile_string(profile, mapping->build_id));
		uint32_t found = interner_find(&keys, key, strlen(key));

		if (found != INTERNER_MISSING)
			places->layouts[id] = code_layout_parse(values[found]);
	}
}

void pprof_places_deinit(struct pprof_places *places)
{
	for (size_t id = 0; id < places->count; id++)
		arrfree(places->layouts[id]);
	free(places->layouts);
}

struct pprof_region pprof_region_of(const struct pprof_places *places, const struct frame *frame)
{
	struct pprof_region whole = { frame->mapping, .limit = UINT64_MAX };
	const struct load_segment *segment =
		code_layout_segment(places->layouts[frame->mapping], frame->address);

	if (!segment || frame->address < segment->offset ||
	    segment->range.end < segment->range.start)
		return whole;

	uint64_t slack = MIN(segment->range.start % SMALLEST_PAGE, segment->offset);
	struct pprof_region region = { frame->mapping, segment->range.start - slack,
				       segment->range.end, segment->offset - slack };

	/* In both, 0 stands for no address. */
	return frame->address && pprof_region_address(region, frame->address) ? region : whole;
}
