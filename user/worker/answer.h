/* The names of a batch of addresses, packed by the worker and checked by the recorder. */
#pragma once

#include "base/interner.h"
#include "profile/profile.h"
#include "symbol/source_frame.h"
#include "worker/worker.h"

/* Zeroed, it is empty. */
struct answer_packer {
	/* For each address its depth, then the fields of each frame. */
	uint32_t *words;
	char *text;
	/* The strings as they were given, and where each stands in @text, in each of its forms. */
	struct interner given;
	struct text_offsets *text_offsets;
};

/* Adds the next address's frames, outermost first, and demangles their names. */
void answer_packer_add(struct answer_packer *packer, const struct source_frame *frames,
		       size_t depth);
/* Returns the packed answer as an stb_ds array, and leaves @packer empty. */
char *answer_packer_finish(struct answer_packer *packer, const char *build_id,
			   const char *code_layout);

/* The arrays behind a symbol_answer. Zeroed, it is empty. */
struct answer_storage {
	struct symbol_chain *chains;
	struct symbol_frame *frames;
};

/* Trusts nothing in @packed, into which @answer's strings point. Fails with -EBADMSG. */
int answer_unpack(const void *packed, size_t size, size_t address_count,
		  struct answer_storage *storage, struct symbol_answer *answer);
void answer_storage_deinit(struct answer_storage *storage);

/* Fills in all of @frame but its address, its mapping and whether it is inlined. */
void symbol_frame_describe(const struct symbol_frame *symbol, struct profile *profile,
			   struct frame *frame);
