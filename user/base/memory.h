/* Allocation that cannot fail, and cleanup at the end of a scope. */
#pragma once

#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define UNUSED __attribute__((unused))
#define CLEANUP(function) __attribute__((cleanup(function)))
#define AUTO_FREE CLEANUP(free_indirect)
#define AUTO_CLOSE CLEANUP(close_indirect)
#define AUTO_FCLOSE CLEANUP(fclose_indirect)

/* Move a pointer or a descriptor out of a variable that has a cleanup. */
#define TAKE(pointer) TAKE_LEAVING(pointer, NULL)
#define TAKE_FD(fd) TAKE_LEAVING(fd, -1)
#define TAKE_LEAVING(variable, empty)                 \
	({                                            \
		typeof(variable) taken_ = (variable); \
		(variable) = (empty);                 \
		taken_;                               \
	})

static inline void free_indirect(void *pointer)
{
	free(*(void **)pointer);
}

static inline void close_indirect(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}

static inline void fclose_indirect(FILE **file)
{
	if (*file)
		fclose(*file);
}

_Noreturn void out_of_memory(void);

void *xmalloc(size_t size);
void *xcalloc(size_t count, size_t size);
/*
 * For a table that is read before it is written. A new page of calloc()'s would then fault twice,
 * and the second fault interrupts the CPUs of the other threads.
 */
void *xcalloc_resident(size_t count, size_t size);
void *xrealloc(void *pointer, size_t size);
void *xmemdup(const void *data, size_t size);
char *xstrdup(const char *text);
char *xstrndup(const char *text, size_t length);
__attribute__((format(printf, 1, 2))) char *xasprintf(const char *format, ...);
__attribute__((format(printf, 1, 0))) char *xvasprintf(const char *format, va_list arguments);

/* The bytes that malloc() has given out and not got back. */
size_t heap_in_use(void);
