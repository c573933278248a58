/* The server that windows go to: posting one request, and what its answer means. */
#pragma once

#include "agent/protocol.h"

struct push_client;

/* What these point to must outlive the client. All but the first two may be NULL. */
struct push_options {
	const char *url;
	const struct push_protocol *protocol;
	const char *ca_path;
	const char *credentials_path;
	const char *tenant;
	/* An stb_ds array. */
	struct origin_label *labels;
};

enum push_outcome {
	PUSH_TAKEN,
	/* The request is at fault, in whole or in part. */
	PUSH_REFUSED,
	/* It may pass later, and those of other origins may pass now. */
	PUSH_DEFERRED,
	/* No request would pass now. */
	PUSH_UNAVAILABLE,
	/* The URL or the credentials are at fault. */
	PUSH_TURNED_AWAY,
};

struct push_result {
	enum push_outcome outcome;
	uint64_t retry_after_seconds;
};

/* Looks at the options alone, and words what is wrong with them. */
int push_options_check(const struct push_options *options);

/* Words its own failure. @deadline_ns is as in struct http_options. */
int push_client_create(const struct push_options *options, const _Atomic uint64_t *deadline_ns,
		       struct push_client **result);
void push_client_destroy(struct push_client *client);

/* Logs each kind of failure once, until push_client_note_success(). */
struct push_result push_client_post(struct push_client *client, const struct push_body *body);
void push_client_note_success(struct push_client *client);
