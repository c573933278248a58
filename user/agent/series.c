#include "agent/series.h"

#include "base/containers.h"

/* Pyroscope's default, which may also stand behind a Collector. */
#define MOST_SAMPLES 16000
/* It takes profiles of 4 MiB, but its rate limiter never lets more than 2 MiB through at once. */
#define MOST_BYTES (1 << 20)

struct splitter {
	const struct push_protocol *protocol;
	struct window_part part;
	series_sender *send;
	void *context;
};

/* NOLINTNEXTLINE(misc-no-recursion): each level halves @count. */
static int send_samples(struct splitter *splitter, const uint32_t *samples, size_t count)
{
	struct window_part *part = &splitter->part;
	struct series_request request = { .number = part->number,
					  .origin_hash = part->origin.hash };

	part->origin.samples = samples;
	part->origin.sample_count = count;
	if (count <= MOST_SAMPLES)
		request.body = splitter->protocol->encode(part);
	if (request.body.plain_size > MOST_BYTES)
		free(TAKE(request.body.bytes));
	if (!request.body.bytes && count > 1)
		return send_samples(splitter, samples, count / 2) ?:
			       send_samples(splitter, samples + count / 2, count - count / 2);
	part->number++;

	int result = splitter->send(splitter->context, &request);

	free(request.body.bytes);
	return result;
}

int series_split(const struct profile *window, const struct push_protocol *protocol,
		 const struct origin_label *labels, series_sender *send, void *context)
{
	struct splitter splitter = { protocol, { window, .labels = labels }, send, context };
	CLEANUP(origins_deinit) struct origins origins;

	origins_init(&origins, window);
	array_for_each(origin, origins.list) {
		splitter.part.origin = *origin;

		int result = send_samples(&splitter, origin->samples, origin->sample_count);

		if (result)
			return result;
	}
	return 0;
}
