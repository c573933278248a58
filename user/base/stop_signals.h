/* SIGINT, SIGTERM and SIGHUP as a descriptor to poll. */
#pragma once

#include <stdbool.h>

struct stop_signal {
	int number;
	/* Such as Ctrl-C, which the whole foreground job gets. */
	bool from_terminal;
};

/* Blocks them, in this thread and those that it starts. SIGHUP stays ignored under nohup. */
int stop_signals_open(void);

/* Waits for one. */
struct stop_signal stop_signals_read(int fd);

/* Lets them end the program again. */
void stop_signals_restore(void);
