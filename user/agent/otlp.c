/* A part of a window as a request of OTLP over HTTP. */
#include "format/otlp.h"

#include <otlp.pb-c.h>
#include <string.h>
#include <zlib.h>

#include "agent/protocol.h"
#include "agent/series_labels.h"
#include "base/containers.h"

#define GZIP_WINDOW_BITS (MAX_WBITS + 16)
#define GZIP_MEMORY_LEVEL 8

static void set_gzipped(struct push_body *body, void *plain)
{
	z_stream gzip = { .next_in = plain, .avail_in = body->plain_size };

	if (deflateInit2(&gzip, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS, GZIP_MEMORY_LEVEL,
			 Z_DEFAULT_STRATEGY) != Z_OK)
		out_of_memory();
	gzip.avail_out = deflateBound(&gzip, body->plain_size);
	gzip.next_out = body->bytes = xmalloc(gzip.avail_out);
	deflate(&gzip, Z_FINISH);
	body->size = gzip.total_out;
	deflateEnd(&gzip);
}

static struct push_body encode(const struct window_part *part)
{
	AUTO_ARRFREE struct origin_label *labels = NULL;
	struct push_body body = {};

	array_for_each(label, part->labels) {
		arrput(labels, *label);
		if (!strcmp(label->name, SERIES_SERVICE))
			arrlast(labels).name = OTLP_SERVICE_NAME;
	}

	AUTO_FREE void *plain =
		otlp_encode(part->window, &part->origin, 1, labels, &body.plain_size);

	push_body_identify(&body, part, plain, body.plain_size);
	set_gzipped(&body, plain);
	return body;
}

static void decode_failure(struct http_reply *reply)
{
	Otlp__Status *status = otlp__status__unpack(NULL, reply->size, (uint8_t *)reply->text);

	if (status && *status->message)
		snprintf(reply->text, sizeof(reply->text), "%s", status->message);
	otlp__status__free_unpacked(status, NULL);
}

static bool decode(struct http_reply *reply)
{
	if (reply->status / 100 != 2) {
		decode_failure(reply);
		return false;
	}

	Otlp__Response *answer = otlp__response__unpack(NULL, reply->size, (uint8_t *)reply->text);
	const Otlp__PartialSuccess *partial = answer ? answer->partial_success : NULL;
	bool rejects = partial && partial->rejected_profiles;

	if (partial)
		snprintf(reply->text, sizeof(reply->text), "rejected in part: %s",
			 partial->error_message);
	otlp__response__free_unpacked(answer, NULL);
	return rejects;
}

const struct push_protocol otlp_protocol = {
	.option = "--otlp",
	.example_url = "https://HOST:4318",
	.path = "/v1development/profiles",
	.headers = { "Content-Type: application/x-protobuf", "Content-Encoding: gzip" },
	.encode = encode,
	.decode = decode,
};
