/*
 * storms MODE NUMBER: events that come faster than stacks can be walked, from 900 calls deep.
 *
 *   wake THREADS       wakes them all in one system call, and prints the seconds that it took
 *   wakes THREADS      does so over and over
 *   ping_pong SECONDS  two threads take turns, and it prints their round trips
 *   turns CALLS        makes as many system calls from deep as from shallow, in turns
 *   flood SECONDS      makes system calls
 *   map_calls SECONDS  spends that CPU time in calls to a BPF map
 *   bystander SECONDS  counts, and prints how far it got
 */
#define _GNU_SOURCE
#include <linux/bpf.h>
#include <linux/futex.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "spin.h"

#define DEPTH 900
#define CALLS_A_TURN 100
#define VALUE_BYTES (1 << 18)

static double number;
static int pipes[2][2];
static int gate;
static bool repeats;
static atomic_int waiters;

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec + time.tv_nsec / 1e9;
}

NOINLINE void descend(int depth, void (*at_bottom)(void))
{
	if (depth)
		descend(depth - 1, at_bottom);
	else
		at_bottom();
	KEEP_FRAME();
}

static void *wait_at_gate(void *unused)
{
	waiters++;
	for (;;)
		syscall(SYS_futex, &gate, FUTEX_WAIT_PRIVATE, 0, NULL);
	return unused;
}

static void wake(void)
{
	pthread_attr_t small;

	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 1 << 16);
	pthread_attr_setguardsize(&small, 0);
	for (int i = 0; i < number; i++) {
		if (pthread_create(&(pthread_t){ 0 }, &small, wait_at_gate, NULL))
			abort();
	}
	while (waiters < number)
		usleep(10000);

	double start = thread_seconds();
	long woken = syscall(SYS_futex, &gate, FUTEX_WAKE_PRIVATE, INT32_MAX);

	printf("%ld %f\n", woken, thread_seconds() - start);
	while (repeats) {
		syscall(SYS_futex, &gate, FUTEX_WAKE_PRIVATE, INT32_MAX);
		usleep(100000);
	}
}

static void pong(void)
{
	for (char ball; read(pipes[0][0], &ball, 1) > 0;)
		(void)!write(pipes[1][1], &ball, 1);
}

static void *play_deep(void *unused)
{
	descend(DEPTH, pong);
	return unused;
}

NOINLINE void rest(void)
{
	usleep(200000);
	KEEP_FRAME();
}

static void ping_pong(void)
{
	pthread_t partner;
	long trips = 0;
	char ball = 0;

	if (pipe(pipes[0]) || pipe(pipes[1]) || pthread_create(&partner, NULL, play_deep, NULL))
		abort();
	for (double end = now() + number; trips % 16 || now() < end; trips++) {
		(void)!write(pipes[0][1], &ball, 1);
		(void)!read(pipes[1][0], &ball, 1);
	}
	rest();
	printf("%ld\n", trips);
}

NOINLINE void ask(void)
{
	for (int i = 0; i < CALLS_A_TURN; i++) {
		syscall(SYS_getppid);
		spin(10000);
	}
}

NOINLINE void shallow(void)
{
	ask();
	KEEP_FRAME();
}

static void turns(void)
{
	for (int i = 0; i < number / CALLS_A_TURN; i++) {
		descend(DEPTH, ask);
		shallow();
	}
}

static void flood(void)
{
	long calls = 0;

	for (double end = now() + number; calls % 1024 || now() < end; calls++)
		syscall(SYS_getppid);
	printf("%ld\n", calls);
}

static void map_calls(void)
{
	static char value[VALUE_BYTES];
	union bpf_attr map = { .map_type = BPF_MAP_TYPE_ARRAY,
			       .key_size = sizeof(int),
			       .value_size = sizeof(value),
			       .max_entries = 1 };
	union bpf_attr lookup = { .map_fd = syscall(SYS_bpf, BPF_MAP_CREATE, &map, sizeof(map)),
				  .key = (uintptr_t)&gate,
				  .value = (uintptr_t)value };

	for (double end = thread_seconds() + number; thread_seconds() < end;) {
		if (syscall(SYS_bpf, BPF_MAP_LOOKUP_ELEM, &lookup, offsetof(union bpf_attr, flags)))
			abort();
	}
}

static void bystander(void)
{
	long rounds = 0;

	for (double end = now() + number; now() < end; rounds++)
		spin(100000);
	printf("%ld\n", rounds);
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	number = strtod(argv[2], NULL);
	repeats = !strcmp(argv[1], "wakes");
	if (!strcmp(argv[1], "wake") || repeats)
		descend(DEPTH, wake);
	if (!strcmp(argv[1], "ping_pong"))
		descend(DEPTH, ping_pong);
	if (!strcmp(argv[1], "turns"))
		turns();
	if (!strcmp(argv[1], "flood"))
		flood();
	if (!strcmp(argv[1], "map_calls"))
		map_calls();
	if (!strcmp(argv[1], "bystander"))
		bystander();
	return 0;
}
