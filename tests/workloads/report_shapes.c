/* Shared callees, recursion and two named threads: shapes on which two reports can disagree. */
#include <pthread.h>
#include <sys/prctl.h>

static void spin(int rounds)
{
	for (volatile int i = 0; i < rounds * 100000; i++)
		;
}

static void descend(int depth)
{
	if (depth)
		descend(depth - 1);
	for (volatile int i = 0; i < 50000; i++)
		;
	spin(1);
}

static void light(void)
{
	spin(2);
}

static void heavy(void)
{
	spin(5);
	light();
}

static void *work(void *name)
{
	prctl(PR_SET_NAME, name);
	for (int round = 0; round < 60; round++) {
		heavy();
		light();
		descend(round % 6);
	}
	return NULL;
}

int main(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, work, "second");
	work("first");
	return pthread_join(thread, NULL);
}
