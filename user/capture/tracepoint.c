#include "capture/tracepoint.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <string.h>
#include <sys/mount.h>

#include "base/log.h"
#include "base/memory.h"
#include "capture/host.h"
#include "capture/perf_event.h"

/* Where tracefs is not mounted, a mount that is attached nowhere leaves the host as it was. */
static int open_events(void)
{
	int events = open("/sys/kernel/tracing/events", O_DIRECTORY | O_CLOEXEC);

	if (events >= 0)
		return events;

	AUTO_CLOSE int context = fsopen("tracefs", FSOPEN_CLOEXEC);

	if (context < 0 || fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0))
		return -1;

	AUTO_CLOSE int mount = fsmount(context, FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY);

	return mount < 0 ? -1 : openat(mount, "events", O_DIRECTORY | O_CLOEXEC);
}

static int is_subfolder(const struct dirent *entry)
{
	return entry->d_type == DT_DIR && entry->d_name[0] != '.';
}

static int refuse_unknown(int events, const char *name, const char *group)
{
	AUTO_FREE char *names = host_list_folder(events, group, is_subfolder);
	AUTO_FREE char *groups = host_list_folder(events, ".", is_subfolder);

	if (names)
		return log_failure(ENOENT, "this kernel has no tracepoint %s\n  In %s it has: %s.",
				   name, group, names);
	return log_failure(ENOENT, "this kernel has no tracepoint %s\n  Its groups are: %s.", name,
			   groups ? groups : "none");
}

static char *read_id(int events, const char *name)
{
	int group_length = strcspn(name, ":");
	AUTO_FREE char *path = xasprintf("/proc/self/fd/%d/%.*s/%s/id", events, group_length, name,
					 name + group_length + 1);

	return host_read_line(path);
}

bool tracepoints_exist(const char *const *names, size_t count)
{
	AUTO_CLOSE int events = open_events();

	for (size_t i = 0; i < count; i++) {
		AUTO_FREE char *id = read_id(events, names[i]);

		if (!id)
			return false;
	}
	return true;
}

int tracepoint_attach(const char *name, int program_fd, uint64_t cookie,
		      struct attachment *attachment)
{
	AUTO_CLOSE int events = open_events();

	if (events < 0)
		return log_failure(errno,
				   "cannot read the list of tracepoints: %m\n"
				   "  Run it with sudo, or mount tracefs on /sys/kernel/tracing.");

	AUTO_FREE char *group = xstrndup(name, strcspn(name, ":"));
	AUTO_FREE char *id = read_id(events, name);

	if (!id)
		return refuse_unknown(events, name, group);

	struct perf_event_attr attributes = {
		.type = PERF_TYPE_TRACEPOINT,
		.config = strtoull(id, NULL, 10),
		.disabled = true,
	};
	int fd = perf_event_open(attributes, 0, -1, 0);
	int error = attachment_init(attachment, fd, program_fd, cookie);

	return error ? host_explain_refusal("attach to the tracepoint", -error) : 0;
}
