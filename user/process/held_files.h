/* The files and roots that the opener process holds, by source id. Any thread may call these. */
#pragma once

#include <pthread.h>
#include <sys/stat.h>

#include "process/code_file.h"
#include "worker/opener.h"

struct held_files;

struct held {
	enum source_kind kind;
	/* The file, or the folder of a process's JIT map. */
	int fd;
	/* The JIT map that held_check() last found, or -1. */
	int map_fd;
	/* The process's jitdump, or -1. */
	int dump_fd;
	/* From process_folder_open(), for a process or a file that may hold a runtime; or -1. */
	int process_fd;
	struct file_identity identity;

	/* The rest is private. */
	struct stat map_status;
	struct jit_owner jit_owner;
	uint64_t dump_searches;
	uint64_t head_hash;
	uint64_t filesystem;
	/* NULL for our own root, and where the process's could not be reached. */
	struct root *root;
	int error;
	bool is_opened;
	bool is_on_own_root;
	_Atomic bool is_useless;
	bool is_released;
	/* The threads that are at work on it, and since when there have been any. */
	size_t users;
	uint64_t used_since_ns;
};

struct held_files *held_files_create(void);

/* Neither blocks. held_put() follows each; after a get that @releases, the last closes the file. */
struct held *held_files_add(struct held_files *files, const struct source_record *record);
struct held *held_files_get(struct held_files *files, uint32_t id, bool releases);
void held_put(struct held_files *files, struct held *held);

/* @record has the path in place of its names. */
void held_open(struct held_files *files, struct held *held, const struct source_record *record);
/* Returns why it could not be opened, or 0. What follows is only for one that could. */
int held_await_opening(struct held_files *files, struct held *held);

/* As opener_check(). */
int held_check(struct held *held);
/* -1 stands for our own root. */
int held_root_fd(const struct held *held);

/* Returns an stb_ds array. */
struct held_status *held_files_survey(struct held_files *files);
