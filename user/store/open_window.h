/*
 * The window that an agent is still filling, as of its last drain: .open-5e1f09c2.pb.gz. Each drain
 * replaces the file, and it is deleted only after the finished window was written. So a reader that
 * loads it before listing the windows misses nothing, and can tell whether it is among them.
 */
#pragma once

#include "profile/profile.h"
#include "store/window_file.h"

struct open_window {
	struct window_file file;
	/* Both are the caller's to free. */
	char *path;
	struct profile *profile;
};

/* For the caller to free. */
char *open_window_path(const char *directory, uint32_t writer);

/* An stb_ds array, of all writers. One that cannot be read is left out, with a warning. */
struct open_window *open_windows_load(const char *directory);
void open_windows_free(struct open_window **windows);

/* Whether an stb_ds array of finished windows has all that @window does. */
bool open_window_is_among(const struct open_window *window, const struct window_file *finished);
