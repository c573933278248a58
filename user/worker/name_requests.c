/* The requests of worker.h that are answered with names. */
#include <fcntl.h>

#include "base/containers.h"
#include "base/cursor.h"
#include "runtime/code_names.h"
#include "worker/attempt.h"
#include "worker/loaded_code.h"
#include "worker/opener.h"

/* As many as the process keeps, and few enough for one request to the opener. */
#define MOST_FILES_AT_ONCE 2048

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

	int error = attempt_ask(
		attempt, &(struct message){ MESSAGE_NAMES, 0, data, arrlen(data), attempt->fd });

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

	int error = attempt_persist(worker, &opened, MESSAGE_NAMES, 0, try_names, job);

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

	int error = attempt_persist(worker, file, MESSAGE_NAMES, detail, try_names, &job);

	/* DWARF may lead to further files, and take all the time that a request has. */
	if (!error && file->kind == WORKER_FILE_ELF && file->opener && !worker->options.dwarf)
		hmputs(worker->known_files, (typeof(*worker->known_files)){ file->id });
	else
		(void)hmdel(worker->known_files, file->id);
	return error;
}

/* Sets those of the stb_ds array @questions to NULL whose files cannot be trusted to be read. */
static void drop_changed(struct worker_question **questions)
{
	AUTO_ARRFREE uint32_t *ids = NULL;
	struct opener *opener = NULL;

	array_for_each(question, questions) {
		opener = *question ? (*question)->file.opener : opener;
		arrput(ids, *question ? (*question)->file.id : 0);
	}
	if (opener)
		opener_keep_unchanged(opener, ids);
	for (size_t i = 0; i < arrlenu(ids); i++)
		questions[i] = ids[i] ? questions[i] : NULL;
}

static int ask_known(struct worker *worker, struct worker_question **questions)
{
	AUTO_ARRFREE char *data = NULL;

	message_append(&data, &(uint64_t){ worker->options.cache_bytes }, sizeof(uint64_t));
	array_for_each(each, questions) {
		const struct worker_question *question = *each;

		message_append(&data, &(struct known_file){ question->file.id, question->count },
			       sizeof(struct known_file));
		message_append(&data, question->addresses, question->count * sizeof(uint64_t));
	}
	return attempt_once(worker,
			    &(struct message){ MESSAGE_KNOWN_NAMES, 0, data, arrlen(data), -1 },
			    HELPER_PATIENCE_NS, NULL);
}

void worker_symbolize_known(struct worker *worker, struct worker_question *questions,
			    answer_receiver *receive, void *context)
{
	AUTO_ARRFREE struct worker_question **known = NULL, **asked = NULL;

	array_for_each(question, questions) {
		if (worker->helper.pid && arrlen(known) < MOST_FILES_AT_ONCE &&
		    hmgeti(worker->known_files, question->file.id) >= 0)
			arrput(known, question);
	}
	drop_changed(known);
	array_for_each(question, known) {
		if (*question)
			arrput(asked, *question);
	}
	if (!asked || ask_known(worker, asked))
		return;
	/* What was read from a file that was being overwritten is another file's. */
	drop_changed(asked);

	struct cursor rest = { worker->reply.data, worker->reply.size };

	array_for_each(question, asked) {
		struct cursor packed = cursor_take(&rest, cursor_read(&rest, sizeof(uint64_t)));
		struct symbol_answer answer;

		cursor_take(&rest, -packed.left % sizeof(uint64_t));
		if (!*question || !packed.left ||
		    answer_unpack(packed.next, packed.left, (*question)->count, &worker->storage,
				  &answer))
			continue;
		(*question)->is_answered = true;
		receive(context, *question, &answer);
	}
}

int worker_symbolize_jit(struct worker *worker, const struct worker_file *file,
			 const uint64_t *addresses, struct address_range *times,
			 struct symbol_answer *answer)
{
	struct names_job job = { addresses, arrlenu(times), times, answer };

	return attempt_persist(worker, file, MESSAGE_NAMES, 0, try_names, &job);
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
			 struct symbol_answer *answer)
{
	AUTO_ARRFREE char *data = pack_places(places, count);
	const struct message request = { MESSAGE_CODE, 0, data, arrlen(data), -1 };
	int error = attempt_once(worker, &request, HELPER_PATIENCE_NS, NULL);

	/* An older process may have died of something else. */
	if (error && error != -ETIMEDOUT && !worker->fresh)
		error = attempt_once(worker, &request, HELPER_PATIENCE_NS, NULL);
	return error ?:
		       answer_unpack(worker->reply.data, worker->reply.size, count,
				     &worker->storage, answer);
}
