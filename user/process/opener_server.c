/*
 * Threads take turns to read a request, and each leaves another reading before it acts on its own.
 * A call that never returns thus costs one thread. No lock is held during a call on a file.
 */
#include "process/opener_server.h"

#include <errno.h>
#include <malloc.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "base/containers.h"
#include "process/held_files.h"
#include "process/memory.h"
#include "worker/broker.h"
#include "worker/channel.h"
#include "worker/protocol.h"
#include "worker/sandbox.h"

#define SPARE_THREADS 2
#define THREAD_STACK_BYTES (256 << 10)
#define LARGEST_REQUEST (64 << 10)
/* As the recorder's thread has, since a file must be opened while its process lives. */
#define PRIORITY_BOOST 15

struct server {
	struct worker_options options;
	struct held_files *files;
	/* An epoll descriptor. Unlike a lock, it wakes a thread only once there is a request. */
	int turns;
	_Atomic int idle_threads;
};

static void answer(const struct message *request, int result, int fd)
{
	struct message message = { MESSAGE_ANSWER, result, .fd = -1 };

	if (channel_send(request->fd, &message, CHANNEL_NO_DEADLINE) || result < 0 || fd < 0)
		return;
	message.fd = fd;
	channel_send(request->fd, &message, CHANNEL_NO_DEADLINE);
}

static void serve_debug_file(struct server *server, const struct message *request,
			     const struct held *held)
{
	const struct worker_file file = { .fd = held->fd, .root_fd = held_root_fd(held) };
	const char *data = request->data;
	AUTO_CLOSE int fd = broker_open(&server->options, &file, data[0], data + 1);

	answer(request, MIN(fd, 0), fd);
}

static void serve_survey(struct server *server, const struct message *request)
{
	AUTO_ARRFREE struct held_status *statuses = held_files_survey(server->files);
	struct message message = { MESSAGE_ANSWER, 0, statuses,
				   arrlen(statuses) * sizeof(*statuses), -1 };

	channel_send(request->fd, &message, CHANNEL_NO_DEADLINE);
}

static void answer_with_bytes(const struct message *request, void *bytes, size_t size)
{
	channel_send(request->fd, &(struct message){ MESSAGE_ANSWER, 0, bytes, size, -1 },
		     CHANNEL_NO_DEADLINE);
}

static void serve_read(const struct message *request, const struct held *held)
{
	const struct memory_read *read = request->data;
	AUTO_FREE char *bytes = xmalloc(read->size);
	ssize_t size = process_read(held->process_fd, read->address, bytes, read->size);

	answer_with_bytes(request, bytes, MAX(size, 0));
}

static void serve_locate(struct server *server, const struct message *request,
			 const struct held *held)
{
	struct held *file = held_files_get(server->files, *(const uint32_t *)request->data, false);
	uint64_t inode = file ? file->identity.inode : 0;

	held_put(server->files, file);

	uint64_t address = inode ? process_file_address(held->process_fd, inode) : 0;

	answer_with_bytes(request, &address, sizeof(address));
}

static void serve_check_many(struct server *server, const struct message *request)
{
	uint32_t *ids = request->data;

	for (size_t i = 0; i < request->size / sizeof(*ids); i++) {
		struct held *held = held_files_get(server->files, ids[i], false);

		if (!held || held_await_opening(server->files, held) || held_check(held))
			ids[i] = 0;
		held_put(server->files, held);
	}
	answer_with_bytes(request, ids, request->size);
}

static void serve_use(struct server *server, const struct message *request, struct held *held)
{
	int error = held ? held_await_opening(server->files, held) : -ENOENT;

	/* A process can be read though it has no folder for a JIT map. */
	if (held && request->type == OPENER_READ)
		serve_read(request, held);
	else if (held && request->type == OPENER_LOCATE)
		serve_locate(server, request, held);
	else if (error)
		answer(request, error, -1);
	else if (request->type == OPENER_DEBUG_FILE && held->kind == SOURCE_PROCESS)
		answer(request, held->dump_fd < 0 ? -ENOENT : 0, held->dump_fd);
	else if (request->type == OPENER_DEBUG_FILE)
		serve_debug_file(server, request, held);
	else if (request->type == OPENER_CHECK)
		answer(request, held_check(held), -1);
	else if (held->kind == SOURCE_PROCESS)
		answer(request, 0, held->map_fd);
	else
		answer(request, held_check(held), held->fd);
}

static void serve(struct server *server, const struct message *request, struct held *held)
{
	if (request->type == OPENER_HOLD)
		held_open(server->files, held, request->data);
	else if (request->type == OPENER_SURVEY)
		serve_survey(server, request);
	else if (request->type == OPENER_CHECK_MANY)
		serve_check_many(server, request);
	else if (request->type != OPENER_RELEASE)
		serve_use(server, request, held);
}

/* What must happen in the order of the requests. It never blocks. */
static struct held *receive(struct server *server, struct message *request)
{
	if (channel_receive(HELPER_SOCKET_FD, request, LARGEST_REQUEST, CHANNEL_NO_DEADLINE))
		_exit(EXIT_SUCCESS);
	if (request->type == OPENER_HOLD)
		return held_files_add(server->files, request->data);
	return held_files_get(server->files, request->value, request->type == OPENER_RELEASE);
}

static void *run(void *argument);

/* Where there is none to be had, the others' requests wait for this thread. */
static void add_thread(struct server *server)
{
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, THREAD_STACK_BYTES);
	pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
	server->idle_threads++;
	if (pthread_create(&thread, &attributes, run, server))
		server->idle_threads--;
	pthread_attr_destroy(&attributes);
}

static void offer_turn(const struct server *server, int operation)
{
	if (epoll_ctl(server->turns, operation, HELPER_SOCKET_FD,
		      &(struct epoll_event){ EPOLLIN | EPOLLONESHOT }))
		_exit(EXIT_FAILURE);
}

static void serve_next(struct server *server)
{
	AUTO_MESSAGE struct message request = EMPTY_MESSAGE;

	/* Being stopped and continued interrupts it. */
	while (epoll_wait(server->turns, &(struct epoll_event){}, 1, -1) != 1)
		;

	struct held *held = receive(server, &request);
	bool was_last = !--server->idle_threads;

	offer_turn(server, EPOLL_CTL_MOD);
	if (was_last)
		add_thread(server);
	serve(server, &request, held);
	held_put(server->files, held);
}

static void *run(void *argument)
{
	struct server *server = argument;

	do
		serve_next(server);
	while (server->idle_threads++ < SPARE_THREADS);
	server->idle_threads--;
	return NULL;
}

void opener_serve(const char *const *debug_dirs, size_t debug_dir_count)
{
	struct server server = { { .debug_dirs = debug_dirs, .debug_dir_count = debug_dir_count },
				 held_files_create(),
				 epoll_create1(EPOLL_CLOEXEC) };

	prctl(PR_SET_NAME, "stacktally-open");
	mallopt(M_ARENA_MAX, 1);
	setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) - PRIORITY_BOOST);
	if (sandbox_tie_to_recorder())
		_exit(EXIT_FAILURE);
	offer_turn(&server, EPOLL_CTL_ADD);
	/* This thread stays, or /proc/self/fd would go with it. */
	for (;;) {
		server.idle_threads++;
		serve_next(&server);
	}
}
