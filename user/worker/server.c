#include "worker/server.h"

#include <errno.h>
#include <malloc.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/containers.h"
#include "profile/profile.h"
#include "runtime/code_text.h"
#include "symbol/file_names.h"
#include "symbol/jit_dump.h"
#include "symbol/jit_map.h"
#include "symbol/kernel.h"
#include "symbol/probe_sites.h"
#include "unwind/packed_table.h"
#include "worker/answer.h"
#include "worker/channel.h"
#include "worker/json_strings.h"
#include "worker/protocol.h"
#include "worker/sandbox.h"

/* Each holds up to a few mappings, of which a process has 65,530. */
#define MOST_CACHED_FILES 2048
/* The next drain asks about the same functions, and would fault their pages in again. */
#define REQUESTS_PER_RELEASE 16
#define OWN_MAPPING_THRESHOLD (256 << 10)
/* Room for the answers of one drain. */
#define SPARE_HEAP_BYTES (1 << 20)

/* One of the two pointers is set. */
struct cached_file {
	uint32_t id;
	struct file_names *elf;
	struct jit_map *jit;
};

struct server {
	struct debug_search search;
	/* Least recently used first. */
	struct cached_file *files;
	/* Never evicted: nearly every batch needs it, and it is slow to read. */
	struct kernel_names kernel;
	uint64_t known_requests;
};

/* A names_request, taken apart. */
struct job {
	const struct names_request *request;
	const uint64_t *addresses;
	const struct address_range *extents;
	struct elf_source source;
};

static void send_or_exit(const struct message *message)
{
	if (channel_send(HELPER_SOCKET_FD, message, CHANNEL_NO_DEADLINE))
		_exit(EXIT_FAILURE);
}

static void send_answer(int result, void *data, size_t size)
{
	send_or_exit(&(struct message){ MESSAGE_ANSWER, result, data, size, -1 });
}

static void open_envelope(struct message *message)
{
	AUTO_MESSAGE struct message content = EMPTY_MESSAGE;
	struct stat status;

	if (message->fd < 0 || fstat(message->fd, &status) || !S_ISSOCK(status.st_mode))
		return;
	channel_receive(message->fd, &content, 0, CHANNEL_NO_DEADLINE);
	close(message->fd);
	message->fd = TAKE_FD(content.fd);
}

static int open_through_recorder(enum debug_place place, const char *path)
{
	AUTO_MESSAGE struct message answer = EMPTY_MESSAGE;

	if (strlen(path) >= PATH_MAX)
		return -1;
	send_or_exit(&(struct message){ MESSAGE_OPEN, place, (char *)path, strlen(path), -1 });
	if (channel_receive(HELPER_SOCKET_FD, &answer, 0, CHANNEL_NO_DEADLINE))
		_exit(EXIT_FAILURE);
	open_envelope(&answer);
	return TAKE_FD(answer.fd);
}

static bool read_through_recorder(uint64_t address, void *bytes, size_t size)
{
	AUTO_MESSAGE struct message answer = EMPTY_MESSAGE;

	for (size_t done = 0; done < size; done += answer.size) {
		struct memory_read read = { address + done, MIN(size - done, LARGEST_MEMORY_READ) };

		send_or_exit(&(struct message){ MESSAGE_READ, 0, &read, sizeof(read), -1 });
		if (channel_receive(HELPER_SOCKET_FD, &answer, read.size, CHANNEL_NO_DEADLINE))
			_exit(EXIT_FAILURE);
		if (answer.size < read.size)
			return false;
		memcpy((char *)bytes + done, answer.data, answer.size);
	}
	return true;
}

/* Takes the file out of the cache. Both pointers are NULL where it was not there. */
static struct cached_file take_file(struct server *server, uint32_t id)
{
	for (ptrdiff_t i = arrlen(server->files) - 1; i >= 0; i--) {
		struct cached_file file = server->files[i];

		if (file.id == id) {
			arrdel(server->files, i);
			return file;
		}
	}
	return (struct cached_file){ id };
}

