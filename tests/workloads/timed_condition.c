/* A library whose condition variable and mutex lie as the GIL's do. Nobody ever signals it. */
#include <pthread.h>
#include <stdatomic.h>
#include <time.h>

#define NS_PER_SECOND 1000000000L
#define TIMEOUT_NS 10000000
#define HOLD_NS 2000000

static struct {
	pthread_cond_t condition;
	pthread_mutex_t mutex;
} timer = { PTHREAD_COND_INITIALIZER, PTHREAD_MUTEX_INITIALIZER };
static atomic_int timeouts;

static long now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

static __attribute__((noinline)) void time_out(long end)
{
	pthread_cond_timedwait(&timer.condition, &timer.mutex,
			       &(struct timespec){ end / NS_PER_SECOND, end % NS_PER_SECOND });
}

void tick(int rounds)
{
	pthread_mutex_lock(&timer.mutex);
	while (timeouts < rounds) {
		time_out(now_ns() + TIMEOUT_NS);
		timeouts++;
		for (long end = now_ns() + HOLD_NS; now_ns() < end;)
			continue;
	}
	pthread_mutex_unlock(&timer.mutex);
}

/* Waits for the mutex after each timeout, and is busy in between. */
void contend(int rounds)
{
	for (int seen = 0; seen < rounds;) {
		if (timeouts == seen)
			continue;
		seen = timeouts;
		pthread_mutex_lock(&timer.mutex);
		pthread_mutex_unlock(&timer.mutex);
	}
}
