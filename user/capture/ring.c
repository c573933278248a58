/* Reads the ring buffer: sources, interpreted code, and stack copies in their parts. */
#include "base/containers.h"
#include "capture/sampler_state.h"

/* What does not fit goes unnamed, until it is announced again in the next epoch. */
static void add_code(struct sampler *sampler, const struct code_record *record, size_t size)
{
	size -= offsetof(struct code_record, code);
	if (arrlenu(sampler->codes) + size <= CODE_BYTES_PER_DRAIN)
		memcpy(arraddnptr(sampler->codes, size), &record->code, size);
	else
		__atomic_fetch_add(&sampler->control->code_bytes, CODE_EPOCH_BYTES,
				   __ATOMIC_RELAXED);
}

int sampler_read_record(void *context, void *data, size_t size)
{
	struct sampler *sampler = context;
	const struct sampler_listener *listener = &sampler->listener;
	const struct record_header *header = data;
	struct stack_copy **copy = &sampler->copies[header->lane];

	switch (header->type) {
	case RECORD_SOURCE:
		listener->on_source(listener->context, data,
				    size - offsetof(struct source_record, names));
		break;
	case RECORD_CODE:
		add_code(sampler, data, size);
		break;
	case RECORD_WAKEUP:
		sampler_follow_cpus(sampler);
		break;
	default:
		if (stack_copy_take_record(copy, &sampler->recent_pages, data, size))
			listener->on_copy(listener->context, TAKE(*copy));
	}
	return 0;
}

int sampler_poll_fd(const struct sampler *sampler)
{
	return bpf_map__fd(sampler->bpf->maps.ring);
}

void sampler_consume(struct sampler *sampler)
{
	ring_buffer__consume(sampler->ring);
}

void sampler_set_polled(struct sampler *sampler, bool polls)
{
	/* Every sample reads that cache line. */
	if (sampler->control->ring_is_polled != polls)
		__atomic_store_n(&sampler->control->ring_is_polled, polls, __ATOMIC_SEQ_CST);
}