static void forget_file(struct server *server, uint32_t id)
{
	struct cached_file file = take_file(server, id);

	file_names_destroy(file.elf);
	jit_map_destroy(file.jit);
}

static void shrink_cache(struct server *server, size_t limit)
{
	while (arrlen(server->files) &&
	       (arrlen(server->files) > MOST_CACHED_FILES || heap_in_use() > limit))
		forget_file(server, server->files[0].id);
}

static int name_kernel(struct server *server, const struct job *job, char **packed)
{
	size_t count = job->request->address_count;
	struct answer_packer packer = {};
	int error = kernel_names_update(&server->kernel, job->source.fd,
					job->request->kernel_versions, job->addresses, count);

	if (error)
		return error;
	for (size_t i = 0; i < count; i++) {
		const char *name = kernel_names_find(&server->kernel, job->addresses[i],
						     job->extents, job->request->extent_count);
		struct source_frame frame = { name ?: FRAME_NAME_KERNEL };

		if (name)
			frame.file = kernel_names_module(&server->kernel, job->addresses[i]);
		answer_packer_add(&packer, &frame, 1);
	}
	*packed = answer_packer_finish(&packer, "", "");
	return 0;
}

static int name_jit(struct cached_file *file, const struct job *job, char **packed)
{
	size_t count = job->request->address_count;
	AUTO_CLOSE int dump_fd = open_through_recorder(DEBUG_PLACE_JITDUMP, "");
	AUTO_FREE struct source_frame *frames = xcalloc(count + 1, sizeof(*frames));
	struct jit_dump *dump = jit_dump_create(dump_fd, monotonic_ns(), read_through_recorder);
	struct answer_packer packer = {};

	if (dump && job->request->extent_count == count)
		jit_dump_name(dump, job->addresses, job->extents, count, frames);
	if (!file->jit)
		file->jit = jit_map_create();
	if (job->source.fd >= 0)
		jit_map_update(file->jit, job->source.fd);
	for (size_t i = 0; i < count; i++) {
		if (!frames[i].name)
			frames[i].name =
				jit_map_find(file->jit, job->addresses[i]) ?: FRAME_NAME_UNKNOWN;
		answer_packer_add(&packer, &frames[i], 1);
	}
	*packed = answer_packer_finish(&packer, "", "");
	jit_dump_destroy(dump);
	return 0;
}

static int name_elf(struct server *server, struct cached_file *file, const struct job *job,
		    char **packed)
{
	AUTO_ARRFREE struct source_frame *frames = NULL;
	struct answer_packer packer = {};

	if (!file->elf) {
		int error = file_names_create(&job->source, &server->search, job->request->detail,
					      &file->elf);

		if (error)
			return error;
	}
	for (size_t i = 0; i < job->request->address_count; i++) {
		uint64_t offset = job->addresses[i];
		uint64_t flags = job->request->kind == WORKER_FILE_ELF ? offset : 0;

		if (flags & WORKER_OFFSET_OF_DATA)
			file_names_find_data(file->elf, offset - WORKER_OFFSET_OF_DATA, &frames);
		else if (flags & WORKER_OFFSET_AS_LINKED)
			file_names_find_as_linked(file->elf, offset - WORKER_OFFSET_AS_LINKED,
						  &frames);
		else
			file_names_find(file->elf, &job->source, offset, &frames);
		answer_packer_add(&packer, frames, arrlen(frames));
	}

	const struct elf_names *own = file_names_own(file->elf);

	*packed = answer_packer_finish(&packer, own ? elf_names_build_id(own) : "",
				       own ? elf_names_code_layout(own) : "");
	return 0;
}

static struct job read_job(const struct message *message)
{
	struct job job = { .request = message->data, .source.fd = message->fd };

	job.addresses = (const uint64_t *)(job.request + 1);
	job.extents = (const struct address_range *)(job.addresses + job.request->address_count);
	job.source.path = (const char *)(job.extents + job.request->extent_count);
	if (job.request->kind == WORKER_FILE_RECORDED) {
		job.source.build_id = strchr(job.source.path, '\0') + 1;
		job.source.code_layout = strchr(job.source.build_id, '\0') + 1;
	}
	return job;
}

