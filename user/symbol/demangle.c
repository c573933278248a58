#include "symbol/demangle.h"

/* It declares functions of base/memory.h differently, so this file does without those. */
#include <libiberty/demangle.h>
#include <stdlib.h>
#include <string.h>

/* libiberty refuses long names unless told otherwise. Its stack grows with the length. */
#define LONGEST_NAME 32768

char *demangle(const char *name)
{
	if (strncmp(name, "_Z", 2) != 0 && strncmp(name, "_R", 2) != 0)
		return NULL;

	const char *suffix = strchrnul(name, PLT_SUFFIX[0]);

	if (suffix - name > LONGEST_NAME)
		return NULL;

	const char *mangled = strndupa(name, suffix - name);
	/* Rust first: its older mangling is also valid C++. */
	char *plain = rust_demangle(mangled, DMGL_NO_OPTS) ?:
			      cplus_demangle_v3(mangled, DMGL_NO_RECURSE_LIMIT);
	char *whole;

	if (!plain || !*plain || asprintf(&whole, "%s%s", plain, suffix) < 0)
		whole = NULL;
	free(plain);
	return whole;
}

char *demangle_signature(const char *name)
{
	/* From the dot on stands what marks a compiler's copy of the function, such as ".cold". */
	size_t length = strcspn(name, ".");

	if (strncmp(name, "_Z", 2) != 0 || strlen(name) > LONGEST_NAME ||
	    strchr(name, PLT_SUFFIX[0]))
		return NULL;

	char *rust = rust_demangle(name, DMGL_NO_OPTS);

	if (rust) {
		free(rust);
		return NULL;
	}
	return cplus_demangle_v3(strndupa(name, length),
				 DMGL_PARAMS | DMGL_RET_DROP | DMGL_NO_RECURSE_LIMIT);
}
