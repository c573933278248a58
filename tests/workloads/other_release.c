/* Preloaded, it has uname() report a kernel that lacks the copy_from_user_nofault() fix. */
#include <sys/utsname.h>

int uname(struct utsname *name)
{
	*name = (struct utsname){ .release = "6.1.0-9-amd64", .version = "#1 SMP Debian 6.1.27-1" };
	return 0;
}