static void serve_names(struct server *server, struct message *message)
{
	struct job job = read_job(message);
	size_t cache_bytes = job.request->cache_bytes;
	AUTO_ARRFREE char *packed = NULL;
	int result;

	if (job.request->kind == WORKER_FILE_KERNEL) {
		result = name_kernel(server, &job, &packed);
	} else {
		struct cached_file file = take_file(server, job.request->id);

		result = job.request->kind == WORKER_FILE_JIT_MAP ?
				 name_jit(&file, &job, &packed) :
				 name_elf(server, &file, &job, &packed);
		if (file.elf)
			file_names_release_pages(file.elf);
		if (!result)
			arrput(server->files, file);
	}
	message_deinit(message);
	send_answer(result, packed, arrlen(packed));
	arrfree(packed);
	shrink_cache(server, cache_bytes);
}

/* Leaves @packed empty where that would take the file itself. */
static void name_known(struct server *server, const struct known_file *known, char **packed)
{
	const struct names_request request = { known->address_count, .kind = WORKER_FILE_ELF };
	const struct job job = { &request, (const uint64_t *)(known + 1), .source.fd = -1 };
	struct cached_file file = take_file(server, known->id);

	if (!file.elf)
		return;
	if (file_names_are_whole(file.elf))
		name_elf(server, &file, &job, packed);
	arrput(server->files, file);
}

static void serve_known_names(struct server *server, struct message *message)
{
	struct cursor rest = { message->data, message->size };
	size_t cache_bytes = cursor_read(&rest, sizeof(uint64_t));
	AUTO_ARRFREE char *answers = NULL;

	while (rest.left) {
		const struct known_file *known =
			(const void *)cursor_take(&rest, sizeof(*known)).next;
		AUTO_ARRFREE char *packed = NULL;

		cursor_take(&rest, known->address_count * sizeof(uint64_t));
		name_known(server, known, &packed);
		message_append(&answers, &(uint64_t){ arrlenu(packed) }, sizeof(uint64_t));
		message_append(&answers, packed, arrlenu(packed));
		message_append(&answers, &(uint64_t){ 0 }, -arrlenu(packed) % sizeof(uint64_t));
	}
	send_answer(0, answers, arrlenu(answers));
	/* They would count as part of the cache. */
	message_deinit(message);
	arrfree(answers);
	shrink_cache(server, cache_bytes);
	if (++server->known_requests % REQUESTS_PER_RELEASE)
		return;
	array_for_each(file, server->files) {
		if (file->elf)
			file_names_release_pages(file->elf);
	}
}

static void serve_unwind_table(struct message *message)
{
	struct unwind_table table;
	int error = unwind_table_build_file(message->fd, &table);

	message_deinit(message);
	if (error) {
		send_answer(error, NULL, 0);
		return;
	}

	struct packed_table packed = packed_table_of(&table);
	struct table_size size = { packed.cell_count, table.row_count };

	unwind_table_deinit(&table);
	send_answer(0, &size, sizeof(size));
	if (channel_send_bytes(HELPER_SOCKET_FD, packed.cells, size.cells * sizeof(*packed.cells),
			       CHANNEL_NO_DEADLINE))
		_exit(EXIT_FAILURE);
	free(packed.cells);
}

static void serve_runtime(struct message *message)
{
	AUTO_ELF_FILE struct elf_file *file = elf_file_open(message->fd);
	const struct runtime_process process = { read_through_recorder,
						 *(uint64_t *)message->data };
	struct runtime_finding finding;

	message_deinit(message);
	if (!file || !runtime_inspect(file->elf, &finding)) {
		send_answer(-ENOENT, NULL, 0);
		return;
	}
	if (finding.needs_process && process.file_address)
		runtime_inspect_process(file->elf, &process, &finding);
	send_answer(0, &finding, sizeof(finding));
}

