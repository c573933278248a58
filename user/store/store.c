#include "store/store.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/file.h>
#include <sys/random.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/containers.h"
#include "base/log.h"
#include "base/output_file.h"
#include "store/gzipped.h"
#include "store/open_window.h"
#include "store/time_range.h"

/* Holds the directory's writer id, and the lock. */
#define CLAIM_NAME ".stacktally-agent"
#define WRITER_DIGITS 8
/* The most files to look at again for each window that is written, on average. */
#define RECOUNT_PACE 256

struct kept_window {
	struct window_file file;
	uint64_t bytes;
	/* By CLOCK_BOOTTIME, so that a step of the wall clock expires nothing. */
	int64_t written_ms;
};

struct waiting_window {
	struct window_file file;
	struct gzipped content;
	uint64_t samples;
};

struct store {
	struct store_options options;
	int claim_fd;
	uint32_t writer;
	/* stb_ds arrays, oldest first. */
	struct kept_window *kept;
	struct waiting_window *waiting;
	size_t waiting_bytes;
	uint64_t written_at_recount;
	/* It is not tried again for this window. */
	bool open_window_failed;
	struct store_health health;
};

static int64_t clock_ms(clockid_t clock)
{
	return clock_read_ns(clock) / NS_PER_MILLISECOND;
}

char *store_mark_path(const char *directory, const struct window_file *window)
{
	AUTO_FREE char *path = window_file_path(directory, window);

	return xasprintf("%s/.%s.unpushed", directory, basename(path));
}

/* access() would look without our capabilities. */
bool store_has(const char *path)
{
	struct stat status;

	return !lstat(path, &status);
}

static int make_directories(const char *path)
{
	AUTO_FREE char *partial = xstrdup(path);

	for (char *slash = partial; (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		mkdir(partial, 0755);
		*slash = '/';
	}
	return mkdir(path, 0755) && errno != EEXIST ? -1 : 0;
}

static int settle_writer(struct store *store, int fd)
{
	char text[WRITER_DIGITS + 1] = {};

	if (read(fd, text, WRITER_DIGITS) > 0 &&
	    strspn(text, "0123456789abcdef") == WRITER_DIGITS) {
		store->writer = strtoul(text, NULL, 16);
		return 0;
	}
	if (!store->writer && getrandom(&store->writer, sizeof(store->writer), 0) < 0)
		return -1;
	return lseek(fd, 0, SEEK_SET) || dprintf(fd, "%08" PRIx32 "\n", store->writer) < 0 ||
	       fsync(fd);
}

static int claim_directory(struct store *store)
{
	const char *directory = store->options.directory;
	AUTO_FREE char *path = xasprintf("%s/" CLAIM_NAME, directory);
	AUTO_CLOSE int fd = make_directories(directory) ?:
				    open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);

	if (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK)
		return log_failure(EBUSY, "another agent writes to %s\n  Give each its own --dir.",
				   directory);
	if (fd < 0 || settle_writer(store, fd))
		return log_failure(errno, "cannot write to %s: %s", directory, strerror(errno));
	close_indirect(&store->claim_fd);
	store->claim_fd = TAKE_FD(fd);
	return 0;
}

static bool claim_was_removed(const struct store *store)
{
	struct stat status;

	return fstat(store->claim_fd, &status) || !status.st_nlink;
}

/* Adds @file to the kept windows, if it is there. */
static bool keep(struct store *store, const struct window_file *file, int64_t written_ms)
{
	AUTO_FREE char *path = window_file_path(store->options.directory, file);
	struct stat status;

	if (lstat(path, &status) || !S_ISREG(status.st_mode))
		return false;

	struct kept_window window = { *file, MAX(status.st_size, status.st_blocks * S_BLKSIZE),
				      written_ms };

	arrput(store->kept, window);
	store->health.bytes += window.bytes;
	return true;
}

