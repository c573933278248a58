/* The recorder's guards against a worker that has gone wrong, and the worker's sandbox. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/containers.h"
#include "base/root_path.h"
#include "worker/answer.h"
#include "worker/broker.h"
#include "worker/sandbox.h"

#define STRANGER 4321

struct folder {
	char path[32];
	int fd;
};

static int make_folder(void **state)
{
	struct folder *folder = *state = xmalloc(sizeof(*folder));

	*folder = (struct folder){ "/tmp/worker-test-XXXXXX" };
	folder->fd = mkdtemp(folder->path) ? open(folder->path, O_PATH) : -1;
	return folder->fd < 0;
}

static int remove_entry(const char *path, UNUSED const struct stat *status, UNUSED int type,
			UNUSED struct FTW *place)
{
	return remove(path);
}

static int remove_folder(void **state)
{
	AUTO_FREE struct folder *folder = *state;

	close(folder->fd);
	return nftw(folder->path, remove_entry, 1, FTW_DEPTH | FTW_PHYS);
}

/* An ELF header of @type, or for ET_NONE some text. */
static void put_file(const struct folder *folder, const char *name, mode_t mode, int type)
{
	AUTO_CLOSE int fd = openat(folder->fd, name, O_WRONLY | O_CREAT, mode);
	Elf64_Ehdr header = { .e_type = type };

	memcpy(header.e_ident, type == ET_NONE ? "text" : ELFMAG, SELFMAG);
	assert_int_equal(write(fd, &header, sizeof(header)), sizeof(header));
	assert_int_equal(fchmod(fd, mode), 0);
}

/* 0 for a descriptor. */
static int outcome(int fd)
{
	return fd < 0 ? fd : close(fd);
}

static void paths_stay_in_their_root_and_lead_only_to_files(void **state)
{
	const struct folder *folder = *state;
	AUTO_FREE char *outside = xasprintf("%s/file", folder->path);

	put_file(folder, "file", 0644, ET_NONE);
	assert_int_equal(symlinkat("/file", folder->fd, "inward"), 0);
	assert_int_equal(symlinkat(outside, folder->fd, "outward"), 0);
	assert_int_equal(mkfifoat(folder->fd, "fifo", 0644), 0);
	assert_int_equal(outcome(root_path_open(folder->fd, "/../../inward")), 0);
	assert_int_equal(outcome(root_path_open(folder->fd, "outward")), -ENOENT);
	assert_int_equal(outcome(root_path_open(folder->fd, "fifo")), -EINVAL);
	assert_int_equal(outcome(root_path_open(folder->fd, "/")), -EINVAL);
	assert_int_equal(outcome(root_path_open(-1, outside)), 0);
	assert_int_equal(outcome(root_path_open(-1, "/dev/null")), -EINVAL);
	assert_int_equal(outcome(root_path_open(-1, "/proc/self/status")), -EINVAL);
}

static void only_debug_files_are_brokered(void **state)
{
	const struct folder *folder = *state;
	const char *dirs[] = { folder->path };
	const struct worker_options plain = {},
				    with_dir = { .debug_dirs = dirs, .debug_dir_count = 1 };
	AUTO_FREE char *in_dir = xasprintf("%s/private", folder->path);
	AUTO_FREE char *through_dir = xasprintf("%s/../..%s", folder->path, in_dir);

	put_file(folder, "program", 0644, ET_DYN);
	put_file(folder, "private", 0600, ET_DYN);
	put_file(folder, "key", 0644, ET_NONE);
	put_file(folder, "core", 0644, ET_CORE);

	/* The program's owner must differ from ours, and only root can give a file away. */
	AUTO_CLOSE int program =
		geteuid() ? open("/bin/sh", O_RDONLY) : openat(folder->fd, "program", O_RDONLY);
	struct worker_file file = { .fd = program, .root_fd = folder->fd };

	assert_true(geteuid() || !fchown(program, STRANGER, STRANGER));
	assert_int_equal(outcome(broker_open(&plain, &file, DEBUG_PLACE_PROCESS_ROOT, "/program")),
			 0);
	assert_int_equal(broker_open(&plain, &file, DEBUG_PLACE_PROCESS_ROOT, "/key"), -ENOEXEC);
	assert_int_equal(broker_open(&plain, &file, DEBUG_PLACE_PROCESS_ROOT, "/core"), -ENOEXEC);
	assert_int_equal(broker_open(&plain, &file, DEBUG_PLACE_HOST, in_dir), -EACCES);
	assert_int_equal(broker_open(&with_dir, &file, DEBUG_PLACE_HOST, through_dir), -EACCES);
	assert_int_equal(outcome(broker_open(&with_dir, &file, DEBUG_PLACE_HOST, in_dir)), 0);
}

