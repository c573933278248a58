#include "worker/opener.h"

#include <poll.h>
#include <pthread.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/containers.h"
#include "base/log.h"
#include "worker/channel.h"
#include "worker/helper.h"
#include "worker/protocol.h"

/* The process always has a thread that reads requests, unless someone has stopped it. */
#define SEND_LIMIT_NS (5 * NS_PER_SECOND)
#define SURVEY_WAIT_MS 50
#define LARGEST_SURVEY (16U << 20)
/* A filesystem that has just stalled is given little time, and after a few files none. */
#define SHORT_PATIENCE_NS (250 * NS_PER_MILLISECOND)
#define MOST_STALLS 8
#define STALL_MEMORY_NS (60 * NS_PER_SECOND)

struct held_file {
	uint32_t key;
	/* From source_filesystem(). */
	uint64_t filesystem;
	/* The same when it is tried again under another id. */
	uint64_t source_key;
	char *path;
	bool has_stalled;
	/* The process that held it is gone. */
	bool is_lost;
	/* A read of its process's memory has stalled. */
	bool process_is_stuck;
};

struct stall {
	uint64_t filesystem;
	uint64_t source_key;
	uint64_t time_ns;
};

struct opener {
	const struct worker_options *options;
	pthread_mutex_t lock;
	struct helper helper;
	struct held_file *files;
	/* Oldest first. */
	struct stall *stalls;
	bool has_warned;
	/* Where the answer to the last survey will come, or -1. */
	int survey;
};

static int note_failure(struct opener *opener, int error)
{
	if (error < 0 && !TAKE_LEAVING(opener->has_warned, true))
		log_warning("some files will have no names: cannot have them opened: %s%s",
			    strerror(-error), error == -EMFILE ? "\n  Raise `ulimit -Hn`." : "");
	return error;
}

static int start_process(struct opener *opener)
{
	if (opener->helper.pid)
		return 0;
	return note_failure(opener, helper_start_with_debug_dirs(&opener->helper, HELPER_OPEN,
								 opener->options));
}

struct opener *opener_create(const struct worker_options *options)
{
	struct opener opener = { options, PTHREAD_MUTEX_INITIALIZER, .survey = -1 };

	start_process(&opener);
	return xmemdup(&opener, sizeof(opener));
}

void opener_destroy(struct opener *opener)
{
	if (!opener)
		return;
	close_indirect(&opener->survey);
	helper_stop(&opener->helper);
	map_for_each(file, opener->files)
		free(file->path);
	hmfree(opener->files);
	arrfree(opener->stalls);
	free(opener);
}

/* With the lock held. */
static int send_request(struct opener *opener, const struct message *request)
{
	int error = start_process(opener) ?:
					    channel_send(opener->helper.socket, request,
							 monotonic_ns() + SEND_LIMIT_NS);

	if (error) {
		helper_stop(&opener->helper);
		map_for_each(file, opener->files)
			file->is_lost = true;
	}
	return error;
}

void opener_hold(struct opener *opener, const struct source_record *record, const char *path)
{
	struct held_file file = { record->id, source_filesystem(record), record->key };
	AUTO_ARRFREE char *data = NULL;

	file.path = record->kind == SOURCE_PROCESS ?
			    xasprintf("/tmp/perf-%u.map", record->innermost_pid) :
			    xstrdup(path);
	message_append(&data, record, offsetof(struct source_record, names));
	message_append(&data, path, strlen(path));

	const struct message request = { OPENER_HOLD, (int32_t)record->id, data, arrlen(data), -1 };

	pthread_mutex_lock(&opener->lock);
	/* The second try is with a new process. */
	if (send_request(opener, &request))
		file.is_lost = send_request(opener, &request);
	hmputs(opener->files, file);
	pthread_mutex_unlock(&opener->lock);
}

void opener_release(struct opener *opener, uint32_t id)
{
	pthread_mutex_lock(&opener->lock);
	struct held_file *file = hmgetp_null(opener->files, id);

	if (file) {
		if (!file->is_lost)
			send_request(opener,
				     &(struct message){ OPENER_RELEASE, (int32_t)id, .fd = -1 });
		free(file->path);
		(void)hmdel(opener->files, id);
	}
	pthread_mutex_unlock(&opener->lock);
}

