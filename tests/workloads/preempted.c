/*
 * preempted fork|exec COUNT: a real-time process does that COUNT times, and each time preempts an
 * ordinary one that does the same without a pause. Each forked child calls getppid() once, and the
 * two print how many they had.
 */
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile sig_atomic_t is_over;

static void end(int number)
{
	is_over = number;
}

static bool is_real_time(void)
{
	return sched_getscheduler(0) == SCHED_FIFO;
}

/* Of uneven length, so that it ends anywhere in the other's turn. */
static void pause_if_real_time(long turn)
{
	if (is_real_time())
		usleep(500 + turn * 617 % 1000);
}

static void forks(long count)
{
	long made = 0;

	for (; made != count && !is_over; made++) {
		pause_if_real_time(made);
		if (!fork()) {
			syscall(SYS_getppid);
			_exit(0);
		}
		wait(NULL);
	}
	printf("%ld\n", made);
}

static void exec_again(const char *program, long count)
{
	char left[32];

	pause_if_real_time(count);
	snprintf(left, sizeof(left), "%ld", count - 1);
	if (count)
		execl(program, program, "again", left, NULL);
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;

	long count = strtol(argv[2], NULL, 10);

	if (strcmp(argv[1], "again") != 0) {
		signal(SIGTERM, end);
		if (!fork()) {
			prctl(PR_SET_PDEATHSIG, SIGTERM);
			count = -1;
		} else if (sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 })) {
			abort();
		}
	}
	if (!strcmp(argv[1], "fork"))
		forks(count);
	else
		exec_again(argv[0], count);
	return 0;
}
