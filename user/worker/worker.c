/* The recorder's side: starts the process, asks, serves its opens, and outlives its deaths. */
#include "worker/worker.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>

#include "base/clock.h"
#include "base/containers.h"
#include "base/log.h"
#include "base/root_path.h"
#include "runtime/code_names.h"
#include "runtime/runtime.h"
#include "symbol/elf_names.h"
#include "unwind/table.h"
#include "worker/answer.h"
#include "worker/broker.h"
#include "worker/channel.h"
#include "worker/debuginfod.h"
#include "worker/helper.h"
#include "worker/loaded_code.h"
#include "worker/opener.h"
#include "worker/protocol.h"

#define DEFAULT_TIME_LIMIT_NS (30 * NS_PER_SECOND)
#define DEFAULT_CACHE_BYTES (12UL << 20)
#define DEFAULT_DWARF_CACHE_BYTES (256UL << 20)
#define LARGEST_ANSWER (512UL << 20)
#define MOST_FETCHES_PER_REQUEST 4
/* Parsed, a value can take hundreds of times the size of its text. */
#define LARGEST_JSON_VALUE (512 << 10)
#define MOST_BYTES_READ (64UL << 20)
#define STALLED_FOLDER_NS (60 * NS_PER_SECOND)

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
	/* The files that the process has a debug file for, and the folder of each. */
	struct {
		uint32_t key;
		uint64_t value;
	} * debug_folders;
	/* Until when to seek no debug files in a folder. */
	struct {
		uint64_t key;
		uint64_t value;
	} * stalled_folders;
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
	uint64_t patience_ns;
	/* The file, or its envelope. */
	int fd;
	int fetches;
	struct worker_process process;
	uint64_t bytes_read;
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
	hmfree(worker->debug_folders);
	hmfree(worker->stalled_folders);
	debuginfod_deinit(&worker->debuginfod);
	message_deinit(&worker->reply);
	answer_storage_deinit(&worker->storage);
	free(worker);
}

