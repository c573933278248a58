#include "capture/hotplug.h"

#include <errno.h>
#include <linux/netlink.h>
#include <string.h>
#include <sys/socket.h>

#include "base/log.h"
#include "base/memory.h"
#include "base/quantity.h"
#include "capture/host.h"

#define ONLINE_PATH "/sys/devices/system/cpu/online"
#define KERNEL_UEVENT_GROUP 1

int hotplug_read_online(struct cpu_list *online)
{
	AUTO_FREE char *text = host_read_line(ONLINE_PATH);

	if (!text || cpu_list_parse(text, online))
		return log_failure(ENOENT, "cannot read " ONLINE_PATH);
	return 0;
}

int hotplug_check_chosen(const struct cpu_list *chosen)
{
	struct cpu_list online;
	int error = hotplug_read_online(&online);
	unsigned int offline = 0;

	if (error)
		return error;
	for (int cpu = 0; cpu < CPU_LIMIT; cpu++)
		offline += chosen->has[cpu] && !online.has[cpu];

	AUTO_FREE char *text = cpu_list_format(&online);

	if (offline == cpu_list_count(chosen))
		return log_failure(ENODEV, "none of the CPUs in -C is online\n  These are: %s.",
				   text);
	if (offline)
		log_warning("some of the CPUs in -C are not online\n  These are: %s.", text);
	return 0;
}

int hotplug_open(void)
{
	struct sockaddr_nl address = { .nl_family = AF_NETLINK, .nl_groups = KERNEL_UEVENT_GROUP };
	AUTO_CLOSE int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK,
				   NETLINK_KOBJECT_UEVENT);

	if (fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof(address))) {
		log_warning("a CPU that comes online later will not be sampled: no uevents: %s",
			    strerror(errno));
		return -1;
	}
	return TAKE_FD(fd);
}

/* The CPU that @message says had @action done to it, or -1. */
static int changed_cpu(const char *message, const char *action)
{
	AUTO_FREE char *start = xasprintf("%s@/devices/system/cpu/cpu", action);
	uint64_t cpu;

	if (strncmp(message, start, strlen(start)) != 0 ||
	    parse_integer(message + strlen(start), 0, CPU_LIMIT - 1, &cpu))
		return -1;
	return cpu;
}

int hotplug_receive(int fd, struct hotplug_news *news)
{
	char message[128] = {};

	if (recv(fd, message, sizeof(message) - 1, 0) < 0)
		return -errno;
	news->online = changed_cpu(message, "online");
	news->offline = changed_cpu(message, "offline");
	return 0;
}
