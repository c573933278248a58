#include "agent/pusher.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <semaphore.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>

#include "agent/http.h"
#include "base/clock.h"
#include "base/containers.h"
#include "base/log.h"
#include "base/queue.h"
#include "format/load.h"
#include "store/store.h"

#define PUSH_PATH "/push.v1.PusherService/Push"
#define FIRST_PAUSE_NS (500 * NS_PER_MILLISECOND)
#define LONGEST_PAUSE_SECONDS 120
#define STOP_GRACE_NS (3 * NS_PER_SECOND)
#define NEVER UINT64_MAX

/* Why a window's requests were not all sent. */
enum interruption {
	/* It stays marked, and so is sent at the next start. */
	STOPPED = 1,
	/* Likewise: the fault is in the URL or the credentials, not in the window. */
	TURNED_AWAY,
	DELETED,
};

struct pusher {
	const struct push_options *options;
	const char *directory;
	uint64_t spread_ns;
	struct credentials credentials;
	struct http *http;
	struct queue windows;
	pthread_t thread;
	sem_t wake;
	_Atomic uint64_t deadline_ns;

	/* The statuses that were logged since a window last went through; 0 for no answer. */
	long *logged;
	_Atomic uint64_t failures, pushed, refused, expired, added;
};

/* One window on its way. */
struct delivery {
	struct pusher *pusher;
	const char *path;
	int mark_fd;
	bool partly_taken;
	bool partly_refused;
};

int push_options_check(const struct push_options *options)
{
	const char *url = options->url, *host = strstr(url, "://");

	/* The URL is not quoted until it is known to hold no secret. */
	if (strpbrk(url, "@?#"))
		return log_failure(EINVAL,
				   "--push takes a URL with no credentials and no query\n"
				   "  Give credentials in --push-credentials FILE or "
				   "$" CREDENTIALS_VARIABLE ", where ps does not show them.");
	if ((strncasecmp(url, "http://", 7) != 0 && strncasecmp(url, "https://", 8) != 0) ||
	    !host[3] || host[3] == '/' || strpbrk(url, " \t\r\n"))
		return log_failure(EINVAL, "--push takes a URL such as https://HOST:4040, not '%s'",
				   url);
	for (const char *byte = options->tenant; byte && (*byte || byte == options->tenant);
	     byte++) {
		if (!isalnum((unsigned char)*byte) && !(*byte && strchr("!-_.*'()", *byte)))
			return log_failure(EINVAL, "--tenant takes letters, digits and !-_.*'()");
	}
	if (options->ca_path && faccessat(AT_FDCWD, options->ca_path, R_OK, AT_EACCESS))
		return log_failure(errno, "cannot read %s: %s", options->ca_path, strerror(errno));
	return 0;
}

static bool is_stopping(const struct pusher *pusher)
{
	return pusher->deadline_ns != NEVER;
}

static uint64_t random_up_to(uint64_t most)
{
	uint64_t number;

	return getrandom(&number, sizeof(number), 0) < 0 ? most : number % (most + 1);
}

static void pause_unless_stopping(struct pusher *pusher, uint64_t duration_ns)
{
	uint64_t end = monotonic_ns() + duration_ns;

	if (!is_stopping(pusher))
		sem_clockwait(&pusher->wake, CLOCK_MONOTONIC,
			      &(struct timespec){ end / NS_PER_SECOND, end % NS_PER_SECOND });
}

/* Pyroscope's answer is a message with no fields. A web page is someone else's, such as a login's.
 */
static bool was_taken(const struct http_reply *reply)
{
	return reply->status / 100 == 2 && reply->text[strspn(reply->text, " \t\r\n")] != '<';
}

static bool may_pass_later(long status)
{
	return !status || status == 408 || status == 429 || status >= 500;
}

static bool blames_the_profile(long status)
{
	return status == 400 || status == 413 || status == 422;
}

