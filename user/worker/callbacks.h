/* Serves what the process asks for during a request: debug files, and a process's memory. */
#pragma once

#include "worker/attempt.h"

/* Both fail only where the process does. */
int callback_open(struct attempt *attempt, enum debug_place place, const char *path);
int callback_read(struct attempt *attempt, const struct memory_read *read);

/* No debug files are sought in @folder for a while. @path is of the file that they were for. */
void callback_note_stalled_folder(struct worker *worker, uint64_t folder, const char *path);
