#include "agent/push_client.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/containers.h"
#include "base/log.h"

#define LONGEST_QUOTE 400

struct push_client {
	const struct push_options *options;
	struct credentials credentials;
	struct http *http;
	/* The statuses that were logged since a window last went through; 0 for no answer. */
	long *logged;
};

int push_options_check(const struct push_options *options)
{
	const char *url = options->url, *host = strstr(url, "://");
	const struct push_protocol *protocol = options->protocol;

	/* The URL is not quoted until it is known to hold no secret. */
	if (strpbrk(url, "@?#"))
		return log_failure(EINVAL,
				   "%s takes a URL with no credentials and no query\n"
				   "  Give credentials in --push-credentials FILE or "
				   "$" CREDENTIALS_VARIABLE ", where ps does not show them.",
				   protocol->option);
	if ((strncasecmp(url, "http://", 7) != 0 && strncasecmp(url, "https://", 8) != 0) ||
	    !host[3] || host[3] == '/' || strpbrk(url, " \t\r\n"))
		return log_failure(EINVAL, "%s takes a URL such as %s, not '%s'", protocol->option,
				   protocol->example_url, url);
	for (const char *byte = options->tenant; byte && (*byte || byte == options->tenant);
	     byte++) {
		if (!isalnum((unsigned char)*byte) && !(*byte && strchr("!-_.*'()", *byte)))
			return log_failure(EINVAL, "--tenant takes letters, digits and !-_.*'()");
	}
	if (options->ca_path && faccessat(AT_FDCWD, options->ca_path, R_OK, AT_EACCESS))
		return log_failure(errno, "cannot read %s: %s", options->ca_path, strerror(errno));
	return 0;
}

static int connect_client(struct push_client *client, const _Atomic uint64_t *deadline_ns)
{
	const struct push_options *options = client->options;
	const struct push_protocol *protocol = options->protocol;
	const char *given_path = strstr(options->url, protocol->path);
	int length = given_path ? given_path - options->url : (int)strlen(options->url);

	while (options->url[length - 1] == '/')
		length--;

	AUTO_FREE char *url = xasprintf("%.*s%s", length, options->url, protocol->path);
	AUTO_FREE char *tenant =
		options->tenant ? xasprintf("X-Scope-OrgID: %s", options->tenant) : NULL;
	const char *headers[] = { protocol->headers[0], protocol->headers[1], "Expect:", tenant,
				  NULL };

	return http_create(&(struct http_options){ url, options->ca_path, headers, deadline_ns },
			   &client->http);
}

int push_client_create(const struct push_options *options, const _Atomic uint64_t *deadline_ns,
		       struct push_client **result)
{
	struct push_client *client = xcalloc(1, sizeof(*client));

	client->options = options;

	int error = credentials_read(options->credentials_path, &client->credentials) ?:
			    connect_client(client, deadline_ns);

	if (error) {
		push_client_destroy(client);
		return error;
	}
	if ((client->credentials.token || client->credentials.login) &&
	    strncasecmp(options->url, "https", 5) != 0)
		log_warning("the credentials go to %s unencrypted", options->url);
	*result = client;
	return 0;
}

void push_client_destroy(struct push_client *client)
{
	http_destroy(client->http);
	credentials_deinit(&client->credentials);
	arrfree(client->logged);
	free(client);
}

static enum push_outcome outcome_of(const struct http_reply *reply)
{
	long status = reply->status;

	/* A web page is someone else's answer, such as a login's. */
	if (status / 100 == 2 && reply->text[strspn(reply->text, " \t\r\n")] != '<')
		return PUSH_TAKEN;
	if (status == 400 || status == 413 || status == 422)
		return PUSH_REFUSED;
	/* One service's quota is used up, or the server fails on what this request holds. */
	if (status == 429 || status == 500)
		return PUSH_DEFERRED;
	return !status || status == 408 || status > 500 ? PUSH_UNAVAILABLE : PUSH_TURNED_AWAY;
}

/* A proxy's error page may repeat the request's headers. */
static bool may_quote(const struct push_client *client, const struct http_reply *reply)
{
	const struct credentials *credentials = &client->credentials;
	const char *secret =
		credentials->login ? strchr(credentials->login, ':') + 1 : credentials->token;
	AUTO_FREE char *start = secret ? xstrndup(secret, 8) : NULL;

	return !secret ||
	       (reply->status != 401 && reply->status != 403 && !strstr(reply->text, start) &&
		!strcasestr(reply->text, "Basic ") && !strcasestr(reply->text, "Bearer "));
}

static void log_once(struct push_client *client, struct http_reply *reply,
		     enum push_outcome outcome)
{
	static const char *const sequels[] = {
		[PUSH_REFUSED] = "What it refuses is not sent again.",
		[PUSH_DEFERRED] = "That service's profiles wait on disk, and the others go on.",
		[PUSH_UNAVAILABLE] =
			"Windows wait on disk, and are sent when the server takes them.",
		[PUSH_TURNED_AWAY] = ("Check the URL, the credentials and the tenant. Windows that "
				      "were turned away are sent again at the next start."),
	};
	const char *url = client->options->url, *sequel = sequels[outcome];

	array_for_each(status, client->logged) {
		if (*status == reply->status)
			return;
	}
	arrput(client->logged, reply->status);
	reply->text[MIN(strcspn(reply->text, "\r\n"), LONGEST_QUOTE)] = '\0';
	if (!reply->status)
		log_warning("cannot push to %s: %s\n  %s", url, reply->text, sequel);
	else if (reply->status / 100 == 2 && outcome == PUSH_TURNED_AWAY)
		log_warning("cannot push to %s: it answers with a web page\n  %s", url, sequel);
	else
		log_warning("cannot push to %s: HTTP %ld %s\n  %s", url, reply->status,
			    may_quote(client, reply) ? reply->text : "", sequel);
}

/* Tokens are rotated. A pipe, as from <(...), can be read only once. */
static void refresh_credentials(struct push_client *client)
{
	const char *path = client->options->credentials_path;
	struct stat status;

	if (path && !stat(path, &status) && S_ISREG(status.st_mode))
		credentials_read(path, &client->credentials);
}

struct push_result push_client_post(struct push_client *client, const struct push_body *body)
{
	const struct push_protocol *protocol = client->options->protocol;
	AUTO_FREE char *id_header = xasprintf("Idempotency-Key: \"%s\"", body->id);

	refresh_credentials(client);

	struct http_reply reply =
		http_post(client->http, &client->credentials, id_header, body->bytes, body->size);
	bool rejects = reply.status && protocol->decode && protocol->decode(&reply);
	enum push_outcome outcome = rejects ? PUSH_REFUSED : outcome_of(&reply);

	if (outcome != PUSH_TAKEN)
		log_once(client, &reply, outcome);
	return (struct push_result){ outcome, reply.retry_after_seconds };
}

void push_client_note_success(struct push_client *client)
{
	if (arrlen(client->logged))
		log_info("%s takes windows again", client->options->url);
	arrclear(client->logged);
}
