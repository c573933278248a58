/* Posting to one URL with libcurl, which is loaded only here. It belongs to one thread at a time.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "agent/credentials.h"

#define HTTP_TEXT_SIZE 4096

struct http;

struct http_options {
	const char *url;
	/* In place of the system's authorities; may be NULL. */
	const char *ca_path;
	/* Whole lines, ended by NULL. */
	const char *const *headers;
	/*
	 * A request is given up once the monotonic clock passes this. If it has all gone out by
	 * then, the server may have taken it, so its answer is awaited for longer. It must outlive
	 * the client.
	 */
	const _Atomic uint64_t *deadline_ns;
};

struct http_reply {
	/* 0 where no whole answer came. */
	long status;
	uint64_t retry_after_seconds;
	/* The start of the answer, or why there is none. */
	char text[HTTP_TEXT_SIZE];
	/* Of that start, which may hold zeros. */
	size_t size;
};

/* Words its own failure. */
int http_create(const struct http_options *options, struct http **result);
void http_destroy(struct http *http);

/* Verifies TLS, and follows no redirection. @header is a further line, for this request. */
struct http_reply http_post(struct http *http, const struct credentials *credentials,
			    const char *header, const void *body, size_t size);
