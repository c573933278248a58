/* Passes pointers from one thread to another, first in, first out. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>

struct queue {
	pthread_mutex_t lock;
	pthread_cond_t filled;
	void **items;
	size_t next;
	bool closed;
};

void queue_init(struct queue *queue);
void queue_deinit(struct queue *queue);
void queue_push(struct queue *queue, void *item);

/* Waits for an item. Returns NULL once the queue is closed and empty. */
void *queue_pop(struct queue *queue);
void queue_close(struct queue *queue);

bool queue_is_empty(struct queue *queue);
bool queue_is_closed(struct queue *queue);

/* Starts a thread that takes no signals. Ends the program if it cannot. */
pthread_t thread_start(const char *name, void *(*run)(void *argument), void *argument);
/* The same on the caller's CPUs but its present one, if it has others. Returns whether it could. */
bool thread_start_elsewhere(const char *name, void *(*run)(void *argument), void *argument,
			    pthread_t *thread);
