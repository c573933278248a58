/* The recorder's side: starts the process, asks, serves its opens, and outlives its deaths. */
#include "worker/worker.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>

#include "base/clock.h"
#include "base/containers.h"
#include "base/log.h"
#include "runtime/runtime.h"
#include "symbol/elf_names.h"
#include "unwind/table.h"
#include "worker/answer.h"
#include "worker/broker.h"
#include "worker/channel.h"
#include "worker/debuginfod.h"
#include "worker/helper.h"
#include "worker/loaded_code.h"
#include "worker/protocol.h"

#define DEFAULT_TIME_LIMIT_NS (30 * NS_PER_SECOND)
#define DEFAULT_CACHE_BYTES (12UL << 20)
#define DEFAULT_DWARF_CACHE_BYTES (256UL << 20)
#define LARGEST_ANSWER (512UL << 20)
#define MOST_FETCHES_PER_REQUEST 4

/* What a file has cost us. */
struct offence {
	uint32_t id;
	uint32_t request_type;
};

struct worker {
	struct worker_options options;
	struct helper helper;
	/* Whether the process has had no request before the one under way. */
	bool fresh;
	/* How often each file has killed the process or run it out of time. */
	struct {
		struct offence key;
		int value;
	} * deaths;
	struct debuginfod debuginfod;
	struct message reply;
	struct answer_storage storage;
};

/* One try at one request. */
struct attempt {
	struct worker *worker;
	const struct worker_file *file;
	enum elf_detail detail;
	uint64_t deadline_ns;
	int fetches;
	/* The request's own verdict, where the process lived to give one. */
	int result;
};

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
	debuginfod_deinit(&worker->debuginfod);
	message_deinit(&worker->reply);
	answer_storage_deinit(&worker->storage);
	free(worker);
}

static int start_process(struct worker *worker)
{
	AUTO_ARRFREE const char **arguments = NULL;

	worker->fresh = !worker->helper.pid;
	if (!worker->fresh)
		return 0;
	for (size_t i = 0; i < worker->options.debug_dir_count; i++)
		arrput(arguments, worker->options.debug_dirs[i]);
	arrput(arguments, NULL);
	return helper_start(&worker->helper, HELPER_PARSE, arguments, (const char *[]){ NULL });
}

static int fetch(struct attempt *attempt, const char *build_id)
{
	struct worker *worker = attempt->worker;
	const char *urls = worker->options.debuginfod_urls;
	uint64_t start_ns = monotonic_ns();

	if (!worker->options.debuginfod || !urls || attempt->fetches++ >= MOST_FETCHES_PER_REQUEST)
		return -ENOENT;

	int fd = debuginfod_fetch(&worker->debuginfod, urls, build_id);

	/* A slow server is not the file's fault. */
	attempt->deadline_ns += monotonic_ns() - start_ns;
	return fd;
}

static int serve_open(struct attempt *attempt, enum debug_place place, const char *path)
{
	struct worker *worker = attempt->worker;
	AUTO_CLOSE int fd = place == DEBUG_PLACE_SERVER ?
				    fetch(attempt, path) :
				    broker_open(&worker->options, attempt->file, place, path);

	if (fd >= 0)
		log_debug("%s: trying the debug file %s", attempt->file->path ?: "", path);
	if (monotonic_ns() > attempt->deadline_ns)
		return -ETIMEDOUT;
	return channel_send(worker->helper.socket, &(struct message){ MESSAGE_ANSWER, .fd = fd },
			    attempt->deadline_ns);
}

/* Leaves the answer in the worker's @reply. */
static int await_answer(struct attempt *attempt)
{
	struct message *reply = &attempt->worker->reply;
	int error;

	while (!(error = channel_receive(attempt->worker->helper.socket, reply, LARGEST_ANSWER,
					 attempt->deadline_ns))) {
		if (reply->type == MESSAGE_ANSWER && reply->value <= 0 &&
		    reply->value > -SHRT_MAX) {
			attempt->result = reply->value;
			return 0;
		}
		if (reply->type != MESSAGE_OPEN || reply->size > PATH_MAX * 4)
			return -EBADMSG;
		error = serve_open(attempt, reply->value, reply->data);
		if (error)
			break;
	}
	return error;
}

static int ask(struct attempt *attempt, const struct message *request)
{
	return channel_send(attempt->worker->helper.socket, request, attempt->deadline_ns) ?:
		       await_answer(attempt);
}

/*
 * Runs @try_once, which fails only where the process does, until it succeeds. Each failure that the
 * file is to blame for takes the detail down a step from @detail.
 */
static int persist(struct worker *worker, const struct worker_file *file, enum message_type type,
		   int detail, int (*try_once)(struct attempt *, void *), void *context)
{
	struct offence offence = { file->id, type };
	int deaths;

	while ((deaths = hmget(worker->deaths, offence)) <= detail) {
		struct attempt attempt = { worker, file, detail - deaths,
					   monotonic_ns() + worker->options.time_limit_ns };
		int error = start_process(worker);

		if (error)
			return error;
		error = try_once(&attempt, context);
		if (!error)
			return attempt.result;
		helper_stop(&worker->helper);
		/* An older process may have died of another file, or by someone's hand. */
		if (!worker->fresh && error != -ETIMEDOUT)
			continue;
		hmput(worker->deaths, offence, deaths + 1);
		log_message(deaths ? LOG_LEVEL_DEBUG : LOG_LEVEL_WARNING,
			    "%s: the process that reads it %s; going on with less of it",
			    file->path ?: "",
			    error == -ETIMEDOUT ? "ran out of time (see --symbol-timeout)" :
						  "died, of damage or for want of memory");
	}
	return -ECANCELED;
}

