#include "agent/pusher.h"

#include <malloc.h>
#include <semaphore.h>

#include "agent/push_mark.h"
#include "agent/series.h"
#include "base/clock.h"
#include "base/containers.h"
#include "base/log.h"
#include "base/queue.h"
#include "base/random.h"
#include "format/load.h"
#include "store/store.h"

#define FIRST_PAUSE_NS (500 * NS_PER_MILLISECOND)
#define LONGEST_PAUSE_SECONDS 120
#define STOP_GRACE_NS (3 * NS_PER_SECOND)
#define NEVER UINT64_MAX

/* Why a window's requests were not all tried. */
enum interruption {
	/* It stays marked, and so is sent at the next start. */
	STOPPED = 1,
	/* Likewise: the fault is in the URL or the credentials, not in the window. */
	TURNED_AWAY,
	DELETED,
};

struct backoff {
	uint64_t pause_ns;
	uint64_t until_ns;
};

/* A window on its way. The arrays are stb_ds's. */
struct delivery {
	struct window_file window;
	/* By request. Kept here too, since a full disk cannot take the mark. */
	uint8_t *fates;
	/* The origins whose requests are left for later. Empty before the first try. */
	uint64_t *held_origins;
	bool partly_refused;
};

struct pusher {
	const struct push_options *options;
	const char *directory;
	uint64_t spread_ns;
	struct push_client *client;
	struct queue arrivals;
	pthread_t thread;
	/* Posted for each arrival, and at the stop. */
	sem_t wake;
	_Atomic uint64_t deadline_ns;

	/* In the order in which they are to be tried. */
	struct delivery *deliveries;
	/* The origins that the server has put off. */
	struct {
		uint64_t key;
		struct backoff value;
	} * holds;
	bool told_of_labels;
	_Atomic uint64_t failures, pushed, refused, expired, added;
};

/* One try at one window. */
struct attempt {
	struct pusher *pusher;
	struct delivery *delivery;
	const char *path, *mark;
	bool partly_taken;
	bool was_deferred;
};

static bool is_stopping(const struct pusher *pusher)
{
	return pusher->deadline_ns != NEVER;
}

static void back_off(struct backoff *backoff, uint64_t asked_seconds)
{
	uint64_t pause =
		MIN(2 * backoff->pause_ns ?: FIRST_PAUSE_NS, LONGEST_PAUSE_SECONDS * NS_PER_SECOND);
	uint64_t asked = MIN(asked_seconds, LONGEST_PAUSE_SECONDS) * NS_PER_SECOND;

	backoff->pause_ns = pause;
	backoff->until_ns = monotonic_ns() + MAX(pause / 2, asked) + random_up_to(pause / 2);
}

static void await_wake(struct pusher *pusher, uint64_t end_ns)
{
	sem_clockwait(&pusher->wake, CLOCK_MONOTONIC,
		      &(struct timespec){ end_ns / NS_PER_SECOND, end_ns % NS_PER_SECOND });
}

static void pause_unless_stopping(struct pusher *pusher, uint64_t end_ns)
{
	while (!is_stopping(pusher) && monotonic_ns() < end_ns)
		await_wake(pusher, end_ns);
}

static uint64_t held_until(struct pusher *pusher, uint64_t origin)
{
	return hmget(pusher->holds, origin).until_ns;
}

static void leave_for_later(struct delivery *delivery, uint64_t origin)
{
	if (!arrlen(delivery->held_origins) || arrlast(delivery->held_origins) != origin)
		arrput(delivery->held_origins, origin);
}

static void defer(struct attempt *attempt, uint64_t origin, uint64_t asked_seconds)
{
	struct backoff hold = hmget(attempt->pusher->holds, origin);

	back_off(&hold, asked_seconds);
	hmput(attempt->pusher->holds, origin, hold);
	leave_for_later(attempt->delivery, origin);
	attempt->was_deferred = true;
}

static void settle(struct attempt *attempt, uint32_t request, enum request_fate fate)
{
	while (arrlenu(attempt->delivery->fates) <= request)
		arrput(attempt->delivery->fates, REQUEST_UNSENT);
	attempt->delivery->fates[request] = fate;
	attempt->delivery->partly_refused |= fate == REQUEST_REFUSED;
	attempt->partly_taken |= fate == REQUEST_TAKEN;
	push_mark_note(attempt->mark, request, fate);
}