/* Someone may have made room by hand. */
static void recount(struct store *store)
{
	AUTO_ARRFREE struct kept_window *before = TAKE(store->kept);

	store->health.bytes = 0;
	store->written_at_recount = store->health.written;
	array_for_each(window, before)
		keep(store, &window->file, window->written_ms);
}

static void delete_window(struct store *store, const struct kept_window *window)
{
	AUTO_FREE char *path = window_file_path(store->options.directory, &window->file);
	AUTO_FREE char *mark = store_mark_path(store->options.directory, &window->file);

	if (!unlink(path))
		store->health.deleted++;
	else if (errno != ENOENT)
		log_warning("cannot delete %s: %s", path, strerror(errno));
	unlink(mark);
	store->health.bytes -= window->bytes;
}

static void apply_retention(struct store *store)
{
	const struct store_options *options = &store->options;
	int64_t expired_ms =
		clock_ms(CLOCK_BOOTTIME) - (int64_t)(options->keep_ns / NS_PER_MILLISECOND);
	size_t gone = 0;

	if (store->health.bytes > options->max_bytes &&
	    store->health.written - store->written_at_recount > arrlenu(store->kept) / RECOUNT_PACE)
		recount(store);
	array_for_each(window, store->kept) {
		bool is_newest = window == &arrlast(store->kept);

		if (window->written_ms >= expired_ms &&
		    (store->health.bytes <= options->max_bytes || is_newest))
			break;
		delete_window(store, window);
		gone++;
	}
	if (gone)
		arrdeln(store->kept, 0, gone);
}

/* The mark comes first, so that no crash leaves a window that seems to have been pushed. */
static void mark_unpushed(const struct store *store, const char *mark)
{
	if (store->options.announce && mknod(mark, S_IFREG | 0600, 0))
		log_debug("cannot create %s: %s", mark, strerror(errno));
}

static void finish_open_window(const struct store *store, const struct open_window *window)
{
	AUTO_FREE char *path = window_file_path(store->options.directory, &window->file);
	AUTO_FREE char *mark = store_mark_path(store->options.directory, &window->file);

	mark_unpushed(store, mark);
	if (rename(window->path, path))
		log_warning("cannot rename %s: %s", window->path, strerror(errno));
	else
		log_info("kept the %.1f s from %s that the last agent left open",
			 window->file.duration_ms / 1e3, time_spell(window->file.start_ms).text);
}

static int finish_open_windows(const struct store *store)
{
	const char *directory = store->options.directory;
	CLEANUP(open_windows_free) struct open_window *open = open_windows_load(directory);
	AUTO_ARRFREE struct window_file *finished = NULL;
	int error = open ? window_file_list(directory, &finished) : 0;

	array_for_each(window, open) {
		if (error || window->file.writer != store->writer)
			continue;
		if (open_window_is_among(window, finished))
			unlink(window->path);
		else
			finish_open_window(store, window);
	}
	return error;
}

static int adopt_earlier_windows(struct store *store)
{
	const struct store_options *options = &store->options;
	int64_t now_ms = clock_ms(CLOCK_REALTIME), uptime_ms = clock_ms(CLOCK_BOOTTIME);
	AUTO_ARRFREE struct window_file *files = NULL;
	int error = window_file_list(options->directory, &files);

	array_for_each(file, files) {
		int64_t age_ms = MAX(now_ms - window_file_end_ms(file), 0);
		AUTO_FREE char *mark = store_mark_path(options->directory, file);

		if (file->writer == store->writer && keep(store, file, uptime_ms - age_ms) &&
		    options->announce && store_has(mark))
			options->announce(options->context, file);
	}
	return error;
}

int store_create(const struct store_options *options, struct store **result)
{
	struct store *store = xcalloc(1, sizeof(*store));

	store->options = *options;
	store->claim_fd = -1;

	int error = claim_directory(store)	       ?:
			    finish_open_windows(store) ?:
							 adopt_earlier_windows(store);

	if (error)
		store_destroy(store);
	else
		*result = store;
	return error;
}