static void add_code_frames(struct answer_packer *packer, const struct announced_code *code,
			    uint32_t position)
{
	CLEANUP(code_chain_free) struct code_function *chain = code_describe(code, position);
	AUTO_ARRFREE struct source_frame *frames = NULL;

	array_for_each(function, chain)
		arrput(frames, ((struct source_frame){ function->name, function->file,
						       function->line, function->start_line,
						       .signature = function->signature ?: "" }));
	answer_packer_add(packer, frames, arrlen(frames));
}

static void serve_code(struct message *message)
{
	struct cursor rest = { message->data, message->size };
	struct answer_packer packer = {};

	for (struct announced_code code; code_unpack(&rest, &code);) {
		for (uint32_t count = cursor_read(&rest, sizeof(count)); count; count--)
			add_code_frames(&packer, &code, cursor_read(&rest, sizeof(uint32_t)));
	}
	message_deinit(message);

	AUTO_ARRFREE char *packed = answer_packer_finish(&packer, "", "");

	send_answer(0, packed, arrlen(packed));
}

static void serve_probe(struct server *server, struct message *message)
{
	const char *data = message->data;
	const struct elf_source source = { message->fd, data + 2 };
	struct probe_finding finding;

	probe_sites_find(&source, &server->search, data[1], data[0], strchr(source.path, '\0') + 1,
			 &finding);
	message_deinit(message);
	send_answer(0, &finding, sizeof(finding));
}

static void serve_json(const struct message *message)
{
	AUTO_ARRFREE char *strings = json_strings_find(message);

	send_answer(0, strings, arrlen(strings));
}

/* A byte at a time, so that being killed in one task spoils no other's memory reads. */
static void serve_iterator(struct message *message)
{
	int result = 0;
	char byte;

	for (int i = 0; i < message->value && !result; i++) {
		ssize_t size = read(message->fd, &byte, 1);

		if (size <= 0 && (!size || errno != EAGAIN))
			result = size ? -errno : -ENODATA;
	}
	message_deinit(message);
	send_answer(result, NULL, 0);
}

int worker_serve(const char *const *debug_dirs, size_t debug_dir_count)
{
	struct server server = { { open_through_recorder, debug_dirs, debug_dir_count } };
	AUTO_MESSAGE struct message request = EMPTY_MESSAGE;

	/* Left to itself the threshold climbs, and large arrays then leave holes as they grow. */
	mallopt(M_MMAP_THRESHOLD, OWN_MAPPING_THRESHOLD);
	mallopt(M_TRIM_THRESHOLD, SPARE_HEAP_BYTES);
	if (sandbox_drop_privileges() || sandbox_restrict_system_calls())
		return EXIT_FAILURE;
	while (!channel_receive(HELPER_SOCKET_FD, &request, SIZE_MAX - 1, CHANNEL_NO_DEADLINE)) {
		open_envelope(&request);
		if (request.type == MESSAGE_NAMES) {
			serve_names(&server, &request);
		} else if (request.type == MESSAGE_KNOWN_NAMES) {
			serve_known_names(&server, &request);
		} else if (request.type == MESSAGE_UNWIND_TABLE) {
			serve_unwind_table(&request);
		} else if (request.type == MESSAGE_RUNTIME) {
			serve_runtime(&request);
		} else if (request.type == MESSAGE_CODE) {
			serve_code(&request);
		} else if (request.type == MESSAGE_PROBE) {
			serve_probe(&server, &request);
		} else if (request.type == MESSAGE_JSON) {
			serve_json(&request);
		} else if (request.type == MESSAGE_ITERATE) {
			serve_iterator(&request);
		} else {
			forget_file(&server, request.value);
			send_answer(0, NULL, 0);
		}
		/* These two read no file, and the next would only fault the same pages in again. */
		if (request.type != MESSAGE_KNOWN_NAMES && request.type != MESSAGE_CODE)
			malloc_trim(0);
	}
	return EXIT_SUCCESS;
}
