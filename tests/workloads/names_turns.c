/* Loads the libraries argv[1] and argv[2] in turn. Prints the address of each turn's function. */
#include <dlfcn.h>
#include <stdio.h>

#define TURNS 10
#define TURN_MILLISECONDS 200

static int take_turn(const char *path)
{
	void *library = dlopen(path, RTLD_NOW);
	void (*burn)(long) = library ? (void (*)(long))dlsym(library, "burn") : NULL;

	if (!burn)
		return 1;
	printf("%p\n", (void *)burn);
	burn(TURN_MILLISECONDS);
	return dlclose(library);
}

/* The callers tell whose turn a sample belongs to. */
__attribute__((noinline)) int first_turn(const char *path)
{
	return take_turn(path) ? 1 : 0;
}

__attribute__((noinline)) int second_turn(const char *path)
{
	return take_turn(path) ? 2 : 0;
}

int main(int argc, char **argv)
{
	for (int turn = 0; turn < TURNS; turn += 2) {
		if (argc != 3 || first_turn(argv[1]) || second_turn(argv[2]))
			return 1;
	}
	return 0;
}
