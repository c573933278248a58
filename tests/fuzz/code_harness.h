/* Decodes announced code as the recorder and the worker do between them. */
#pragma once

#include "base/containers.h"
#include "record/program_labels.h"
#include "runtime/code_text.h"

/* Returns whether the code is known. */
static inline bool describe_place(const struct code_place *place)
{
	struct announced_code code = {};

	if (!place->code || !code_unpack(&(struct cursor){ (const uint8_t *)place->code,
							   code_packed_size(place->code) },
					 &code))
		return false;

	CLEANUP(code_chain_free)
	struct code_function *chain = code_describe(&code, place->position);

	array_for_each(function, chain) {
		if (!function->name)
			abort();
	}
	return true;
}

/* Returns how many of its functions are known. */
static inline size_t describe_frame(struct code_names *codes, uint64_t frame)
{
	AUTO_ARRFREE struct code_place *places = NULL;
	size_t known = 0;

	code_names_expand(codes, frame, &places);
	array_for_each(place, places)
		known += describe_place(place);
	return known;
}

/* Returns how many there are. */
static inline size_t describe_labels(struct code_names *codes, uint64_t id)
{
	AUTO_PROFILE struct profile *profile = profile_create();
	AUTO_ARRFREE struct label *labels = NULL;

	program_labels_add(profile, codes, id, &labels);
	return arrlenu(labels);
}
