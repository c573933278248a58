/*
 * The files, processes and cgroups that the BPF program has given ids. One thread adds, touches
 * and retires them, and never waits for a file. Any thread may look one up, and the last to need a
 * retired one releases it. The files themselves are with the opener.
 */
#pragma once

#include "container/container.h"
#include "worker/opener.h"

struct sources;

struct source {
	uint32_t id;
	enum source_kind kind;
	/* 0 for a process that the BPF program does not know. */
	uint64_t key;
	/* Of a file, within its process's root; or of a cgroup. */
	char *path;
	struct file_identity identity;
	struct opener *opener;
	struct container container;
	/* Its source_record, without the names. */
	uint64_t announcement[offsetof(struct source_record, names) / sizeof(uint64_t)];
	/* Of a file: the process that announced it, and the address there of offset 0. */
	uint32_t pid;
	uint64_t bias;
	/* That process's source, once the file is known to hold JIT code. It may have been
	 * released. */
	_Atomic uint32_t jit_process;

	_Atomic uint64_t last_used_ns;
	/* When to let it go, so that it is announced and read anew. 0 for never. */
	_Atomic uint64_t retry_ns;
	bool awaits_container;
	/* These belong to the adding thread. */
	struct held_status status;
	bool retired;
};

struct sources *sources_create(struct opener *opener, uint64_t own_root, size_t capacity,
			       struct source_marks *marks);
void sources_destroy(struct sources *sources);

const struct source *sources_add(struct sources *sources, const struct source_record *record,
				 size_t names_size);
/* Notes that a sample has used @id. */
void sources_touch(struct sources *sources, uint32_t id, uint64_t now_ns);

/* When sources_touch() last noted @id. */
uint64_t sources_last_use(struct sources *sources, uint32_t id);

/*
 * Has a file that could not be read, at a cost of @spent_ns, tried again under a new id. The pause
 * is as long as that, and doubles with each failure of the same file.
 */
void sources_retry_later(struct sources *sources, uint32_t id, uint64_t spent_ns);

/*
 * Notes that file @id holds no ELF program, so that only a process's perf map or jitdump can name
 * its code. Returns the source of the process that announced it. Any thread may call this.
 */
uint32_t sources_note_jit_file(struct sources *sources, uint32_t id);
bool sources_have_jit_files(const struct sources *sources);
/* Without a jitdump, the times of a process's samples need not be kept apart. */
void sources_note_jitdump(struct sources *sources, uint32_t id, bool has_jitdump);

/* Whether so many are held that some should be retired without waiting. */
bool sources_are_crowded(const struct sources *sources);

/* Chooses those to let go. Returns an stb_ds array, whose sources stay valid until released. */
struct source **sources_retire(struct sources *sources, uint64_t now_ns);
void sources_release(struct sources *sources, struct source *source);

/* NULL for id 0. For a cgroup it waits for the container's name, a few seconds at worst. */
const struct source *sources_find(struct sources *sources, uint32_t id);

/* How to ask a worker about @source: a file, or a process's JIT map. It borrows the path. */
struct worker_file source_worker_file(const struct source *source);
