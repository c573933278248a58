#include "store/history.h"

#include <errno.h>

#include "base/containers.h"
#include "base/log.h"
#include "store/open_window.h"

/* Names are rounded to milliseconds, and the clock may be nudged. */
#define SMALLEST_GAP_MS 200

struct coverage {
	size_t windows;
	int64_t start_ms;
	int64_t end_ms;
	int64_t missing_ms;
};

static int64_t middle_ms(const struct window_file *window)
{
	return window->start_ms + window->duration_ms / 2;
}

bool history_includes(const struct time_range *range, const struct window_file *window)
{
	return range->since_ms <= middle_ms(window) && middle_ms(window) < range->until_ms;
}

static bool holds_middle_of(const struct time_range *range, const struct window_file *window)
{
	if (!time_range_is_closed(range) || range->ends_now)
		return false;

	int64_t middle = (range->since_ms + range->until_ms) / 2;

	return window->start_ms <= middle && middle < window_file_end_ms(window);
}

static void cover(struct coverage *coverage, const struct window_file *window)
{
	if (!coverage->windows++)
		coverage->start_ms = coverage->end_ms = window->start_ms;
	if (window->start_ms - coverage->end_ms >= SMALLEST_GAP_MS)
		coverage->missing_ms += window->start_ms - coverage->end_ms;
	coverage->end_ms = MAX(coverage->end_ms, window_file_end_ms(window));
}

static int refuse_range(const char *directory, const struct window_file *windows)
{
	struct coverage all = {};

	array_for_each(window, windows)
		cover(&all, window);
	if (!all.windows)
		return log_failure(ENOENT,
				   "%s is a directory with no windows from `stacktally agent`\n"
				   "  Other profiles are given by name.",
				   directory);
	return log_failure(ENOENT, "%s has no window in that time\n  It runs from %s to %s%s.",
			   directory, time_spell(all.start_ms).text, time_spell(all.end_ms).text,
			   all.missing_ms ? ", with gaps" : "");
}

static void warn_of_future(const char *directory, const struct window_file *windows, int64_t now_ms)
{
	struct coverage future = {};

	array_for_each(window, windows) {
		if (middle_ms(window) >= now_ms)
			cover(&future, window);
	}
	if (future.windows)
		log_warning("%s: leaving out %zu window%s dated in the future, up to %s\n"
			    "  A clock was wrong. An --until after that time includes them.",
			    directory, future.windows, future.windows == 1 ? "" : "s",
			    time_spell(future.end_ms).text);
}

static void add_open_windows(struct window_file **windows, struct open_window *open)
{
	array_for_each(window, open) {
		if (open_window_is_among(window, *windows))
			profile_destroy(TAKE(window->profile));
		else
			arrput(*windows, window->file);
	}
	window_file_sort(*windows);
}

static struct profile_file take_file(const char *directory, const struct window_file *file,
				     struct open_window *open)
{
	array_for_each(window, open) {
		if (window->profile && window->file.writer == file->writer &&
		    window->file.start_ms == file->start_ms)
			return (struct profile_file){ TAKE(window->path),
						      .profile = TAKE(window->profile) };
	}
	return (struct profile_file){ window_file_path(directory, file) };
}

int history_choose(const char *directory, const struct time_range *range,
		   struct profile_file **files)
{
	/* The second is for a range that is shorter than a window. */
	static typeof(&history_includes) const rules[] = { history_includes, holds_middle_of };
	CLEANUP(open_windows_free) struct open_window *open = open_windows_load(directory);
	AUTO_ARRFREE struct window_file *windows = NULL;
	struct coverage chosen = {};
	int error = window_file_list(directory, &windows);

	if (error)
		return error;
	add_open_windows(&windows, open);
	if (range->ends_now)
		warn_of_future(directory, windows, range->until_ms);
	for (size_t rule = 0; rule < ARRAY_SIZE(rules) && !chosen.windows; rule++) {
		array_for_each(window, windows) {
			if (!rules[rule](range, window))
				continue;
			cover(&chosen, window);
			arrput(*files, take_file(directory, window, open));
		}
	}
	if (!chosen.windows)
		return refuse_range(directory, windows);
	log_info("%s: %zu window%s, from %s to %s", directory, chosen.windows,
		 chosen.windows == 1 ? "" : "s", time_spell(chosen.start_ms).text,
		 time_spell(chosen.end_ms).text);
	if (chosen.missing_ms)
		log_warning("%s has no window for %.1f s of that time", directory,
			    chosen.missing_ms / 1e3);
	return 0;
}