static int start_process(struct worker *worker)
{
	worker->fresh = !worker->helper.pid;
	if (!worker->fresh)
		return 0;
	hmfree(worker->debug_folders);
	return helper_start_with_debug_dirs(&worker->helper, HELPER_PARSE, &worker->options);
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

/* Stands in for the filesystem, and is not 0. */
static uint64_t folder_of(const struct worker *worker, enum debug_place place, const char *path)
{
	for (size_t i = 0; i < worker->options.debug_dir_count; i++) {
		const char *folder = worker->options.debug_dirs[i];

		if (!strncmp(path, folder, strlen(folder)))
			return i + 1;
	}
	return root_path_filesystem_hint(place, path);
}

static void note_stalled_folder(struct worker *worker, uint64_t folder, const char *path)
{
	hmput(worker->stalled_folders, folder, monotonic_ns() + STALLED_FOLDER_NS);
	log_warning("%s: a filesystem with its debug files does not answer; going on without them",
		    path);
}

static int open_debug_file(struct attempt *attempt, enum debug_place place, const char *path)
{
	struct worker *worker = attempt->worker;
	const struct worker_file *file = attempt->file;
	uint64_t folder = folder_of(worker, place, path), start_ns = monotonic_ns();

	if (!file->opener)
		return broker_open(&worker->options, file, place, path);
	if (start_ns < hmget(worker->stalled_folders, folder))
		return -ESTALLED;

	int fd = opener_take_debug_file(file->opener, file->id, place, path);

	if (fd >= 0)
		hmput(worker->debug_folders, file->id, folder);
	if (fd == -ESTALLED) {
		note_stalled_folder(worker, folder, file->path);
		attempt->deadline_ns += monotonic_ns() - start_ns;
	}
	return fd;
}

static int serve_open(struct attempt *attempt, enum debug_place place, const char *path)
{
	struct worker *worker = attempt->worker;
	AUTO_CLOSE int fd = place == DEBUG_PLACE_SERVER ? fetch(attempt, path) :
							  open_debug_file(attempt, place, path);

	if (fd >= 0)
		log_debug("%s: trying the debug file %s", attempt->file->path ?: "", path);
	if (monotonic_ns() > attempt->deadline_ns)
		return -ETIMEDOUT;
	return channel_send(worker->helper.socket, &(struct message){ MESSAGE_ANSWER, .fd = fd },
			    attempt->deadline_ns);
}

static int serve_read(struct attempt *attempt, const struct memory_read *read)
{
	const struct worker_process *process = &attempt->process;
	AUTO_MESSAGE struct message bytes = EMPTY_MESSAGE;

	if (process->opener && read->size <= LARGEST_MEMORY_READ &&
	    (attempt->bytes_read += read->size) <= MOST_BYTES_READ)
		opener_read_memory(process->opener, process->source, read, &bytes);
	return channel_send(attempt->worker->helper.socket,
			    &(struct message){ MESSAGE_ANSWER, 0, bytes.data, bytes.size, -1 },
			    attempt->deadline_ns);
}

/* Leaves the answer in the worker's @reply. */
static int await_answer(struct attempt *attempt)
{
	const struct helper *helper = &attempt->worker->helper;
	struct message *reply = &attempt->worker->reply;
	int error;

	while (!(error = helper_await(helper, attempt->patience_ns, attempt->deadline_ns)) &&
	       !(error = channel_receive(helper->socket, reply, LARGEST_ANSWER,
					 attempt->deadline_ns))) {
		if (reply->type == MESSAGE_ANSWER && reply->value <= 0 &&
		    reply->value > -SHRT_MAX) {
			attempt->result = reply->value;
			return 0;
		}
		if (reply->type == MESSAGE_OPEN && attempt->file && reply->size <= PATH_MAX * 4)
			error = serve_open(attempt, reply->value, reply->data);
		else if (reply->type == MESSAGE_READ && reply->size == sizeof(struct memory_read))
			error = monotonic_ns() < attempt->deadline_ns ?
					serve_read(attempt, reply->data) :
					-ETIMEDOUT;
		else
			error = -EBADMSG;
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

typedef int attempt_function(struct attempt *attempt, void *context);

/* Fails only where the process does. */
static int run_attempt(struct attempt *attempt, attempt_function *try_once, void *context)
{
	const struct worker_file *file = attempt->file;
	AUTO_CLOSE int envelope = file->opener ? opener_take(file->opener, file->id) : -1;

	attempt->fd = file->opener ? envelope : file->fd;
	attempt->patience_ns = file->opener	 ? opener_patience_ns(file->opener, file->id) :
			       file->patience_ns ?:
						   UINT64_MAX;
	attempt->deadline_ns = monotonic_ns() + attempt->worker->options.time_limit_ns;
	attempt->result = file->opener && envelope < 0 ? envelope : start_process(attempt->worker);
	return attempt->result ? 0 : try_once(attempt, context);
}

/* What was read from a file that was being overwritten is another file's. */
static int check_afterwards(const struct worker_file *file)
{
	return file->opener && file->kind == WORKER_FILE_ELF ?
		       opener_check(file->opener, file->id) :
		       0;
}

/*
 * Runs @try_once, which fails only where the process does, until it succeeds. Each failure that the
 * file is to blame for takes the detail down a step from @detail.
 */
static int persist(struct worker *worker, const struct worker_file *file, enum message_type type,
		   int detail, attempt_function *try_once, void *context)
{
	struct offence offence = { file->id, type };
	int deaths, error = 0;

	while ((deaths = hmget(worker->deaths, offence)) <= detail) {
		struct attempt attempt = { worker, file, detail - deaths };

		error = run_attempt(&attempt, try_once, context);
		if (!error)
			return attempt.result ?: check_afterwards(file);
		helper_stop(&worker->helper);
		if (error == -ESTALLED) {
			uint64_t folder = hmget(worker->debug_folders, file->id);

			if (!folder) {
				if (file->opener)
					opener_note_stall(file->opener, file->id);
				return error;
			}
			note_stalled_folder(worker, folder, file->path);
			continue;
		}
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
	return error == -ETIMEDOUT ? error : -ECANCELED;
}

struct names_job {
	const uint64_t *addresses;
	size_t count;
	struct address_range *extents;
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

	if (file->kind == WORKER_FILE_JIT_MAP)
		attempt->process = (struct worker_process){ file->opener, file->id };
	message_append(&data, &request, sizeof(request));
	message_append(&data, job->addresses, job->count * sizeof(*job->addresses));
	message_append(&data, job->extents, request.extent_count * sizeof(*job->extents));
	for (size_t i = 0; i < ARRAY_SIZE(strings); i++)
		message_append_string(&data, strings[i]);

	int error = ask(attempt,
			&(struct message){ MESSAGE_NAMES, 0, data, arrlen(data), attempt->fd });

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
		return errno == EMFILE ? -EMFILE : -EPERM;

	struct worker_file opened = *file;

	opened.fd = kallsyms;
	job->extents = loaded_code_read(&job->kernel_versions);

	int error = persist(worker, &opened, MESSAGE_NAMES, 0, try_names, job);

	arrfree(job->extents);
	return error;
}

int worker_symbolize(struct worker *worker, const struct worker_file *file,
		     const uint64_t *addresses, size_t count, struct symbol_answer *answer)
{
	struct names_job job = { addresses, count, NULL, answer };
	int detail = worker->options.dwarf ? ELF_DETAIL_LINES : ELF_DETAIL_SYMBOLS;

	if (file->kind == WORKER_FILE_KERNEL)
		return symbolize_kernel(worker, file, &job);
	return persist(worker, file, MESSAGE_NAMES, detail, try_names, &job);
}

int worker_symbolize_jit(struct worker *worker, const struct worker_file *file,
			 const uint64_t *addresses, struct address_range *times,
			 struct symbol_answer *answer)
{
	struct names_job job = { addresses, arrlenu(times), times, answer };

	return persist(worker, file, MESSAGE_NAMES, 0, try_names, &job);
}

static int try_unwind_table(struct attempt *attempt, void *context)
{
	struct message *reply = &attempt->worker->reply;
	struct unwind_table table = {};
	int error = ask(attempt, &(struct message){ MESSAGE_UNWIND_TABLE, .fd = attempt->fd });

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

	int error = persist(worker, file, MESSAGE_UNWIND_TABLE, 0, try_unwind_table, table);

	if (error)
		unwind_table_deinit(table);
	return error;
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

	int error = ask(attempt, &(struct message){ MESSAGE_RUNTIME, 0, &job->file_address,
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
	return persist(worker, file, MESSAGE_RUNTIME, 0, try_runtime, &job);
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

	int error = ask(attempt,
			&(struct message){ MESSAGE_PROBE, 0, data, arrlen(data), attempt->fd });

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
	return persist(worker, file, MESSAGE_PROBE, ELF_DETAIL_LINES, try_probe,
		       &(struct probe_job){ kind, name, finding });
}

/* For a request that is about no file. */
static int ask_about_process(struct worker *worker, const struct message *request,
			     uint64_t patience_ns, const struct worker_process *process)
{
	struct attempt attempt = { worker,
				   .deadline_ns = monotonic_ns() + worker->options.time_limit_ns,
				   .patience_ns = patience_ns,
				   .process = process ? *process : (struct worker_process){} };
	int error = start_process(worker) ?: ask(&attempt, request);

	if (error)
		helper_stop(&worker->helper);
	return error ?: attempt.result;
}

static int ask_once(struct worker *worker, const struct message *request, uint64_t patience_ns)
{
	return ask_about_process(worker, request, patience_ns, NULL);
}

static char *pack_places(const struct code_place *places, size_t count)
{
	char *data = NULL;

	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && places[end].code == places[first].code)
			end++;
		message_append(&data, places[first].code, code_packed_size(places[first].code));
		message_append(&data, &(uint32_t){ end - first }, sizeof(uint32_t));
		for (size_t i = first; i < end; i++)
			message_append(&data, &places[i].position, sizeof(uint32_t));
	}
	return data;
}

int worker_describe_code(struct worker *worker, const struct code_place *places, size_t count,
			 const struct worker_process *process, struct symbol_answer *answer)
{
	AUTO_ARRFREE char *data = pack_places(places, count);
	const struct message request = { MESSAGE_CODE, 0, data, arrlen(data), -1 };
	int error = ask_about_process(worker, &request, HELPER_PATIENCE_NS, process);

	/* An older process may have died of something else. */
	if (error && error != -ETIMEDOUT && !worker->fresh)
		error = ask_about_process(worker, &request, HELPER_PATIENCE_NS, process);
	return error ?:
		       answer_unpack(worker->reply.data, worker->reply.size, count,
				     &worker->storage, answer);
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
	if (worker->helper.pid)
		ask_once(worker, &(struct message){ MESSAGE_FORGET, (int32_t)id, .fd = -1 },
			 HELPER_PATIENCE_NS);
}
