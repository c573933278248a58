/*
 * Preloaded, it has uname() report another kernel: by default one that lacks the
 * copy_from_user_nofault() fix.
 */
#include <stdio.h>
#include <stdlib.h>
#include <sys/utsname.h>

int uname(struct utsname *name)
{
	const char *release = getenv("OTHER_RELEASE");

	*name = (struct utsname){ .release = "6.1.0-9-amd64", .version = "#1 SMP Debian 6.1.27-1" };
	if (release) {
		snprintf(name->release, sizeof(name->release), "%s", release);
		name->version[0] = '\0';
	}
	return 0;
}
