#include "store/window_file.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <time.h>

#include "base/clock.h"
#include "base/containers.h"
#include "base/log.h"
#include "profile/profile.h"

#define DATE_FORMAT "%Y%m%dT%H%M%S"

struct window_file window_file_of(const struct profile *profile, uint32_t writer)
{
	int64_t start_ms = profile->start_ns / NS_PER_MILLISECOND;
	int64_t end_ms = ((uint64_t)profile->start_ns + profile->duration_ns) / NS_PER_MILLISECOND;

	return (struct window_file){ start_ms, end_ms - start_ms, writer };
}

static char *window_name(const struct window_file *window)
{
	time_t seconds = window->start_ms / 1000;
	struct tm date;
	char text[32];

	strftime(text, sizeof(text), DATE_FORMAT, gmtime_r(&seconds, &date));
	return xasprintf("%s.%03" PRId64 "Z-%" PRId64 ".%03" PRId64 "s-%08" PRIx32 ".pb.gz", text,
			 window->start_ms % 1000, window->duration_ms / 1000,
			 window->duration_ms % 1000, window->writer);
}

char *window_file_path(const char *directory, const struct window_file *window)
{
	AUTO_FREE char *name = window_name(window);

	return xasprintf("%s/%s", directory, name);
}

bool window_file_parse(const char *name, struct window_file *window)
{
	struct tm date = {};
	const char *rest = strptime(name, DATE_FORMAT, &date);
	uint32_t start_ms, seconds, milliseconds, writer;

	/* NOLINTNEXTLINE(cert-err34-c): what was misread does not give the same name again. */
	if (!rest || sscanf(rest, ".%3" SCNu32 "Z-%9" SCNu32 ".%3" SCNu32 "s-%8" SCNx32, &start_ms,
			    &seconds, &milliseconds, &writer) != 4)
		return false;
	*window = (struct window_file){ timegm(&date) * 1000 + start_ms,
					seconds * 1000LL + milliseconds, writer };

	AUTO_FREE char *proper = window_name(window);

	return strcmp(name, proper) == 0;
}

static int compare_starts(const void *left, const void *right)
{
	const struct window_file *a = left, *b = right;

	return (a->start_ms > b->start_ms) - (a->start_ms < b->start_ms);
}

void window_file_sort(struct window_file *windows)
{
	if (windows)
		qsort(windows, arrlenu(windows), sizeof(*windows), compare_starts);
}

int window_file_list(const char *directory, struct window_file **windows)
{
	DIR *listing = opendir(directory);
	struct window_file window;

	*windows = NULL;
	if (!listing)
		return log_failure(errno, "cannot read %s: %s", directory, strerror(errno));
	for (const struct dirent *entry; (entry = readdir(listing));) {
		if (window_file_parse(entry->d_name, &window))
			arrput(*windows, window);
	}
	closedir(listing);
	window_file_sort(*windows);
	return 0;
}
