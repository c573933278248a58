/* What became of each of a window's requests, as noted in its mark so that a restart knows it. */
#pragma once

#include <stdint.h>

enum request_fate {
	REQUEST_UNSENT,
	REQUEST_TAKEN,
	REQUEST_REFUSED,
};

/* Returns an stb_ds array of fates by request, which may end early. */
uint8_t *push_mark_read(const char *path);
void push_mark_note(const char *path, uint32_t request, enum request_fate fate);