/* A proxy's error page may repeat the request's headers. */
static bool may_quote(const struct pusher *pusher, const struct http_reply *reply)
{
	const struct credentials *credentials = &pusher->credentials;
	const char *secret =
		credentials->login ? strchr(credentials->login, ':') + 1 : credentials->token;
	AUTO_FREE char *start = secret ? xstrndup(secret, 8) : NULL;

	return !secret ||
	       (reply->status != 401 && reply->status != 403 && !strstr(reply->text, start) &&
		!strcasestr(reply->text, "Basic ") && !strcasestr(reply->text, "Bearer "));
}

static void log_once(struct pusher *pusher, struct http_reply *reply)
{
	const char *url = pusher->options->url;
	const char *sequel = "Check the URL, the credentials and the tenant. Windows that were "
			     "turned away are sent again at the next start.";

	array_for_each(status, pusher->logged) {
		if (*status == reply->status)
			return;
	}
	arrput(pusher->logged, reply->status);
	if (may_pass_later(reply->status))
		sequel = "Windows wait on disk, and are sent when the server takes them.";
	else if (blames_the_profile(reply->status))
		sequel = "What it refuses is not sent again.";
	reply->text[strcspn(reply->text, "\r\n")] = '\0';
	if (!reply->status)
		log_warning("cannot push to %s: %s\n  %s", url, reply->text, sequel);
	else if (reply->status / 100 == 2)
		log_warning("cannot push to %s: it answers with a web page\n  %s", url, sequel);
	else
		log_warning("cannot push to %s: HTTP %ld %s\n  %s", url, reply->status,
			    may_quote(pusher, reply) ? reply->text : "", sequel);
}

/* Tokens are rotated. A pipe, as from <(...), can be read only once. */
static void refresh_credentials(struct pusher *pusher)
{
	const char *path = pusher->options->credentials_path;
	struct stat status;

	if (path && !stat(path, &status) && S_ISREG(status.st_mode))
		credentials_read(path, &pusher->credentials);
}

static int post_until_answered(struct delivery *delivery, const struct series_request *request)
{
	struct pusher *pusher = delivery->pusher;

	for (uint64_t pause = FIRST_PAUSE_NS; monotonic_ns() < pusher->deadline_ns;
	     pause = MIN(2 * pause, LONGEST_PAUSE_SECONDS * NS_PER_SECOND)) {
		bool is_last_try = is_stopping(pusher);

		refresh_credentials(pusher);

		struct http_reply reply =
			http_post(pusher->http, &pusher->credentials, request->body, request->size);

		if (was_taken(&reply)) {
			delivery->partly_taken = true;
			return 0;
		}
		pusher->failures++;
		log_once(pusher, &reply);
		if (!may_pass_later(reply.status)) {
			delivery->partly_refused = true;
			return blames_the_profile(reply.status) ? 0 : TURNED_AWAY;
		}
		if (is_last_try)
			break;

		uint64_t asked = MIN(reply.retry_after_seconds, LONGEST_PAUSE_SECONDS);

		pause_unless_stopping(pusher, MAX(pause / 2, asked * NS_PER_SECOND) +
						      random_up_to(pause / 2));
		if (!store_has(delivery->path))
			return DELETED;
	}
	return STOPPED;
}

static int send_request(void *context, const struct series_request *request)
{
	struct delivery *delivery = context;
	int interruption = request->body ? post_until_answered(delivery, request) : 0;
	uint32_t done = request->number + 1;

	if (!request->body) {
		log_warning("a stack in %s is too large to push", delivery->path);
		delivery->partly_refused = true;
	}
	if (!interruption && pwrite(delivery->mark_fd, &done, sizeof(done), 0) < 0)
		log_debug("cannot note how much of %s was pushed: %s", delivery->path,
			  strerror(errno));
	return interruption;
}

static int send_file(struct delivery *delivery)
{
	AUTO_PROFILE struct profile *window = NULL;
	uint32_t done;

	if (!store_has(delivery->path))
		return DELETED;
	if (profile_load(&(struct profile_file){ delivery->path }, 1, &window)) {
		delivery->partly_refused = true;
		return 0;
	}
	if (pread(delivery->mark_fd, &done, sizeof(done), 0) != sizeof(done))
		done = 0;
	return series_split(window, delivery->pusher->options->labels, done, send_request,
			    delivery);
}