static int post_until_answered(struct attempt *attempt, const struct series_request *request)
{
	struct pusher *pusher = attempt->pusher;

	for (struct backoff backoff = {}; monotonic_ns() < pusher->deadline_ns;) {
		bool is_last_try = is_stopping(pusher);
		struct push_result result = push_client_post(pusher->client, &request->body);

		pusher->failures += result.outcome != PUSH_TAKEN;
		switch (result.outcome) {
		case PUSH_TAKEN:
		case PUSH_REFUSED:
			(void)hmdel(pusher->holds, request->origin_hash);
			settle(attempt, request->number,
			       result.outcome == PUSH_TAKEN ? REQUEST_TAKEN : REQUEST_REFUSED);
			return 0;
		case PUSH_DEFERRED:
			defer(attempt, request->origin_hash, result.retry_after_seconds);
			return 0;
		case PUSH_TURNED_AWAY:
			return TURNED_AWAY;
		case PUSH_UNAVAILABLE:
			break;
		}
		if (is_last_try)
			break;
		back_off(&backoff, result.retry_after_seconds);
		pause_unless_stopping(pusher, backoff.until_ns);
		if (!store_has(attempt->path))
			return DELETED;
	}
	return STOPPED;
}

static int send_request(void *context, const struct series_request *request)
{
	struct attempt *attempt = context;
	struct pusher *pusher = attempt->pusher;
	struct delivery *delivery = attempt->delivery;

	if (request->number < arrlenu(delivery->fates) && delivery->fates[request->number]) {
		delivery->partly_refused |= delivery->fates[request->number] == REQUEST_REFUSED;
		return 0;
	}
	if (!request->body.bytes) {
		log_warning("a stack in %s is too large to push", attempt->path);
		settle(attempt, request->number, REQUEST_REFUSED);
		return 0;
	}
	if (held_until(pusher, request->origin_hash) > monotonic_ns()) {
		leave_for_later(delivery, request->origin_hash);
		return 0;
	}
	if (request->body.lacks_labels && !pusher->told_of_labels) {
		log_warning(
			"some goroutines have more labels than the server takes, or two that it "
			"would take for one; those are only in the windows on disk");
		pusher->told_of_labels = true;
	}
	return post_until_answered(attempt, request);
}

static int send_file(struct attempt *attempt)
{
	const struct push_options *options = attempt->pusher->options;
	struct delivery *delivery = attempt->delivery;
	AUTO_PROFILE struct profile *window = NULL;

	arrclear(delivery->held_origins);
	if (!store_has(attempt->path))
		return DELETED;
	if (profile_load(&(struct profile_file){ attempt->path }, 1, &window)) {
		delivery->partly_refused = true;
		return 0;
	}
	if (!delivery->fates)
		delivery->fates = push_mark_read(attempt->mark);
	return series_split(window, options->protocol, options->labels, send_request, attempt);
}

enum progress {
	/* Nothing more is to be done in this run. */
	ENDED,
	/* It waits for origins that were on hold. */
	HELD,
	/* The server put off one of its own requests. */
	DEFERRED,
};

static enum progress push_window(struct pusher *pusher, struct delivery *delivery)
{
	AUTO_FREE char *path = window_file_path(pusher->directory, &delivery->window);
	AUTO_FREE char *mark = store_mark_path(pusher->directory, &delivery->window);
	struct attempt attempt = { pusher, delivery, path, mark };
	int interruption = send_file(&attempt);

	malloc_trim(0);
	if (interruption == STOPPED) {
		/* The server has had its last try, so the later windows get none. */
		pusher->deadline_ns = 0;
		return ENDED;
	}
	if (!interruption && arrlen(delivery->held_origins))
		return attempt.was_deferred ? DEFERRED : HELD;
	if (interruption != TURNED_AWAY)
		unlink(mark);
	if (interruption == DELETED) {
		if (!pusher->expired++)
			log_warning("windows are being deleted before they could be pushed");
	} else if (delivery->partly_refused || interruption == TURNED_AWAY) {
		pusher->refused++;
	} else {
		pusher->pushed++;
		/* An empty window makes no request, and so shows nothing. */
		if (attempt.partly_taken && !hmlen(pusher->holds))
			push_client_note_success(pusher->client);
	}
	return ENDED;
}

static uint64_t due_ns(struct pusher *pusher, const struct delivery *delivery)
{
	uint64_t due = arrlen(delivery->held_origins) ? NEVER : 0;

	array_for_each(origin, delivery->held_origins) {
		uint64_t until = held_until(pusher, *origin);

		due = MIN(due, until);
	}
	return due;
}

