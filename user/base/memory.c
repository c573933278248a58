#include "base/memory.h"

#include <malloc.h>
#include <string.h>

_Noreturn void out_of_memory(void)
{
	fputs("stacktally: out of memory\n", stderr);
	exit(EXIT_FAILURE);
}

static void *checked(void *pointer)
{
	if (!pointer)
		out_of_memory();
	return pointer;
}

void *xmalloc(size_t size)
{
	return checked(malloc(MAX(size, 1)));
}

void *xcalloc(size_t count, size_t size)
{
	return checked(calloc(MAX(count, 1), size));
}

void *xcalloc_resident(size_t count, size_t size)
{
	void *table = checked(reallocarray(NULL, MAX(count, 1), size));

	/* The compiler may turn memset() back into calloc(). */
	explicit_bzero(table, count * size);
	return table;
}

void *xrealloc(void *pointer, size_t size)
{
	return checked(realloc(pointer, MAX(size, 1)));
}

void *xmemdup(const void *data, size_t size)
{
	void *copy = xmalloc(size);

	return size ? memcpy(copy, data, size) : copy;
}

char *xstrdup(const char *text)
{
	return checked(strdup(text));
}

char *xstrndup(const char *text, size_t length)
{
	return checked(strndup(text, length));
}

char *xvasprintf(const char *format, va_list arguments)
{
	char *text;

	if (vasprintf(&text, format, arguments) < 0)
		out_of_memory();
	return text;
}

char *xasprintf(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	char *text = xvasprintf(format, arguments);
	va_end(arguments);
	return text;
}

size_t heap_in_use(void)
{
	struct mallinfo2 heap = mallinfo2();

	return heap.uordblks + heap.hblkhd;
}