/* Returns whether to go on with the next. */
static bool push_window(struct pusher *pusher, const struct window_file *window)
{
	AUTO_FREE char *path = window_file_path(pusher->directory, window);
	AUTO_FREE char *mark = store_mark_path(pusher->directory, window);
	AUTO_CLOSE int mark_fd = open(mark, O_RDWR | O_NOFOLLOW | O_CLOEXEC);
	struct delivery delivery = { pusher, path, mark_fd };
	int interruption = send_file(&delivery);

	if (interruption == STOPPED)
		return false;
	if (interruption != TURNED_AWAY)
		unlink(mark);
	if (interruption == DELETED) {
		if (!pusher->expired++)
			log_warning("windows are being deleted before they could be pushed");
	} else if (delivery.partly_refused) {
		pusher->refused++;
	} else {
		pusher->pushed++;
		/* An empty window makes no request, and so shows nothing. */
		if (delivery.partly_taken && arrlen(pusher->logged)) {
			log_info("%s takes windows again", pusher->options->url);
			arrclear(pusher->logged);
		}
	}
	return true;
}

static void *run(void *argument)
{
	struct pusher *pusher = argument;
	bool goes_on = true;

	for (struct window_file *window; (window = queue_pop(&pusher->windows)); free(window)) {
		/* All hosts end their windows at the same moment. */
		if (queue_is_empty(&pusher->windows))
			pause_unless_stopping(pusher, random_up_to(pusher->spread_ns));
		goes_on = goes_on && push_window(pusher, window);
		malloc_trim(0);
	}
	return NULL;
}

static int connect_client(struct pusher *pusher)
{
	const struct push_options *options = pusher->options;
	const char *given_path = strstr(options->url, PUSH_PATH);
	int length = given_path ? given_path - options->url : (int)strlen(options->url);

	while (options->url[length - 1] == '/')
		length--;

	AUTO_FREE char *url = xasprintf("%.*s" PUSH_PATH, length, options->url);
	AUTO_FREE char *tenant =
		options->tenant ? xasprintf("X-Scope-OrgID: %s", options->tenant) : NULL;
	const char *headers[] = { "Content-Type: application/proto", "Connect-Protocol-Version: 1",
				  "Expect:", tenant, NULL };

	return http_create(
		&(struct http_options){ url, options->ca_path, headers, &pusher->deadline_ns },
		&pusher->http);
}

int pusher_create(const struct push_options *options, const char *directory, uint64_t spread_ns,
		  struct pusher **result)
{
	AUTO_FREE struct pusher *pusher = xmalloc(sizeof(*pusher));

	*pusher = (struct pusher){ options, directory, spread_ns, .deadline_ns = NEVER };

	int error = credentials_read(options->credentials_path, &pusher->credentials) ?:
			    connect_client(pusher);

	if (error) {
		credentials_deinit(&pusher->credentials);
		return error;
	}
	if ((pusher->credentials.token || pusher->credentials.login) &&
	    strncasecmp(options->url, "https", 5) != 0)
		log_warning("the credentials go to %s unencrypted", options->url);
	queue_init(&pusher->windows);
	sem_init(&pusher->wake, 0, 0);
	pusher->thread = thread_start("stacktally-push", run, pusher);
	*result = TAKE(pusher);
	return 0;
}

void pusher_add(struct pusher *pusher, const struct window_file *window)
{
	pusher->added++;
	queue_push(&pusher->windows, xmemdup(window, sizeof(*window)));
}

void pusher_stop(struct pusher *pusher)
{
	if (is_stopping(pusher))
		return;
	pusher->deadline_ns = monotonic_ns() + STOP_GRACE_NS;
	sem_post(&pusher->wake);
	queue_close(&pusher->windows);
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
	queue_deinit(&pusher->windows);
	sem_destroy(&pusher->wake);
	http_destroy(pusher->http);
	credentials_deinit(&pusher->credentials);
	arrfree(pusher->logged);
	free(pusher);
}
