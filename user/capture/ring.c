/* Reads the ring buffer: sources, interpreted code, and stack copies in their parts. */
#include "base/containers.h"
#include "capture/sampler_state.h"

static void add_page(struct sampler *sampler, struct stack_copy *copy,
		     const struct page_record *record)
{
	bool is_new;
	struct stack_page *page =
		recent_pages_share(&sampler->recent_pages, record->address, record->words, &is_new);

	arrput(copy->pages, page);
	if (!is_new)
		copy->shared_bytes += sizeof(page->bytes);
}

/* What does not fit goes unnamed. */
static void add_code(struct sampler *sampler, const struct code_record *record, size_t size)
{
	size -= offsetof(struct code_record, code);
	if (arrlenu(sampler->codes) + size <= CODE_BYTES_PER_DRAIN)
		memcpy(arraddnptr(sampler->codes, size), &record->code, size);
}

static void add_runtime_stack(struct stack_copy *copy, const void *record, size_t size)
{
	/* weave_step() looks at the frame after the last. */
	copy->interpreted = xcalloc(1, size + sizeof(struct runtime_frame));
	memcpy(copy->interpreted, record, size);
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
	case RECORD_COPY_BEGIN:
		stack_copy_destroy(*copy);
		*copy = stack_copy_create(data);
		break;
	case RECORD_COPY_RANGE:
		arrput((*copy)->ranges, ((const struct range_record *)data)->range);
		break;
	case RECORD_COPY_PAGE:
		add_page(sampler, *copy, data);
		break;
	case RECORD_COPY_RUNTIME:
		add_runtime_stack(*copy, data, size);
		break;
	case RECORD_COPY_END:
		(*copy)->cost = ((const struct copy_end_record *)data)->cost;
		listener->on_copy(listener->context, TAKE(*copy));
		break;
	default:
		break;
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
