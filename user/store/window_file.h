/*
 * The files in an agent's directory. A name tells the window's start, its length and who wrote it,
 * so choosing windows opens none: 20260301T031000.002Z-60.001s-5e1f09c2.pb.gz
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct profile;

struct window_file {
	/* Since the epoch. */
	int64_t start_ms;
	int64_t duration_ms;
	/* Drawn at random once for each directory that an agent writes to. */
	uint32_t writer;
};

static inline int64_t window_file_end_ms(const struct window_file *window)
{
	return window->start_ms + window->duration_ms;
}

struct window_file window_file_of(const struct profile *profile, uint32_t writer);

/* For the caller to free. */
char *window_file_path(const char *directory, const struct window_file *window);

/* False unless @name is exactly what an agent would call some window. */
bool window_file_parse(const char *name, struct window_file *window);

/* Earliest first. */
void window_file_sort(struct window_file *windows);

/* An stb_ds array, earliest first. Words its own failure. */
int window_file_list(const char *directory, struct window_file **windows);
