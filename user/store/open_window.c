#include "store/open_window.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>

#include "base/containers.h"
#include "base/log.h"
#include "format/load.h"

#define NAME_START ".open-"
#define NAME_END ".pb.gz"

char *open_window_path(const char *directory, uint32_t writer)
{
	return xasprintf("%s/" NAME_START "%08" PRIx32 NAME_END, directory, writer);
}

static void load(const char *directory, uint32_t writer, struct open_window **windows)
{
	AUTO_FREE char *path = open_window_path(directory, writer);
	AUTO_FCLOSE FILE *stream = fopen(path, "re");
	struct profile *profile;

	/* It has just been finished. */
	if (!stream && errno == ENOENT)
		return;
	if (!stream)
		log_warning("the open window is left out: cannot read %s: %s", path,
			    strerror(errno));
	else if (profile_load_stream(stream, path, &profile))
		log_warning("%s is left out, so its samples are missing from the result", path);
	else
		arrput(*windows, ((struct open_window){ window_file_of(profile, writer), TAKE(path),
							profile }));
}

struct open_window *open_windows_load(const char *directory)
{
	struct open_window *windows = NULL;
	AUTO_ARRFREE uint32_t *writers = NULL;
	DIR *listing = opendir(directory);

	if (!listing)
		return NULL;
	for (const struct dirent *entry; (entry = readdir(listing));) {
		if (fnmatch(NAME_START "????????" NAME_END, entry->d_name, 0))
			continue;

		uint32_t writer = strtoul(entry->d_name + strlen(NAME_START), NULL, 16);
		bool is_new = true;

		/* A file that is replaced meanwhile can be listed twice. */
		array_for_each(known, writers)
			is_new &= *known != writer;
		if (is_new)
			arrput(writers, writer);
	}
	closedir(listing);
	array_for_each(writer, writers)
		load(directory, *writer, &windows);
	return windows;
}

void open_windows_free(struct open_window **windows)
{
	array_for_each(window, *windows) {
		free(window->path);
		profile_destroy(window->profile);
	}
	arrfree(*windows);
}

bool open_window_is_among(const struct open_window *window, const struct window_file *finished)
{
	array_for_each(file, finished) {
		if (file->writer == window->file.writer && file->start_ms == window->file.start_ms)
			return true;
	}
	return false;
}