static void forget_first_waiting(struct store *store)
{
	store->waiting_bytes -= store->waiting[0].content.size;
	free(store->waiting[0].content.bytes);
	arrdel(store->waiting, 0);
}

static void drop_first_waiting(struct store *store)
{
	log_warning("the window from %s is lost: it could not be written",
		    time_spell(store->waiting[0].file.start_ms).text);
	store->health.dropped++;
	store->health.samples_dropped += store->waiting[0].samples;
	forget_first_waiting(store);
}

size_t store_drop_waiting(struct store *store)
{
	size_t count = arrlenu(store->waiting);

	while (arrlen(store->waiting))
		drop_first_waiting(store);
	return count;
}

void store_destroy(struct store *store)
{
	if (!store)
		return;
	store_drop_waiting(store);
	arrfree(store->waiting);
	arrfree(store->kept);
	close_indirect(&store->claim_fd);
	free(store);
}

/* After the clock was set back, an earlier window may have had these very times. */
static char *unused_path(const struct store *store, struct window_file *file)
{
	for (;; file->start_ms++) {
		AUTO_FREE char *path = window_file_path(store->options.directory, file);

		if (!store_has(path))
			return TAKE(path);
	}
}

static int write_window(struct store *store, struct waiting_window *window)
{
	const struct store_options *options = &store->options;
	int error = claim_was_removed(store) ? claim_directory(store) : 0;

	window->file.writer = store->writer;

	AUTO_FREE char *path = unused_path(store, &window->file);
	AUTO_FREE char *mark = store_mark_path(options->directory, &window->file);
	AUTO_FREE char *open_path = open_window_path(options->directory, store->writer);
	struct output_file output;

	if (error || (error = output_file_open(&output, path)))
		return error;
	fwrite(window->content.bytes, 1, window->content.size, output.stream);
	mark_unpushed(store, mark);
	error = output_file_commit(&output);
	if (error) {
		unlink(mark);
		return error;
	}
	unlink(open_path);
	log_debug("wrote %s", path);
	store->health.written++;
	store->health.samples_written += window->samples;
	store->health.last_end_ms = window_file_end_ms(&window->file);
	keep(store, &window->file, clock_ms(CLOCK_BOOTTIME));
	if (options->announce)
		options->announce(options->context, &window->file);
	return 0;
}

/* Our own history is not deleted to make room: it may show who filled the disk. */
static void write_waiting(struct store *store)
{
	size_t late = arrlenu(store->waiting) - 1;

	while (arrlen(store->waiting) && !write_window(store, &store->waiting[0]))
		forget_first_waiting(store);
	if (!arrlen(store->waiting)) {
		if (late)
			log_info("%s takes windows again, and got the %zu that waited",
				 store->options.directory, late);
		return;
	}
	store->health.write_failures++;
	if (!late)
		log_warning(
			"sampling goes on, and windows wait in memory until they can be written");
	while (arrlen(store->waiting) > 1 && store->waiting_bytes > store->options.waiting_bytes)
		drop_first_waiting(store);
}

void store_add(struct store *store, const struct profile *profile, uint64_t samples)
{
	struct waiting_window window = { window_file_of(profile, store->writer),
					 gzipped_from(profile), samples };

	store->open_window_failed = false;
	arrput(store->waiting, window);
	store->waiting_bytes += window.content.size;
	write_waiting(store);
	apply_retention(store);
}

void store_update_open(struct store *store, const struct profile *profile)
{
	AUTO_FREE char *path = open_window_path(store->options.directory, store->writer);
	struct output_file output;

	/* The file that is there may be all that the disk has of a window that waits. */
	if (arrlen(store->waiting) || store->open_window_failed || claim_was_removed(store))
		return;

	int error = output_file_open(&output, path);

	if (!error) {
		pprof_write_transient(profile, output.stream);
		error = output_file_commit(&output);
	}
	store->open_window_failed = error;
}

struct store_health store_health(const struct store *store)
{
	struct store_health health = store->health;

	health.waiting = arrlenu(store->waiting);
	return health;
}
