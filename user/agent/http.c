#include "agent/http.h"

#include <errno.h>
#include <string.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"

#ifdef STACKTALLY_STATIC

int http_create(UNUSED const struct http_options *options, UNUSED struct http **result)
{
	return log_failure(ENOTSUP,
			   "this static build leaves out --push and --otlp\n"
			   "  Use the ordinary build, or copy the directory off the host.");
}

void http_destroy(UNUSED struct http *http)
{
}

struct http_reply http_post(UNUSED struct http *http, UNUSED const struct credentials *credentials,
			    UNUSED const char *header, UNUSED const void *body, UNUSED size_t size)
{
	abort();
}

#else

#include <curl/curl.h>
#include <dlfcn.h>

#define CURL_SONAME "libcurl.so.4"
#define CONNECT_SECONDS 10L
#define REQUEST_SECONDS 60L
/* With the rest of a shutdown, it fits into the 30 s that Kubernetes allows by default. */
#define LATE_ANSWER_SECONDS 20

/* Linking the library would load it and a TLS stack at every start of every command. */
#define CURL_FUNCTION(http, name) ((typeof(&(name)))dlsym((http)->library, #name))
#define SET(http, option, value) \
	CURL_FUNCTION(http, curl_easy_setopt)((http)->curl, CURLOPT_##option, value)

struct http {
	void *library;
	CURL *curl;
	struct curl_slist *headers;
	const _Atomic uint64_t *deadline_ns;
	bool awaits_late_answer;
	char error[CURL_ERROR_SIZE];
};

static size_t keep_start(const char *data, UNUSED size_t one, size_t size, void *context)
{
	struct http_reply *reply = context;
	size_t kept = MIN(size, sizeof(reply->text) - 1 - reply->size);

	memcpy(reply->text + reply->size, data, kept);
	reply->size += kept;
	return size;
}

static int stop_when_late(void *context, UNUSED curl_off_t to_receive, UNUSED curl_off_t received,
			  curl_off_t to_send, curl_off_t sent)
{
	struct http *http = context;
	uint64_t now = monotonic_ns(), deadline = *http->deadline_ns;

	if (now <= deadline)
		return false;
	if (!sent || sent < to_send)
		return true;
	if (!http->awaits_late_answer)
		log_info("waiting up to %d s for the server's answer", LATE_ANSWER_SECONDS);
	http->awaits_late_answer = true;
	return now - deadline > LATE_ANSWER_SECONDS * NS_PER_SECOND;
}

static void configure(struct http *http, const struct http_options *options)
{
	for (const char *const *line = options->headers; *line; line++)
		http->headers = CURL_FUNCTION(http, curl_slist_append)(http->headers, *line);
	SET(http, URL, options->url);
	SET(http, USERAGENT, "stacktally/" STACKTALLY_VERSION);
	SET(http, NOSIGNAL, 1L);
	SET(http, CONNECTTIMEOUT, CONNECT_SECONDS);
	SET(http, TIMEOUT, REQUEST_SECONDS);
	SET(http, ERRORBUFFER, http->error);
	SET(http, WRITEFUNCTION, keep_start);
	SET(http, NOPROGRESS, 0L);
	SET(http, XFERINFOFUNCTION, stop_when_late);
	SET(http, XFERINFODATA, http);
	if (options->ca_path) {
		SET(http, CAINFO, options->ca_path);
		SET(http, CAPATH, NULL);
	}
}

int http_create(const struct http_options *options, struct http **result)
{
	AUTO_FREE struct http *http = xcalloc(1, sizeof(*http));

	http->deadline_ns = options->deadline_ns;
	http->library = dlopen(CURL_SONAME, RTLD_LAZY);
	if (!http->library)
		return log_failure(ELIBACC,
				   "pushing needs libcurl: %s\n  Debian calls it libcurl4.",
				   dlerror());
	http->curl = CURL_FUNCTION(http, curl_easy_init)();
	if (!http->curl)
		return log_failure(ELIBBAD, "libcurl does not start");
	configure(http, options);
	*result = TAKE(http);
	return 0;
}

void http_destroy(struct http *http)
{
	if (!http)
		return;
	CURL_FUNCTION(http, curl_easy_cleanup)(http->curl);
	CURL_FUNCTION(http, curl_slist_free_all)(http->headers);
	free(http);
}

struct http_reply http_post(struct http *http, const struct credentials *credentials,
			    const char *header, const void *body, size_t size)
{
	struct curl_slist headers = { (char *)header, http->headers };
	struct http_reply reply = {};
	curl_off_t retry_after = 0;

	SET(http, HTTPHEADER, &headers);
	SET(http, HTTPAUTH, credentials->token ? CURLAUTH_BEARER : CURLAUTH_BASIC);
	SET(http, XOAUTH2_BEARER, credentials->token);
	SET(http, USERPWD, credentials->login);
	SET(http, POSTFIELDSIZE, (long)size);
	SET(http, POSTFIELDS, body);
	SET(http, WRITEDATA, &reply);

	CURLcode code = CURL_FUNCTION(http, curl_easy_perform)(http->curl);

	if (code) {
		snprintf(reply.text, sizeof(reply.text), "%s",
			 *http->error ? http->error :
					CURL_FUNCTION(http, curl_easy_strerror)(code));
		return reply;
	}
	CURL_FUNCTION(http, curl_easy_getinfo)(http->curl, CURLINFO_RESPONSE_CODE, &reply.status);
	CURL_FUNCTION(http, curl_easy_getinfo)(http->curl, CURLINFO_RETRY_AFTER, &retry_after);
	reply.retry_after_seconds = MAX(retry_after, 0);
	return reply;
}

#endif