struct names_job {
	const uint64_t *addresses;
	size_t count;
	struct address_range *extents;
	int fd;
	struct symbol_answer *answer;
	struct kernel_versions kernel_versions;
};

static int try_names(struct attempt *attempt, void *context)
{
	const struct names_job *job = context;
	const struct worker_file *file = attempt->file;
	struct worker *worker = attempt->worker;
	bool recorded = file->kind == WORKER_FILE_RECORDED;
	const char *strings[] = { file->path, recorded ? file->build_id : NULL,
				  recorded ? file->code_layout : NULL };
	struct names_request request = { .address_count = job->count,
					 .extent_count = arrlen(job->extents),
					 .cache_bytes = worker->options.cache_bytes,
					 .kernel_versions = job->kernel_versions,
					 .id = file->id,
					 .kind = file->kind,
					 .detail = attempt->detail };
	AUTO_ARRFREE char *data = NULL;

	message_append(&data, &request, sizeof(request));
	message_append(&data, job->addresses, job->count * sizeof(*job->addresses));
	message_append(&data, job->extents, request.extent_count * sizeof(*job->extents));
	for (size_t i = 0; i < ARRAY_SIZE(strings); i++)
		message_append(&data, strings[i] ?: "", strlen(strings[i] ?: "") + 1);

	int error =
		ask(attempt, &(struct message){ MESSAGE_NAMES, 0, data, arrlen(data), job->fd });

	if (error || attempt->result)
		return error;
	return answer_unpack(worker->reply.data, worker->reply.size, job->count, &worker->storage,
			     job->answer);
}

static int symbolize_kernel(struct worker *worker, const struct worker_file *file,
			    struct names_job *job)
{
	/* What it shows depends on who opened it, not on who reads. */
	AUTO_CLOSE int kallsyms = open("/proc/kallsyms", O_RDONLY | O_CLOEXEC);

	if (kallsyms < 0)
		return -EPERM;
	job->fd = kallsyms;
	job->extents = loaded_code_read(&job->kernel_versions);

	int error = persist(worker, file, MESSAGE_NAMES, 0, try_names, job);

	arrfree(job->extents);
	return error;
}

int worker_symbolize(struct worker *worker, const struct worker_file *file,
		     const uint64_t *addresses, size_t count, struct symbol_answer *answer)
{
	struct names_job job = { addresses, count, NULL, file->fd, answer };
	int detail = worker->options.dwarf ? ELF_DETAIL_LINES : ELF_DETAIL_SYMBOLS;

	if (file->kind == WORKER_FILE_KERNEL)
		return symbolize_kernel(worker, file, &job);
	return persist(worker, file, MESSAGE_NAMES, file->kind == WORKER_FILE_JIT_MAP ? 0 : detail,
		       try_names, &job);
}

static int try_unwind_table(struct attempt *attempt, void *context)
{
	struct message *reply = &attempt->worker->reply;
	struct unwind_table table = {};
	int error =
		ask(attempt, &(struct message){ MESSAGE_UNWIND_TABLE, .fd = attempt->file->fd });

	if (error || attempt->result)
		return error;
	table.rule_count = reply->size / sizeof(*table.rules);
	table.rules = TAKE(reply->data);
	error = await_answer(attempt);
	table.row_count = reply->size / sizeof(*table.rows);
	table.rows = TAKE(reply->data);
	if (error || attempt->result || !unwind_table_is_sound(&table)) {
		unwind_table_deinit(&table);
		return error ?: -EBADMSG;
	}
	*(struct unwind_table *)context = table;
	return 0;
}

int worker_unwind_table(struct worker *worker, const struct worker_file *file,
			struct unwind_table *table)
{
	*table = (struct unwind_table){};
	return persist(worker, file, MESSAGE_UNWIND_TABLE, 0, try_unwind_table, table);
}

static int try_runtime(struct attempt *attempt, void *context)
{
	const struct message *reply = &attempt->worker->reply;
	struct runtime_finding *finding = context;
	int error = ask(attempt, &(struct message){ MESSAGE_RUNTIME, .fd = attempt->file->fd });

	if (error || attempt->result)
		return error;
	if (reply->size != sizeof(*finding))
		return -EBADMSG;
	memcpy(finding, reply->data, sizeof(*finding));
	finding->title[sizeof(finding->title) - 1] = '\0';
	return runtime_support(finding->runtime.kind) ? 0 : -EBADMSG;
}

int worker_find_runtime(struct worker *worker, const struct worker_file *file,
			struct runtime_finding *finding)
{
	return persist(worker, file, MESSAGE_RUNTIME, 0, try_runtime, finding);
}

void worker_forget(struct worker *worker, uint32_t id)
{
	uint64_t deadline_ns = monotonic_ns() + worker->options.time_limit_ns;
	struct message request = { MESSAGE_FORGET, (int32_t)id, .fd = -1 };

	if (worker->helper.pid &&
	    (channel_send(worker->helper.socket, &request, deadline_ns) ||
	     channel_receive(worker->helper.socket, &worker->reply, 0, deadline_ns)))
		helper_stop(&worker->helper);
}
