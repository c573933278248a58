/* timed FILE CMD...: runs CMD, and writes its wall and CPU seconds to FILE. */
#include <stdio.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

static double seconds(struct timeval time)
{
	return time.tv_sec + time.tv_usec / 1e6;
}

int main(int argc, char **argv)
{
	struct timeval start, end;
	struct rusage usage;
	int status = 1;

	if (argc < 3)
		return 2;
	gettimeofday(&start, NULL);
	if (!fork())
		return execvp(argv[2], argv + 2);
	wait3(&status, 0, &usage);
	gettimeofday(&end, NULL);

	FILE *out = fopen(argv[1], "w");

	fprintf(out, "%f %f\n", seconds(end) - seconds(start),
		seconds(usage.ru_utime) + seconds(usage.ru_stime));
	return fclose(out) || status;
}