static size_t count_recent_stalls(struct opener *opener, uint64_t filesystem)
{
	size_t count = 0;

	while (arrlen(opener->stalls) && opener->stalls->time_ns + STALL_MEMORY_NS < monotonic_ns())
		arrdel(opener->stalls, 0);
	array_for_each(stall, opener->stalls)
		count += stall->filesystem == filesystem;
	return count;
}

uint64_t opener_patience_ns(struct opener *opener, uint32_t id)
{
	pthread_mutex_lock(&opener->lock);
	const struct held_file *file = hmgetp_null(opener->files, id);
	size_t stalls = file ? count_recent_stalls(opener, file->filesystem) : 0;

	if (file && file->has_stalled)
		stalls = MOST_STALLS;
	pthread_mutex_unlock(&opener->lock);
	if (stalls >= MOST_STALLS)
		return 0;
	return stalls ? SHORT_PATIENCE_NS : HELPER_PATIENCE_NS;
}

static void add_stall(struct opener *opener, const struct held_file *file)
{
	size_t earlier = count_recent_stalls(opener, file->filesystem);

	log_message(earlier ? LOG_LEVEL_DEBUG : LOG_LEVEL_WARNING,
		    "%s: its filesystem does not answer; going on without its names", file->path);
	array_for_each(stall, opener->stalls) {
		if (stall->source_key == file->source_key)
			return;
	}
	if (earlier < MOST_STALLS)
		arrput(opener->stalls,
		       ((struct stall){ file->filesystem, file->source_key, monotonic_ns() }));
}

void opener_note_stall(struct opener *opener, uint32_t id)
{
	pthread_mutex_lock(&opener->lock);
	struct held_file *file = hmgetp_null(opener->files, id);

	if (file && !TAKE_LEAVING(file->has_stalled, true))
		add_stall(opener, file);
	pthread_mutex_unlock(&opener->lock);
}

bool opener_has_stalled(struct opener *opener, uint32_t id)
{
	pthread_mutex_lock(&opener->lock);
	const struct held_file *file = hmgetp_null(opener->files, id);
	bool has_stalled = file && file->has_stalled;

	pthread_mutex_unlock(&opener->lock);
	return has_stalled;
}

/* Returns the socket on which the answer will come. */
static int begin_call(struct opener *opener, struct message request)
{
	int ends[2];
	int error = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) ? -errno : 0;

	pthread_mutex_lock(&opener->lock);
	if (!note_failure(opener, error)) {
		request.fd = ends[1];
		error = send_request(opener, &request);
		close(ends[1]);
		if (error)
			close(ends[0]);
	}
	pthread_mutex_unlock(&opener->lock);
	return error ?: ends[0];
}

/* Returns the answer's value. The file, if any, follows the answer and is left in @envelope. */
static int call(struct opener *opener, struct message request, uint64_t patience_ns, int *envelope)
{
	if (!patience_ns)
		return -ESTALLED;

	AUTO_CLOSE int socket = begin_call(opener, request);
	AUTO_MESSAGE struct message answer = EMPTY_MESSAGE;

	if (socket < 0)
		return socket;

	int error = channel_receive(socket, &answer, 0, monotonic_ns() + patience_ns);

	if (error)
		return error == -ETIMEDOUT ? -ESTALLED : error;
	if (envelope && answer.value >= 0)
		*envelope = TAKE_FD(socket);
	return answer.value;
}

static int call_on_file(struct opener *opener, enum opener_request type, uint32_t id, int *envelope)
{
	int result = call(opener, (struct message){ type, (int32_t)id },
			  opener_patience_ns(opener, id), envelope);

	if (result == -ESTALLED)
		opener_note_stall(opener, id);
	return result;
}

int opener_check(struct opener *opener, uint32_t id)
{
	return call_on_file(opener, OPENER_CHECK, id, NULL);
}

