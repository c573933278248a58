/* The strings, frames and stacks of one thread of a Gecko profile, and the frames' categories. */
#pragma once

#include <stdio.h>

#include "profile/profile.h"

enum firefox_category {
	FIREFOX_OTHER,
	FIREFOX_USER,
	FIREFOX_KERNEL,
	FIREFOX_JIT,
	/* A wait's stack ends in a frame of one of these, which colours the thread's track. */
	FIREFOX_SLEEPING,
	FIREFOX_DISK,
	FIREFOX_RUNNABLE,
	/* One for each runtime_kind, from this one on. */
	FIREFOX_RUNTIME,
};

/* To be zeroed, apart from its first two fields. */
struct firefox_tables {
	const struct profile *profile;
	const char *const *names;
	struct interner strings, frames, stacks;
	/* stb_ds maps from the profile's frames and rows. */
	struct firefox_known {
		uint32_t key, value;
	} * known_frames, *known_rows;
};

void firefox_tables_deinit(struct firefox_tables *tables);

uint32_t firefox_add_string(struct firefox_tables *tables, const char *text);
/* The stack of one of the profile's rows, without its waker. */
uint32_t firefox_add_stack(struct firefox_tables *tables, uint32_t row);
/* FIREFOX_OTHER where the row is no wait. */
enum firefox_category firefox_wait_category(const struct profile *profile, uint32_t row);
const char *firefox_category_name(enum firefox_category category);

/* Each writes members of a JSON object, with no comma before or after them. */
void firefox_write_tables(const struct firefox_tables *tables, FILE *out);
void firefox_write_categories(FILE *out);
/* Writes @before and then any bytes as a JSON string. */
void firefox_write_text(FILE *out, const char *before, const char *bytes);
