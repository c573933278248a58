/* Uprobes and kprobes. They are perf events and leave nothing in tracefs, so they end with us. */
#pragma once

#include <sys/types.h>

#include "capture/attachment.h"
#include "capture/event.h"

/*
 * Adds to the stb_ds array @attachments. The program runs from now on. A uprobe traps only in the
 * address space of @task, unless that is 0. @number is the event's. Words its failure.
 */
int probe_attach(const struct event *event, size_t number, pid_t task, int program_fd,
		 struct attachment **attachments);
