/* The interpreted code that the BPF program has announced. A zeroed set is empty. */
#pragma once

#include "bpf/runtime_types.h"
#include "profile/profile.h"

struct code_names {
	struct known_code *by_id;
	size_t bytes;
	uint64_t batch;
};

void code_names_deinit(struct code_names *names);

/* Takes in one batch's announcements: code_text after code_text, each followed by its texts. */
void code_names_add(struct code_names *names, const char *packed, size_t size);

/* The frame at a @position of the code with @id. It is [unknown] where that code is not known. */
frame_id code_names_frame(struct code_names *names, struct profile *profile, uint32_t runtime,
			  uint64_t id, uint32_t position);

/* Ends a batch. Over @byte_limit, it forgets what no batch still to come can rely on. */
void code_names_trim(struct code_names *names, size_t byte_limit);
