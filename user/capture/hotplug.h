/* Which CPUs are online, and the kernel's news of those that come and go. */
#pragma once

#include "base/cpu_list.h"

/* Each is a CPU's number, or -1. */
struct hotplug_news {
	int online;
	int offline;
};

/* These word their failure. The second also warns where only some of -C's CPUs are online. */
int hotplug_read_online(struct cpu_list *online);
int hotplug_check_chosen(const struct cpu_list *chosen);

/* Returns a descriptor to poll, or -1 with a warning. */
int hotplug_open(void);
/* Never waits. Returns 0 or a negative errno, of which -ENOBUFS means that news was lost. */
int hotplug_receive(int fd, struct hotplug_news *news);
