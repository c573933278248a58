/* Reads a running process's memory, for the opener. Each call can block for good. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

/* The folder in /proc of the process that has thread @tid, or -1. It outlasts that thread. */
int process_folder_open(pid_t tid);

/* Returns how many bytes it read, or a negative errno. */
ssize_t process_read(int folder_fd, uint64_t address, void *bytes, size_t size);

/* Where the file's first byte would be, going by the mapping of its code; or 0. */
uint64_t process_file_address(int folder_fd, uint64_t inode);

/* The first line of its "maps" that has @part in it, for the caller to free; or NULL. */
char *process_find_mapping(int folder_fd, const char *part);
