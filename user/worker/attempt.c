/* Starts the process, asks, and outlives its deaths. */
#include "worker/attempt.h"

#include <limits.h>

#include "base/containers.h"
#include "base/log.h"
#include "worker/callbacks.h"
#include "worker/opener.h"

static int start_process(struct worker *worker)
{
	worker->fresh = !worker->helper.pid;
	if (!worker->fresh)
		return 0;
	hmfree(worker->debug_folders);
	hmfree(worker->known_files);
	return helper_start_with_debug_dirs(&worker->helper, HELPER_PARSE, &worker->options);
}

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
			error = callback_open(attempt, reply->value, reply->data);
		else if (reply->type == MESSAGE_READ && reply->size == sizeof(struct memory_read))
			error = monotonic_ns() < attempt->deadline_ns ?
					callback_read(attempt, reply->data) :
					-ETIMEDOUT;
		else
			error = -EBADMSG;
		if (error)
			break;
	}
	return error;
}

int attempt_ask(struct attempt *attempt, const struct message *request)
{
	return channel_send(attempt->worker->helper.socket, request, attempt->deadline_ns) ?:
		       await_answer(attempt);
}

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

int attempt_persist(struct worker *worker, const struct worker_file *file, enum message_type type,
		    int detail, attempt_function *try_once, void *context)
{
	struct request_key key = { file->id, type };
	int deaths, error = 0;

	while ((deaths = hmget(worker->deaths, key)) <= detail) {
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
			callback_note_stalled_folder(worker, folder, file->path);
			continue;
		}
		/* An older process may have died of another file, or by someone's hand. */
		if (!worker->fresh && error != -ETIMEDOUT)
			continue;
		hmput(worker->deaths, key, deaths + 1);
		log_message(deaths ? LOG_LEVEL_DEBUG : LOG_LEVEL_WARNING,
			    "%s: the process that reads it %s; going on with less of it",
			    file->path ?: "",
			    error == -ETIMEDOUT ? "ran out of time (see --symbol-timeout)" :
						  "died, of damage or for want of memory");
	}
	return error == -ETIMEDOUT ? error : -ECANCELED;
}

int attempt_once(struct worker *worker, const struct message *request, uint64_t patience_ns,
		 const struct worker_process *process)
{
	struct attempt attempt = { worker,
				   .deadline_ns = monotonic_ns() + worker->options.time_limit_ns,
				   .patience_ns = patience_ns,
				   .process = process ? *process : (struct worker_process){} };
	int error = start_process(worker) ?: attempt_ask(&attempt, request);

	if (error)
		helper_stop(&worker->helper);
	return error ?: attempt.result;
}
