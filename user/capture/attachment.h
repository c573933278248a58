/* A perf event with the BPF program on it. Both end with the process that holds them. */
#pragma once

#include <stdint.h>

struct attachment {
	int event;
	int link;
};

#define NO_ATTACHMENT ((struct attachment){ -1, -1 })

/*
 * Takes over @event_fd, also on failure, and returns it if it is a negative errno. The program
 * reads @cookie with bpf_get_attach_cookie().
 */
int attachment_init(struct attachment *attachment, int event_fd, int program_fd, uint64_t cookie);
/* Leaves NO_ATTACHMENT. */
void attachment_deinit(struct attachment *attachment);