static char *pack_example(void)
{
	const struct source_frame chain[] = { { "_ZN4shop6settleEi", "a.cc", 7 }, { "inner" } };
	struct answer_packer packer = {};

	answer_packer_add(&packer, chain, 2);
	answer_packer_add(&packer, chain + 1, 1);
	return answer_packer_finish(&packer, "abcd", "0:1000:20");
}

static void an_answer_arrives_whole(UNUSED void **state)
{
	CLEANUP(answer_storage_deinit) struct answer_storage storage = {};
	char *packed = pack_example();
	struct symbol_answer answer;

	assert_int_equal(answer_unpack(packed, arrlen(packed), 3, &storage, &answer), -EBADMSG);
	assert_int_equal(answer_unpack(packed, arrlen(packed), 2, &storage, &answer), 0);
	assert_string_equal(answer.build_id, "abcd");
	assert_int_equal(answer.chains[0].depth, 2);
	assert_string_equal(answer.chains[0].frames[0].name, "shop::settle");
	assert_string_equal(answer.chains[0].frames[0].file, "a.cc");
	assert_int_equal(answer.chains[0].frames[0].line, 7);
	assert_string_equal(answer.chains[1].frames[0].file, "");
	arrfree(packed);
}

static void a_damaged_answer_is_refused_or_sound(UNUSED void **state)
{
	CLEANUP(answer_storage_deinit) struct answer_storage storage = {};
	char *packed = pack_example();
	unsigned int seed = 1, accepted = 0;
	struct symbol_answer answer;

	for (int round = 0; round < 20000; round++) {
		size_t size = round % 4 ? arrlen(packed) : 1 + rand_r(&seed) % arrlen(packed);
		AUTO_FREE uint8_t *copy = xmemdup(packed, size);

		copy[rand_r(&seed) % size] = rand_r(&seed) >> rand_r(&seed) % 32;
		if (answer_unpack(copy, size, 2, &storage, &answer))
			continue;
		accepted++;
		for (const struct symbol_chain *chain = answer.chains; chain < answer.chains + 2;
		     chain++) {
			assert_true(chain->depth);
			for (size_t i = 0; i < chain->depth; i++)
				assert_true(*chain->frames[i].name &&
					    strlen(chain->frames[i].file) < size);
		}
	}
	assert_in_range(accepted, 1000, 19000);
	arrfree(packed);
}

static void the_sandbox_refuses_files_sockets_and_signals(UNUSED void **state)
{
	pid_t child = fork();
	int status;

	if (!child) {
		pid_t self = getpid();

		dup2(open("/dev/null", O_PATH), STDIN_FILENO);

		bool held = !sandbox_restrict_system_calls() && open("/dev/null", O_RDONLY) < 0 &&
			    socket(AF_INET, SOCK_STREAM, 0) < 0 && kill(self, 0) < 0;

		/* exit() and _exit() would run the sanitizer's checks. */
		syscall(SYS_exit_group, !held);
	}
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(paths_stay_in_their_root_and_lead_only_to_files,
						make_folder, remove_folder),
		cmocka_unit_test_setup_teardown(only_debug_files_are_brokered, make_folder,
						remove_folder),
		cmocka_unit_test(an_answer_arrives_whole),
		cmocka_unit_test(a_damaged_answer_is_refused_or_sound),
		cmocka_unit_test(the_sandbox_refuses_files_sockets_and_signals),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
