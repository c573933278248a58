#include "container/layout.h"

#include <stdbool.h>
#include <string.h>

#include "base/memory.h"
#include "base/quantity.h"

#define HEX_DIGITS "0123456789abcdef"
#define ID_LENGTH 64
#define POD_UID_LENGTH 36
/* A static pod's uid is a hash of its manifest. */
#define STATIC_POD_UID_LENGTH 32

static bool ends_with(const char *start, const char *end, const char *suffix)
{
	size_t length = strlen(suffix);

	return (size_t)(end - start) >= length && !memcmp(end - length, suffix, length);
}

/* ID, ENGINE-ID, ENGINE-ID.scope, or SLICE:ENGINE:ID where kubelet and runtime differ in driver. */
char *container_layout_id(const char *cgroup_path)
{
	const char *end = strchr(cgroup_path, '\0');

	if (ends_with(cgroup_path, end, ".scope"))
		end -= strlen(".scope");
	if (end - cgroup_path <= ID_LENGTH)
		return NULL;

	const char *id = end - ID_LENGTH;

	if (strspn(id, HEX_DIGITS) != ID_LENGTH || !strchr("/-:", id[-1]))
		return NULL;
	/* A container's monitor runs outside it, and a bare id under Podman is one of its pods. */
	if (ends_with(cgroup_path, id, "conmon-") || ends_with(cgroup_path, id, "/libpod_parent/"))
		return NULL;
	return xstrndup(id, ID_LENGTH);
}

/* podUID, or kubepods[-CLASS]-podUID.slice with underscores for the uid's dashes. */
char *container_layout_pod_uid(const char *cgroup_path)
{
	const char *name = basename(cgroup_path);

	for (const char *at = strstr(name, "pod"); at; at = strstr(at + 1, "pod")) {
		const char *start = at + strlen("pod");
		size_t length = strspn(start, HEX_DIGITS "-_");

		if ((at != name && at[-1] != '-') || !strchr(".", start[length]) ||
		    (length != POD_UID_LENGTH && length != STATIC_POD_UID_LENGTH))
			continue;

		char *uid = xstrndup(start, length);

		for (char *gap = strchr(uid, '_'); gap; gap = strchr(gap, '_'))
			*gap = '-';
		return uid;
	}
	return NULL;
}

uid_t container_layout_user(const char *cgroup_path)
{
	char digits[11];
	uint64_t uid;

	if (sscanf(cgroup_path, "/user.slice/user-%10[0-9]", digits) != 1 ||
	    parse_integer(digits, 0, CONTAINER_NO_USER, &uid))
		return CONTAINER_NO_USER;
	return uid;
}

/* containerd's identifiers, which also have nothing that glob() would interpret. */
static const char *after_task(const char *cgroup_path)
{
	int length = 0;

	sscanf(cgroup_path, "/%*[A-Za-z0-9._-]/%*[A-Za-z0-9._-]%n", &length);
	return length ? cgroup_path + length : NULL;
}

bool container_layout_is_task_shaped(const char *cgroup_path)
{
	const char *rest = after_task(cgroup_path);

	return rest && !*rest;
}

bool container_layout_may_be_task(const char *cgroup_path)
{
	const char *first_end = after_task(cgroup_path) ? strchr(cgroup_path + 1, '/') : NULL;

	/* That leaves out nearly all of a host's cgroups, which are systemd's. */
	return first_end && !ends_with(cgroup_path, first_end, ".slice");
}
