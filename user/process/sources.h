/*
 * The files, processes and cgroups that the BPF program has given ids. One thread adds, touches
 * and retires them. Any thread may look one up, and the last to need a retired one releases it.
 */
#pragma once

#include "container/container.h"
#include "process/code_file.h"

struct sources;

struct source {
	uint32_t id;
	enum source_kind kind;
	uint64_t key;
	/* Of a file, within its process's root; or of a cgroup. */
	char *path;
	/* The file, or the folder of a process's JIT map. Negative where it could not be opened. */
	int fd;
	struct file_identity identity;
	uint64_t head_hash;
	/* NULL for our own root, and where the process's could not be reached. */
	struct root *root;
	bool root_is_lost;
	struct jit_owner jit_owner;
	struct container container;

	_Atomic uint64_t last_used_ns;
	/* These belong to the adding thread. */
	uint64_t idle_limit_ns;
	bool retired;
};

struct sources *sources_create(uint64_t own_root, size_t capacity);
void sources_destroy(struct sources *sources);

const struct source *sources_add(struct sources *sources, const struct source_record *record,
				 size_t names_size);
/* Notes that a sample has used @id. */
void sources_touch(struct sources *sources, uint32_t id, uint64_t now_ns);

/* When sources_touch() last noted @id. */
uint64_t sources_last_use(struct sources *sources, uint32_t id);

/* Whether so many are held that some should be retired without waiting. */
bool sources_are_crowded(const struct sources *sources);

/* Chooses those to let go. Returns an stb_ds array, whose sources stay valid until released. */
struct source **sources_retire(struct sources *sources, uint64_t now_ns);
void sources_release(struct sources *sources, struct source *source);

/* NULL for id 0. */
const struct source *sources_find(struct sources *sources, uint32_t id);

/* -1 stands for our own root. */
int source_root_fd(const struct source *source);
/* Whether @source->fd still holds the code that was sampled. */
bool source_is_readable(const struct source *source);
