/* Prints the value of a pthread key, read from where the given offset says that it is. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

int main(int count, char **arguments)
{
	char *thread;
	pthread_key_t key;

	if (count != 2 || pthread_key_create(&key, NULL) || pthread_setspecific(key, "found"))
		return 1;
	__asm__("mov %%fs:0, %0" : "=r"(thread));
	if (thread != (char *)pthread_self())
		return 1;

	void **place = (void **)(thread + strtol(arguments[1], NULL, 0));

#ifdef __GLIBC__
	puts(place[2 * key + 1]);
#else
	puts(((void **)*place)[key]);
#endif
	return 0;
}
