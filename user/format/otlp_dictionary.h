/* The tables that all profiles of an OTLP message share, filled from a profile as they are needed.
 */
#pragma once

#include <otlp.pb-c.h>

#include "base/arena.h"
#include "profile/profile.h"

struct otlp_dictionary {
	const struct profile *profile;
	/* Keyed by the packed message, so that an id is an index and no entry is there twice. */
	struct interner mappings, locations, functions, strings, attributes, stacks;
	/* By a run of frame ids, and then by its id here, its index among @locations. */
	struct interner frame_runs;
	int32_t *run_locations;
	/* By mapping. */
	bool *is_go_program;
	/* Holds the parts of one entry. */
	struct arena arena;
};

void otlp_dictionary_init(struct otlp_dictionary *dictionary, const struct profile *profile);
void otlp_dictionary_deinit(struct otlp_dictionary *dictionary);

/* Each returns an index. An attribute is @number where @text is NULL. */
int32_t otlp_add_string(struct otlp_dictionary *dictionary, const char *text);
int32_t otlp_add_attribute(struct otlp_dictionary *dictionary, const char *key, const char *text,
			   int64_t number);
int32_t otlp_add_stack(struct otlp_dictionary *dictionary, stack_id id);

/* The results live as long as what is in @arena. */
ProtobufCBinaryData otlp_pack(struct arena *arena, const ProtobufCMessage *message);
ProtobufCBinaryData otlp_dictionary_pack(const struct otlp_dictionary *dictionary,
					 struct arena *arena);
