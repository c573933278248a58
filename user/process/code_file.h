/* Opens the files that hold or describe a process's code, and never another in their place. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "bpf/shared.h"

/* What tells a process's own perf-PID.map from one that an earlier process left. */
struct jit_owner {
	pid_t innermost_pid;
	uid_t uid;
	uint64_t start_boottime;
};

/* Each returns a descriptor or a negative number. A @root_fd of -1 is our own root. */
int mapped_file_open(const struct source_record *record, int root_fd, const char *path);
int vdso_open(void);
/* A container's own /tmp goes when it exits, which is when a JVM writes its map there. */
int jit_map_folder_open(int root_fd);
int jit_map_open(const struct jit_owner *owner, int folder_fd);
/* Looks among the mappings of @process_fd, unless that is -1, and then in the same folder. */
int jit_dump_open(const struct jit_owner *owner, int process_fd, int root_fd, int folder_fd);

/* Of its headers and build id, which tell a rewrite that kept size and mtime. */
uint64_t mapped_file_head_hash(int fd);
/* False once the file has been written to since it had @identity and @head_hash. */
bool mapped_file_is_unchanged(int fd, const struct file_identity *identity, uint64_t head_hash);
bool mapped_file_is_deleted(int fd);
