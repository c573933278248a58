/* Tracepoints by name. */
#pragma once

/* Attaches a program to "group:name" until the returned descriptor is closed. Words its failure. */
int tracepoint_attach(const char *name, int program_fd);
