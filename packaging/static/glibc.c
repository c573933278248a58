/* A static glibc still loads modules and a locale from the host. Here it is kept from both. */
#include <fcntl.h>
#include <fnmatch.h>
#include <nss.h>
#include <sys/mman.h>
#include <unistd.h>

void *refuse_dlopen(void) __asm__("__wrap_dlopen");
int open_for_glibc(const char *path, int flags, mode_t mode) __asm__("__wrap___open_nocancel");
int real_open(const char *path, int flags, ...) __asm__("__real___open_nocancel");

/* From the machine that builds, whose glibc is the one linked in. */
extern const char locale_begin[], locale_end[];
__asm__(".pushsection .rodata\n"
	"locale_begin: .incbin \"/usr/lib/locale/C.utf8/LC_CTYPE\"\n"
	"locale_end: .popsection");

/* The host's NSS modules fit only the host's glibc. The reader of files is built in. */
__attribute__((constructor)) static void use_only_local_users(void)
{
	__nss_configure_lookup("passwd", "files");
	__nss_configure_lookup("group", "files");
	__nss_configure_lookup("initgroups", "files");
}

/* libdw tries to load libdebuginfod. */
void *refuse_dlopen(void)
{
	return NULL;
}

/* Without C.UTF-8, each byte of a name that is not ASCII would be replaced. */
int open_for_glibc(const char *path, int flags, mode_t mode)
{
	if (fnmatch("*/C.UTF-8/LC_CTYPE", path, 0))
		return real_open(path, flags, mode);

	int fd = memfd_create("C.UTF-8", MFD_CLOEXEC);

	if (fd >= 0 && write(fd, locale_begin, locale_end - locale_begin) < 0) {
		close(fd);
		return -1;
	}
	return fd;
}
