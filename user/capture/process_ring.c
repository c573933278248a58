/* Reads the ring buffer of processes' starts, execs and ends. */
#include "base/containers.h"
#include "capture/sampler_state.h"

#define CUT_MARK " ... "

/* A process that rewrites its arguments pads them with zeroes. */
static char *join_arguments(const struct arguments_record *record)
{
	size_t size = MIN(record->process.argument_bytes, MAX_ARGUMENT_BYTES);
	bool is_cut = size < record->process.argument_bytes;
	char text[MAX_ARGUMENT_BYTES];

	while (size && !record->arguments[size - 1])
		size--;
	for (size_t i = 0; i < size; i++)
		text[i] = record->arguments[i] ?: ' ';

	int head = MIN(size, MAX_ARGUMENT_BYTES / 2), tail = (int)size - head;

	return xasprintf("%.*s%s%.*s", head, text, is_cut && tail ? CUT_MARK : "", tail,
			 text + head);
}

int sampler_read_process_record(void *context, void *data, UNUSED size_t size)
{
	struct sampler *sampler = context;
	struct process_news news = { *(const struct process_record *)data };

	if (sampler->process_bytes > PROCESS_BYTES_PER_DRAIN) {
		__atomic_fetch_add(&sampler->control->missed_process_changes, 1, __ATOMIC_RELAXED);
		return 0;
	}
	if (news.record.argument_bytes && *((const struct arguments_record *)data)->arguments)
		news.command_line = join_arguments(data);
	sampler->process_bytes +=
		sizeof(news) + MIN(news.record.argument_bytes, MAX_ARGUMENT_BYTES);
	arrput(sampler->processes, news);
	return 0;
}

void sampler_take_processes(struct sampler *sampler, struct drain *drain)
{
	drain->processes = TAKE(sampler->processes);
	drain->process_bytes = TAKE_LEAVING(sampler->process_bytes, 0);
	drain->missed_process_changes =
		__atomic_exchange_n(&sampler->control->missed_process_changes, 0, __ATOMIC_RELAXED);
	drain->epoch_offset_ns = sampler->control->epoch_offset_ns;
}

void process_news_free(struct process_news *news)
{
	array_for_each(item, news)
		free(item->command_line);
	arrfree(news);
}
