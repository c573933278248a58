/*
 * own_thread_local_probe LIBRARY: as thread_local_probe, but it loads thread_local_library.c itself
 * and reads its own memory, so that it can run in a guest.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>

#include "binary/elf_file.h"
#include "bpf/thread_local.h"
#include "runtime/runtime.h"
#include "runtime/thread_local.h"

const volatile struct settings settings;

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
	memcpy(to, from, size);
	return 0;
}

static void show(const struct runtime_state *state, const struct tls_variable *variable)
{
	AUTO_FREE struct scratch *scratch = xcalloc(1, sizeof(*scratch));

	scratch->thread.thread_pointer = (__u64)__builtin_thread_pointer();
	printf("%lld\n", read_thread_local(scratch, state, variable, (__u64[2]){}));
}

int main(UNUSED int count, char **arguments)
{
	AUTO_CLOSE int fd = open(arguments[1], O_RDONLY);
	AUTO_ELF_FILE struct elf_file *file = elf_file_open(fd);
	void *library = dlopen(arguments[1], RTLD_NOW);
	void (*set_current)(long) = dlsym(library, "set_current");
	struct tls_variable by_symbol = {}, by_use = {};
	struct runtime_state state = {};
	struct link_map *map;

	dlinfo(library, RTLD_DI_LINKMAP, &map);
	state.file_address =
		map->l_addr - runtime_load_bias(file->elf, &(struct runtime_process){});
	set_current(222);
	thread_local_find(file->elf, "current", &by_symbol);
	thread_local_find_by_use(file->elf, "get_current", &by_use);
	show(&state, &by_symbol);
	show(&state, &by_use);
	return 0;
}
