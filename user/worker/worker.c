/* A worker's life, and the requests that are not for names. */
#include "worker/worker.h"

#include "base/containers.h"
#include "runtime/runtime.h"
#include "unwind/packed_table.h"
#include "worker/attempt.h"
#include "worker/opener.h"

#define DEFAULT_TIME_LIMIT_NS (30 * NS_PER_SECOND)
#define DEFAULT_CACHE_BYTES (12UL << 20)
#define DEFAULT_DWARF_CACHE_BYTES (256UL << 20)
/* Parsed, a value can take hundreds of times the size of its text. */
#define LARGEST_JSON_VALUE (512 << 10)

struct worker *worker_create(const struct worker_options *options)
{
	struct worker *worker = xcalloc(1, sizeof(*worker));

	worker->options = *options;
	if (!options->time_limit_ns)
		worker->options.time_limit_ns = DEFAULT_TIME_LIMIT_NS;
	if (!options->cache_bytes)
		worker->options.cache_bytes =
			options->dwarf ? DEFAULT_DWARF_CACHE_BYTES : DEFAULT_CACHE_BYTES;
	worker->reply = EMPTY_MESSAGE;
	return worker;
}

void worker_destroy(struct worker *worker)
{
	if (!worker)
		return;
	helper_stop(&worker->helper);
	hmfree(worker->deaths);
	hmfree(worker->debug_folders);
	hmfree(worker->known_files);
	hmfree(worker->stalled_folders);
	debuginfod_deinit(&worker->debuginfod);
	message_deinit(&worker->reply);
	answer_storage_deinit(&worker->storage);
	free(worker);
}

struct table_job {
	table_allocator *allocate;
	void *context;
};

static int receive_table(struct attempt *attempt, const struct packed_table *table)
{
	int error = channel_receive_bytes(attempt->worker->helper.socket, table->cells,
					  table->cell_count * sizeof(*table->cells),
					  attempt->deadline_ns);

	return error ?: packed_table_is_sound(table) ? 0 : -EBADMSG;
}

static int try_unwind_table(struct attempt *attempt, void *context)
{
	const struct message *reply = &attempt->worker->reply;
	const struct table_job *job = context;
	int error =
		attempt_ask(attempt, &(struct message){ MESSAGE_UNWIND_TABLE, .fd = attempt->fd });

	if (error || attempt->result)
		return error;

	const struct table_size *size = reply->data;

	if (reply->size != sizeof(*size) || !size->cells ||
	    size->cells * sizeof(__u64) > LARGEST_ANSWER)
		return -EBADMSG;

	const struct packed_table *table = job->allocate(job->context, *size);

	if (table)
		return receive_table(attempt, table);

	/* The process sends it all the same. */
	AUTO_FREE __u64 *unwanted = xcalloc(size->cells, sizeof(*unwanted));

	return receive_table(attempt, &(struct packed_table){ unwanted, size->cells });
}

int worker_unwind_table(struct worker *worker, const struct worker_file *file,
			table_allocator *allocate, void *context)
{
	return attempt_persist(worker, file, MESSAGE_UNWIND_TABLE, 0, try_unwind_table,
			       &(struct table_job){ allocate, context });
}

struct runtime_job {
	struct worker_process process;
	uint64_t file_address;
	struct runtime_finding *finding;
};

static int try_runtime(struct attempt *attempt, void *context)
{
	const struct message *reply = &attempt->worker->reply;
	struct runtime_job *job = context;
	struct runtime_finding *finding = job->finding;

	attempt->process = job->process;

	int error =
		attempt_ask(attempt, &(struct message){ MESSAGE_RUNTIME, 0, &job->file_address,
							sizeof(job->file_address), attempt->fd });

	if (error || attempt->result)
		return error;
	if (reply->size != sizeof(*finding))
		return -EBADMSG;
	memcpy(finding, reply->data, sizeof(*finding));
	finding->title[sizeof(finding->title) - 1] = '\0';
	return runtime_support(finding->runtime.kind) ? 0 : -EBADMSG;
}

int worker_find_runtime(struct worker *worker, const struct worker_file *file,
			const struct worker_process *process, struct runtime_finding *finding)
{
	struct runtime_job job = { .finding = finding };

	if (process) {
		job.process = *process;
		job.file_address = opener_locate_file(process->opener, process->source, file->id);
		if (!job.file_address)
			return -ESRCH;
	}
	return attempt_persist(worker, file, MESSAGE_RUNTIME, 0, try_runtime, &job);
}

struct probe_job {
	enum probe_kind kind;
	const char *name;
	struct probe_finding *finding;
};

static int try_probe(struct attempt *attempt, void *context)
{
	const struct message *reply = &attempt->worker->reply;
	const struct probe_job *job = context;
	AUTO_ARRFREE char *data = NULL;

	message_append(&data, (char[]){ (char)job->kind, (char)attempt->detail }, 2);
	message_append_string(&data, attempt->file->path);
	message_append_string(&data, job->name);

	int error = attempt_ask(
		attempt, &(struct message){ MESSAGE_PROBE, 0, data, arrlen(data), attempt->fd });

	if (error || attempt->result)
		return error;
	if (reply->size != sizeof(*job->finding))
		return -EBADMSG;
	memcpy(job->finding, reply->data, reply->size);
	job->finding->similar[sizeof(job->finding->similar) - 1] = '\0';
	return job->finding->site_count <= MOST_PROBE_SITES ? 0 : -EBADMSG;
}

int worker_find_probe(struct worker *worker, const struct worker_file *file, enum probe_kind kind,
		      const char *name, struct probe_finding *finding)
{
	return attempt_persist(worker, file, MESSAGE_PROBE, ELF_DETAIL_LINES, try_probe,
			       &(struct probe_job){ kind, name, finding });
}

static int ask_once(struct worker *worker, const struct message *request, uint64_t patience_ns)
{
	return attempt_once(worker, request, patience_ns, NULL);
}

void worker_json_strings(struct worker *worker, const char *text, const char *const *pointers,
			 size_t count, char **strings)
{
	AUTO_ARRFREE char *data = NULL;

	message_append(&data, text, strnlen(text, LARGEST_JSON_VALUE));
	arrput(data, '\0');
	for (size_t i = 0; i < count; i++)
		message_append_string(&data, pointers[i]);
	if (ask_once(worker, &(struct message){ MESSAGE_JSON, 0, data, arrlen(data), -1 },
		     HELPER_PATIENCE_NS))
		message_deinit(&worker->reply);
	message_copy_strings(&worker->reply, strings, count);
}

int worker_iterate(struct worker *worker, int iterator, int count, uint64_t patience_ns)
{
	return ask_once(worker, &(struct message){ MESSAGE_ITERATE, count, .fd = iterator },
			patience_ns);
}

void worker_forget(struct worker *worker, uint32_t id)
{
	(void)hmdel(worker->debug_folders, id);
	(void)hmdel(worker->known_files, id);
	if (worker->helper.pid)
		ask_once(worker, &(struct message){ MESSAGE_FORGET, (int32_t)id, .fd = -1 },
			 HELPER_PATIENCE_NS);
}
