#include "base/queue.h"

#include <signal.h>

#include "base/containers.h"
#include "base/log.h"

void queue_init(struct queue *queue)
{
	*queue = (struct queue){ PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER };
}

void queue_deinit(struct queue *queue)
{
	arrfree(queue->items);
}

void queue_push(struct queue *queue, void *item)
{
	pthread_mutex_lock(&queue->lock);
	arrput(queue->items, item);
	pthread_mutex_unlock(&queue->lock);
	pthread_cond_signal(&queue->filled);
}

void *queue_pop(struct queue *queue)
{
	void *item = NULL;

	pthread_mutex_lock(&queue->lock);
	while (!queue->closed && queue->next == arrlenu(queue->items))
		pthread_cond_wait(&queue->filled, &queue->lock);
	if (queue->next < arrlenu(queue->items))
		item = queue->items[queue->next++];
	if (queue->next > arrlenu(queue->items) / 2) {
		arrdeln(queue->items, 0, queue->next);
		queue->next = 0;
	}
	pthread_mutex_unlock(&queue->lock);
	return item;
}

void queue_close(struct queue *queue)
{
	pthread_mutex_lock(&queue->lock);
	queue->closed = true;
	pthread_mutex_unlock(&queue->lock);
	pthread_cond_signal(&queue->filled);
}

bool queue_is_empty(struct queue *queue)
{
	pthread_mutex_lock(&queue->lock);
	bool empty = queue->next == arrlenu(queue->items);

	pthread_mutex_unlock(&queue->lock);
	return empty;
}

bool queue_is_closed(struct queue *queue)
{
	pthread_mutex_lock(&queue->lock);
	bool closed = queue->closed;

	pthread_mutex_unlock(&queue->lock);
	return closed;
}

/* @cpus may be NULL. */
static int start_on(const cpu_set_t *cpus, const char *name, void *(*run)(void *argument),
		    void *argument, pthread_t *thread)
{
	pthread_attr_t attributes;
	sigset_t all;

	sigfillset(&all);
	pthread_attr_init(&attributes);
	pthread_attr_setsigmask_np(&attributes, &all);
	if (cpus)
		pthread_attr_setaffinity_np(&attributes, sizeof(*cpus), cpus);

	int error = pthread_create(thread, &attributes, run, argument);

	pthread_attr_destroy(&attributes);
	if (!error)
		pthread_setname_np(*thread, name);
	return -error;
}

pthread_t thread_start(const char *name, void *(*run)(void *argument), void *argument)
{
	pthread_t thread;
	int error = start_on(NULL, name, run, argument, &thread);

	if (error) {
		log_error("cannot start a thread: %s\n"
			  "  Raise `ulimit -u` or the cgroup's pids.max (TasksMax=), or, for its "
			  "stack, `ulimit -v`.",
			  strerror(-error));
		exit(EXIT_FAILURE);
	}
	return thread;
}

/* Where no CPU is idle, the scheduler often leaves a new thread to take turns with its parent. */
bool thread_start_elsewhere(const char *name, void *(*run)(void *argument), void *argument,
			    pthread_t *thread)
{
	cpu_set_t cpus;
	bool has_others = !sched_getaffinity(0, sizeof(cpus), &cpus) && CPU_COUNT(&cpus) > 1;

	if (has_others)
		CPU_CLR(sched_getcpu(), &cpus);
	return !start_on(has_others ? &cpus : NULL, name, run, argument, thread);
}
