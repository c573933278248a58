#include "record/live.h"

#include <errno.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/eventfd.h>

#include "base/clock.h"
#include "base/containers.h"
#include "base/log.h"
#include "base/queue.h"
#include "profile/merge.h"
#include "record/recorder.h"

struct live {
	struct live_options options;
	struct recorder *recorder;
	pthread_t thread;
	int news_fd, quit_fd;
	atomic_bool ended;
	pthread_mutex_t lock;
	/* An stb_ds array, oldest first. */
	struct profile **windows;
};

static void drop_all_but(struct live *live, size_t count)
{
	while (arrlenu(live->windows) > count) {
		profile_destroy(live->windows[0]);
		arrdel(live->windows, 0);
	}
	eventfd_write(live->news_fd, 1);
}

static void keep_window(void *context, struct profile *window)
{
	struct live *live = context;

	pthread_mutex_lock(&live->lock);
	arrput(live->windows, window);
	/* The last window may be no more than an instant. */
	drop_all_but(live, live->options.window_count + live->ended);
	pthread_mutex_unlock(&live->lock);
}

static void *drain_until_done(void *argument)
{
	struct live *live = argument;
	struct pollfd fds[] = { { live->quit_fd, POLLIN }, { live->options.end_fd, POLLIN } };

	while (!recorder_wait(live->recorder, monotonic_ns() + live->options.interval_ns, fds,
			      ARRAY_SIZE(fds)) &&
	       !recorder_scope_has_ended(live->recorder))
		recorder_cut(live->recorder);
	live->ended = true;
	recorder_stop(live->recorder);
	return NULL;
}

int live_create(const struct record_options *record, const struct live_options *options,
		struct live **result)
{
	AUTO_FREE struct live *live = xcalloc(1, sizeof(*live));
	AUTO_CLOSE int news_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	AUTO_CLOSE int quit_fd = eventfd(0, EFD_CLOEXEC);

	if (news_fd < 0 || quit_fd < 0)
		return log_failure(errno, "cannot start recording: %s", strerror(errno));
	*live = (struct live){ *options, .lock = PTHREAD_MUTEX_INITIALIZER };

	int error = recorder_create(record, (struct profile_sink){ keep_window, live },
				    &live->recorder);

	if (error)
		return error;
	live->news_fd = TAKE_FD(news_fd);
	live->quit_fd = TAKE_FD(quit_fd);
	recorder_start(live->recorder);
	live->thread = thread_start("drain", drain_until_done, live);
	*result = TAKE(live);
	return 0;
}

void live_destroy(struct live *live)
{
	eventfd_write(live->quit_fd, 1);
	pthread_join(live->thread, NULL);
	recorder_destroy(live->recorder);
	drop_all_but(live, 0);
	arrfree(live->windows);
	close(live->news_fd);
	close(live->quit_fd);
	free(live);
}

int live_news_fd(const struct live *live)
{
	return live->news_fd;
}

struct profile *live_take(struct live *live)
{
	struct profile *profile = profile_create();

	pthread_mutex_lock(&live->lock);
	eventfd_read(live->news_fd, &(eventfd_t){ 0 });
	/* Windows of one recording have the same types, and are far from overflowing. */
	array_for_each(window, live->windows)
		profile_merge(profile, *window);
	pthread_mutex_unlock(&live->lock);
	if (!profile_type_count(profile))
		profile_add_type(profile, SAMPLE_TYPE_SAMPLES, UNIT_COUNT);
	return profile;
}

void live_zero(struct live *live)
{
	pthread_mutex_lock(&live->lock);
	drop_all_but(live, 0);
	pthread_mutex_unlock(&live->lock);
}

bool live_has_ended(const struct live *live)
{
	return live->ended;
}
