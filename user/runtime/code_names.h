/* The code that the BPF program has announced, kept unread. A zeroed set is empty. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "bpf/runtime_types.h"

/* A sample can straddle a drain at either end. */
#define BATCHES_RELIED_ON 3

struct code_names {
	struct known_code *by_id;
	size_t bytes;
	/* The time, in bytes announced: now, and at the ends of the last batches, latest first. */
	uint64_t now;
	uint64_t batch_ends[BATCHES_RELIED_ON];
};

void code_names_deinit(struct code_names *names);

/* Takes in one batch's announcements: code_text after code_text, each followed by its texts. */
void code_names_add(struct code_names *names, const char *packed, size_t size);

/* One function of a frame. @code is followed by its texts, and is NULL where it is not known. */
struct code_place {
	const struct code_text *code;
	uint32_t position;
};

/* Appends to the stb_ds array @places what @frame stands for: one or more, outermost first. */
void code_names_expand(struct code_names *names, uint64_t frame, struct code_place **places);

/* Ends a batch. Over @byte_limit, it forgets what no batch still to come can rely on. */
void code_names_trim(struct code_names *names, size_t byte_limit);
