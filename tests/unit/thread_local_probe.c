/*
 * thread_local_probe SNAPSHOT FILE: prints the model and the value of FILE's variable `current`, as
 * the BPF program would read it: once found by its symbol, and once by get_current().
 */
#include <fcntl.h>

#include "base/containers.h"
#include "binary/elf_file.h"
#include "bpf/thread_local.h"
#include "runtime/thread_local.h"
#include "tests/replay/snapshot.h"

const volatile struct settings settings;
static struct snapshot snapshot;

void *replay_map_entry(UNUSED const void *map, UNUSED __u64 key, UNUSED size_t size)
{
	abort();
}

long bpf_probe_read_kernel(UNUSED void *to, UNUSED __u32 size, UNUSED const void *from)
{
	abort();
}

long bpf_probe_read_user(void *to, __u32 size, const void *from)
{
	return snapshot_read(&snapshot, to, size, (__u64)from) ? 0 : -1;
}

static void show(const char *path, const struct tls_variable *variable)
{
	static const char *const models[] = { "none", "local-exec", "initial-exec", "dynamic",
					      "descriptor" };
	AUTO_FREE struct scratch *scratch = xcalloc(1, sizeof(*scratch));
	struct runtime_state state = {};

	array_for_each(mapping, snapshot.mappings) {
		if (mapping->is_code && mapping->path && !strcmp(mapping->path, path))
			state.file_address = mapping->start - mapping->offset;
	}
	scratch->thread.thread_pointer = snapshot.thread_pointer;
	printf("%s %lld\n", models[variable->model],
	       read_thread_local(scratch, &state, variable, (__u64[2]){}));
}

int main(UNUSED int count, char **arguments)
{
	AUTO_CLOSE int fd = open(arguments[2], O_RDONLY);
	AUTO_ELF_FILE struct elf_file *file = elf_file_open(fd);
	struct tls_variable by_symbol = {}, by_use = {};

	snapshot = snapshot_load(arguments[1]);
	thread_local_find(file->elf, "current", &by_symbol);
	thread_local_find_by_use(file->elf, "get_current", &by_use);
	show(arguments[2], &by_symbol);
	show(arguments[2], &by_use);
	return 0;
}