void opener_keep_unchanged(struct opener *opener, uint32_t *ids)
{
	size_t size = arrlenu(ids) * sizeof(*ids);
	AUTO_MESSAGE struct message answer = EMPTY_MESSAGE;

	array_for_each(id, ids) {
		if (opener_patience_ns(opener, *id) < HELPER_PATIENCE_NS)
			*id = 0;
	}

	AUTO_CLOSE int socket =
		begin_call(opener, (struct message){ OPENER_CHECK_MANY, 0, ids, size });

	if (socket < 0 ||
	    channel_receive(socket, &answer, size, monotonic_ns() + SHORT_PATIENCE_NS) ||
	    answer.size != size)
		memset(ids, 0, size);
	else
		memcpy(ids, answer.data, size);
}

int opener_take(struct opener *opener, uint32_t id)
{
	int envelope = -1;

	return call_on_file(opener, OPENER_TAKE, id, &envelope) ?: envelope;
}

int opener_take_debug_file(struct opener *opener, uint32_t id, enum debug_place place,
			   const char *path)
{
	AUTO_FREE char *data = xasprintf("%c%s", place, path);
	struct message request = { OPENER_DEBUG_FILE, (int32_t)id, data, 1 + strlen(path) };
	int envelope = -1;

	return call(opener, request, HELPER_PATIENCE_NS, &envelope) ?: envelope;
}

/* Returns whether it was known to be. */
static bool note_process(struct opener *opener, uint32_t id, bool is_stuck)
{
	pthread_mutex_lock(&opener->lock);
	struct held_file *file = hmgetp_null(opener->files, id);
	bool was_stuck = !file || file->process_is_stuck;

	if (file)
		file->process_is_stuck |= is_stuck;
	pthread_mutex_unlock(&opener->lock);
	return was_stuck;
}

static void call_on_process(struct opener *opener, struct message request, struct message *answer)
{
	AUTO_CLOSE int socket =
		note_process(opener, request.value, false) ? -1 : begin_call(opener, request);
	int error = socket < 0 ? socket :
				 channel_receive(socket, answer, LARGEST_MEMORY_READ,
						 monotonic_ns() + HELPER_PATIENCE_NS);

	note_process(opener, request.value, error == -ETIMEDOUT);
	if (error)
		message_deinit(answer);
}

void opener_read_memory(struct opener *opener, uint32_t id, const struct memory_read *read,
			struct message *bytes)
{
	call_on_process(opener,
			(struct message){ OPENER_READ, (int32_t)id, (void *)read, sizeof(*read) },
			bytes);
}

uint64_t opener_locate_file(struct opener *opener, uint32_t id, uint32_t file_id)
{
	AUTO_MESSAGE struct message answer = EMPTY_MESSAGE;

	call_on_process(opener,
			(struct message){ OPENER_LOCATE, (int32_t)id, &file_id, sizeof(file_id) },
			&answer);
	return answer.size == sizeof(uint64_t) ? *(const uint64_t *)answer.data : 0;
}

static bool is_answered(int socket, int wait_ms)
{
	return socket >= 0 && poll(&(struct pollfd){ socket, POLLIN }, 1, wait_ms) > 0;
}

void opener_survey(struct opener *opener, struct held_status **statuses)
{
	AUTO_MESSAGE struct message answer = EMPTY_MESSAGE;

	arrclear(*statuses);
	/* One that is still not answered is stuck on a root, which the next leaves out. */
	if (!is_answered(opener->survey, 0)) {
		close_indirect(&opener->survey);
		opener->survey = begin_call(opener, (struct message){ OPENER_SURVEY });
	}
	if (is_answered(opener->survey, SURVEY_WAIT_MS)) {
		AUTO_CLOSE int socket = TAKE_FD(opener->survey);

		if (!channel_receive(socket, &answer, LARGEST_SURVEY,
				     monotonic_ns() + SEND_LIMIT_NS)) {
			for (size_t i = 0; i < answer.size / sizeof(**statuses); i++)
				arrput(*statuses, ((struct held_status *)answer.data)[i]);
		}
	}
	pthread_mutex_lock(&opener->lock);
	map_for_each(file, opener->files) {
		if (file->is_lost)
			arrput(*statuses, ((struct held_status){ file->key, .is_useless = true }));
	}
	pthread_mutex_unlock(&opener->lock);
}
