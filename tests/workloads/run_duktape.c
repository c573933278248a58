/* Runs its argument as JavaScript. */
#include <duktape.h>

int main(int argc, char **argv)
{
	duk_context *context = duk_create_heap_default();
	int failed = argc != 2 || duk_peval_string(context, argv[1]);

	duk_destroy_heap(context);
	return failed;
}
