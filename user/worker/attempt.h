/* How a request reaches the process. Only the files behind worker.h include this. */
#pragma once

#include "symbol/elf_names.h"
#include "worker/answer.h"
#include "worker/channel.h"
#include "worker/debuginfod.h"
#include "worker/helper.h"
#include "worker/protocol.h"

#define LARGEST_ANSWER (512UL << 20)

struct request_key {
	uint32_t file_id;
	uint32_t type;
};

struct worker {
	struct worker_options options;
	struct helper helper;
	/* Whether the process has had no request before the one under way. */
	bool fresh;
	/* How often each file has killed the process or run it out of time. */
	struct {
		struct request_key key;
		int value;
	} * deaths;
	/* The files that the process has a debug file for, and the folder of each. */
	struct {
		uint32_t key;
		uint64_t value;
	} * debug_folders;
	/* The files that the process has named, and so has unless its cache was full. */
	struct {
		uint32_t key;
	} * known_files;
	/* Until when to seek no debug files in a folder. */
	struct {
		uint64_t key;
		uint64_t value;
	} * stalled_folders;
	struct debuginfod debuginfod;
	struct message reply;
	struct answer_storage storage;
};

/* One try at one request. */
struct attempt {
	struct worker *worker;
	const struct worker_file *file;
	enum elf_detail detail;
	uint64_t deadline_ns;
	uint64_t patience_ns;
	/* The file, or its envelope. */
	int fd;
	int fetches;
	struct worker_process process;
	uint64_t bytes_read;
	/* The request's own verdict, where the process lived to give one. */
	int result;
};

/* Fails only where the process does. */
typedef int attempt_function(struct attempt *attempt, void *context);

/* Leaves the answer in the worker's @reply. */
int attempt_ask(struct attempt *attempt, const struct message *request);

/*
 * Runs @try_once until it succeeds. Each failure that the file is to blame for takes the detail
 * down a step from @detail.
 */
int attempt_persist(struct worker *worker, const struct worker_file *file, enum message_type type,
		    int detail, attempt_function *try_once, void *context);

/* For a request that is about no file. @process may be NULL. */
int attempt_once(struct worker *worker, const struct message *request, uint64_t patience_ns,
		 const struct worker_process *process);
