#include "worker/callbacks.h"

#include "base/containers.h"
#include "base/log.h"
#include "base/root_path.h"
#include "worker/broker.h"
#include "worker/opener.h"

#define MOST_FETCHES_PER_REQUEST 4
#define MOST_BYTES_READ (64UL << 20)
#define STALLED_FOLDER_NS (60 * NS_PER_SECOND)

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

void callback_note_stalled_folder(struct worker *worker, uint64_t folder, const char *path)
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
		callback_note_stalled_folder(worker, folder, file->path);
		attempt->deadline_ns += monotonic_ns() - start_ns;
	}
	return fd;
}

int callback_open(struct attempt *attempt, enum debug_place place, const char *path)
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

int callback_read(struct attempt *attempt, const struct memory_read *read)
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
