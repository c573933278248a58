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
			   "this static build leaves out --push\n"
			   "  Use the ordinary build, or copy the directory off the host.");
}

void http_destroy(UNUSED struct http *http)
{
}

struct http_reply http_post(UNUSED struct http *http, UNUSED const struct credentials *credentials,
			    UNUSED const void *body, UNUSED size_t size)
{
	abort();
}

#else

#include <curl/curl.h>
#include <dlfcn.h>

#define CURL_SONAME "libcurl.so.4"
#define CONNECT_SECONDS 10L
#define REQUEST_SECONDS 60L

/* Linking the library would load it and a TLS stack at every start of every command. */
#define CURL_FUNCTION(http, name) ((typeof(&(name)))dlsym((http)->library, #name))
#define SET(http, option, value) \
	CURL_FUNCTION(http, curl_easy_setopt)((http)->curl, CURLOPT_##option, value)

struct http {
	void *library;
	CURL *curl;
	struct curl_slist *headers;
	const _Atomic uint64_t *deadline_ns;
	char error[CURL_ERROR_SIZE];
};

static size_t keep_start(const char *data, UNUSED size_t one, size_t size, void *context)
{
	struct http_reply *reply = context;

	strncat(reply->text, data, MIN(size, sizeof(reply->text) - 1 - strlen(reply->text)));
	return size;
}

static int stop_when_late(void *context, UNUSED curl_off_t to_receive, UNUSED curl_off_t received,
			  UNUSED curl_off_t to_send, UNUSED curl_off_t sent)
{
	const struct http *http = context;

	return monotonic_ns() > *http->deadline_ns;
}

static void configure(struct http *http, const struct http_options *options)
{
	for (const char *const *line = options->headers; *line; line++)
		http->headers = CURL_FUNCTION(http, curl_slist_append)(http->headers, *line);
	SET(http, URL, options->url);
	SET(http, HTTPHEADER, http->headers);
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
		return log_failure(ELIBACC, "--push needs libcurl: %s\n  Debian calls it libcurl4.",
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
			    const void *body, size_t size)
{
	struct http_reply reply = {};
	curl_off_t retry_after = 0;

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
