/* What differs between the kinds of server that windows are pushed to. */
#pragma once

#include "agent/http.h"
#include "profile/origin.h"

#define PUSH_ID_SIZE sizeof("01234567-89ab-8def-8123-456789abcdef")

/* Some samples of one origin. */
struct window_part {
	const struct profile *window;
	struct origin origin;
	/* An stb_ds array. They take the place of our own of the same name. */
	const struct origin_label *labels;
	/* Of the request, within its window. */
	uint32_t number;
};

struct push_body {
	/* For the caller to free. */
	void *bytes;
	size_t size;
	/* What the server has to unzip. */
	size_t plain_size;
	/* A UUID, which is the same whenever this part is sent. */
	char id[PUSH_ID_SIZE];
	bool lacks_labels;
};

struct push_protocol {
	/* The one that chooses it, such as "--push". */
	const char *option;
	const char *example_url;
	/* Added to the URL, unless that ends in it. */
	const char *path;
	/* Whole lines. */
	const char *headers[2];
	struct push_body (*encode)(const struct window_part *part);
	/*
	 * May be NULL. Puts an answer that is not text into words, and returns whether it says that
	 * some of the request was rejected although the status is a success.
	 */
	bool (*decode)(struct http_reply *reply);
};

extern const struct push_protocol pyroscope_protocol, otlp_protocol;

/* Sets @body's id from what it is to carry and from whose that is. */
void push_body_identify(struct push_body *body, const struct window_part *part, const void *content,
			size_t size);