static void delivery_deinit(struct delivery *delivery)
{
	arrfree(delivery->fates);
	arrfree(delivery->held_origins);
}

/*
 * Tries each window that is due, once. One that is put off goes to the end of the line, in case it
 * alone is what the server will not take.
 */
static void push_due_windows(struct pusher *pusher)
{
	AUTO_ARRFREE struct delivery *line = TAKE(pusher->deliveries);
	AUTO_ARRFREE struct delivery *deferred = NULL;
	uint64_t start_ns = monotonic_ns();

	array_for_each(delivery, line) {
		uint64_t now = monotonic_ns();
		enum progress progress =
			now < pusher->deadline_ns && due_ns(pusher, delivery) <= now ?
				push_window(pusher, delivery) :
				HELD;

		if (progress == ENDED)
			delivery_deinit(delivery);
		else if (progress == HELD)
			arrput(pusher->deliveries, *delivery);
		else
			arrput(deferred, *delivery);
	}
	array_for_each(delivery, deferred)
		arrput(pusher->deliveries, *delivery);
	/* A hold that ran out and was not renewed has no window left. */
	for (ptrdiff_t i = hmlen(pusher->holds); i--;) {
		if (pusher->holds[i].value.until_ns < start_ns)
			(void)hmdel(pusher->holds, pusher->holds[i].key);
	}
}

static void take_arrivals(struct pusher *pusher)
{
	size_t count = 0;

	for (; !queue_is_empty(&pusher->arrivals); count++) {
		AUTO_FREE struct window_file *window = queue_pop(&pusher->arrivals);

		arrput(pusher->deliveries, (struct delivery){ *window });
	}
	/* All hosts end their windows at the same moment. */
	if (count == 1)
		pause_unless_stopping(pusher, monotonic_ns() + random_up_to(pusher->spread_ns));
}

static void *run(void *argument)
{
	struct pusher *pusher = argument;

	for (bool is_last = false; !is_last;) {
		uint64_t next_ns = NEVER;

		array_for_each(delivery, pusher->deliveries) {
			uint64_t due = due_ns(pusher, delivery);

			next_ns = MIN(next_ns, due);
		}
		while (!is_stopping(pusher) && queue_is_empty(&pusher->arrivals) &&
		       monotonic_ns() < next_ns)
			await_wake(pusher, next_ns);
		is_last = is_stopping(pusher);
		take_arrivals(pusher);
		push_due_windows(pusher);
	}
	return NULL;
}

int pusher_create(const struct push_options *options, const char *directory, uint64_t spread_ns,
		  struct pusher **result)
{
	AUTO_FREE struct pusher *pusher = xmalloc(sizeof(*pusher));

	*pusher = (struct pusher){ options, directory, spread_ns, .deadline_ns = NEVER };

	int error = push_client_create(options, &pusher->deadline_ns, &pusher->client);

	if (error)
		return error;
	queue_init(&pusher->arrivals);
	sem_init(&pusher->wake, 0, 0);
	pusher->thread = thread_start("stacktally-push", run, pusher);
	*result = TAKE(pusher);
	return 0;
}

void pusher_add(struct pusher *pusher, const struct window_file *window)
{
	pusher->added++;
	queue_push(&pusher->arrivals, xmemdup(window, sizeof(*window)));
	sem_post(&pusher->wake);
}

void pusher_stop(struct pusher *pusher)
{
	if (is_stopping(pusher))
		return;
	pusher->deadline_ns = monotonic_ns() + STOP_GRACE_NS;
	sem_post(&pusher->wake);
	pthread_join(pusher->thread, NULL);
}

struct push_health pusher_health(const struct pusher *pusher)
{
	struct push_health health = { pusher->failures, pusher->pushed, pusher->refused,
				      pusher->expired };

	health.waiting = pusher->added - health.pushed - health.refused - health.expired;
	return health;
}

void pusher_destroy(struct pusher *pusher)
{
	if (!pusher)
		return;
	pusher_stop(pusher);
	array_for_each(delivery, pusher->deliveries)
		delivery_deinit(delivery);
	arrfree(pusher->deliveries);
	hmfree(pusher->holds);
	queue_deinit(&pusher->arrivals);
	sem_destroy(&pusher->wake);
	push_client_destroy(pusher->client);
	free(pusher);
}
