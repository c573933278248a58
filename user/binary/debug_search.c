#include "binary/debug_search.h"

#include <string.h>

#include "base/log.h"
#include "base/memory.h"

#define SYSTEM_DEBUG_DIR "/usr/lib/debug"

struct probe {
	const struct debug_search *search;
	const struct debug_query *query;
	enum debug_place place;
	/* The referrer's. */
	const char *directory;
};

PRINTF_LIKE(2) static bool try_path(const struct probe *probe, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	AUTO_FREE char *path = xvasprintf(format, arguments);
	va_end(arguments);

	AUTO_CLOSE int fd = probe->search->open(probe->place, path);

	return fd >= 0 && probe->query->consider(probe->query->context, fd, path);
}

static bool try_build_id(const struct probe *probe, const char *dir, const char *suffix)
{
	const char *id = probe->query->build_id;

	return *id && try_path(probe, "%s/.build-id/%.2s/%s%s", dir, id, id + 2, suffix);
}

static bool try_system(const struct probe *probe)
{
	const char *link = probe->query->link;

	if (try_build_id(probe, SYSTEM_DEBUG_DIR, ".debug"))
		return true;
	if (!link)
		return false;
	if (*link == '/' ? try_path(probe, "%s", link) :
			   try_path(probe, "%s/%s", probe->directory, link))
		return true;
	if (strchr(link, '/'))
		return try_path(probe, "%s/%s", probe->directory, basename(link));
	return try_path(probe, "%s/.debug/%s", probe->directory, link) ||
	       try_path(probe, SYSTEM_DEBUG_DIR "%s/%s", probe->directory, link);
}

static bool try_link_in(const struct probe *probe, const char *dir, const char *link)
{
	size_t prefix = strlen(SYSTEM_DEBUG_DIR);

	if (try_path(probe, "%s/%s", dir, basename(link)))
		return true;
	if (*link != '/')
		return try_path(probe, "%s%s/%s", dir, probe->directory, link);
	return try_path(probe, "%s%s", dir, link) || (!strncmp(link, SYSTEM_DEBUG_DIR, prefix) &&
						      try_path(probe, "%s%s", dir, link + prefix));
}

/* It may be laid out as /usr/lib/debug, a whole root, a debuginfod cache or a build's output. */
static bool try_user_dir(const struct probe *probe, const char *dir)
{
	const struct debug_query *query = probe->query;
	AUTO_FREE char *nested = xasprintf("%s" SYSTEM_DEBUG_DIR, dir);

	if (try_build_id(probe, dir, ".debug") || try_build_id(probe, dir, "") ||
	    try_build_id(probe, nested, ".debug") ||
	    (query->link && try_link_in(probe, dir, query->link)))
		return true;
	return *query->build_id &&
	       (try_path(probe, "%s/%s/debuginfo", dir, query->build_id) ||
		try_path(probe, "%s/%s.debug", dir, basename(query->referrer)) ||
		try_path(probe, "%s/%s", dir, basename(query->referrer)) ||
		try_path(probe, "%s/%s", dir, query->referrer));
}

void debug_search_run(const struct debug_search *search, const struct debug_query *query)
{
	const char *slash = strrchr(query->referrer, '/');
	AUTO_FREE char *directory = xstrndup(query->referrer, slash ? slash - query->referrer : 0);
	struct probe probe = { search, query, DEBUG_PLACE_PROCESS_ROOT, directory };

	if (try_system(&probe))
		return;
	probe.place = DEBUG_PLACE_HOST;
	if (try_system(&probe))
		return;
	for (size_t i = 0; i < search->dir_count; i++) {
		if (try_user_dir(&probe, search->dirs[i]))
			return;
	}
	probe.place = DEBUG_PLACE_SERVER;
	if (*query->build_id)
		try_path(&probe, "%s", query->build_id);
}
