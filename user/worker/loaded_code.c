#include "worker/loaded_code.h"

#include <dirent.h>
#include <linux/bpf.h>
#include <string.h>
#include <sys/syscall.h>
#include <xxhash.h>

#include "base/containers.h"

/* The verifier's limit. */
#define MOST_FUNCTIONS 256

static int bpf_call(enum bpf_cmd command, union bpf_attr *attributes)
{
	return (int)syscall(SYS_bpf, command, attributes, sizeof(*attributes));
}

static void add_program(struct address_range **extents, uint32_t id)
{
	uint64_t starts[MOST_FUNCTIONS] = {};
	uint32_t sizes[MOST_FUNCTIONS] = {};
	struct bpf_prog_info info = { .nr_jited_ksyms = MOST_FUNCTIONS,
				      .nr_jited_func_lens = MOST_FUNCTIONS,
				      .jited_ksyms = (uintptr_t)starts,
				      .jited_func_lens = (uintptr_t)sizes };
	union bpf_attr attributes;

	/* The kernel wants the rest of the union zeroed, which an initializer does not promise. */
	memset(&attributes, 0, sizeof(attributes));
	attributes.prog_id = id;

	AUTO_CLOSE int program = bpf_call(BPF_PROG_GET_FD_BY_ID, &attributes);

	attributes.info.bpf_fd = program;
	attributes.info.info_len = sizeof(info);
	attributes.info.info = (uintptr_t)&info;
	if (program < 0 || bpf_call(BPF_OBJ_GET_INFO_BY_FD, &attributes))
		return;
	for (size_t i = 0; i < MOST_FUNCTIONS && starts[i]; i++)
		arrput(*extents, ((struct address_range){ starts[i], starts[i] + sizes[i] }));
}

static uint64_t mix(uint64_t version, uint64_t id)
{
	return XXH3_64bits_withSeed(&id, sizeof(id), version);
}

/* A module that is loaded again gets a folder with a new inode number. */
static uint64_t modules_version(void)
{
	DIR *folder = opendir("/sys/module");
	uint64_t version = 0;

	if (!folder)
		return 0;
	for (const struct dirent *entry; (entry = readdir(folder));)
		version = mix(version, entry->d_ino);
	closedir(folder);
	return version;
}

struct address_range *loaded_code_read(struct kernel_versions *versions)
{
	struct address_range *extents = NULL;
	union bpf_attr attributes;

	*versions = (struct kernel_versions){ .modules = modules_version() };
	memset(&attributes, 0, sizeof(attributes));
	for (; !bpf_call(BPF_PROG_GET_NEXT_ID, &attributes);
	     attributes.start_id = attributes.next_id) {
		add_program(&extents, attributes.next_id);
		versions->programs = mix(versions->programs, attributes.next_id);
	}
	return extents;
}
