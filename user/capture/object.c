/* Opens the BPF object, with the runtimes and the kernel's types that it is to be loaded with. */
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "base/containers.h"
#include "capture/host.h"
#include "capture/kernel_types.h"
#include "capture/runtime_calls.h"
#include "capture/sampler_state.h"

/* For constants of our own file, which come back when they are read. */
static void release_pages(const char *bytes, size_t size)
{
	size_t page = getpagesize(), skipped = -(uintptr_t)bytes % page;

	madvise((char *)bytes + skipped, (size - skipped) / page * page, MADV_DONTNEED);
}

struct sampler_bpf *object_open(const struct sampler *sampler, uint64_t runtimes)
{
	/* It also keeps libbpf from looking in modules, which takes CAP_SYS_ADMIN. */
	AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", sampler->kernel_types);
	LIBBPF_OPTS(bpf_object_open_opts, options, .btf_custom_path = path);
	struct sampler_bpf *bpf = xcalloc(1, sizeof(*bpf));
	struct bpf_program *program;

	if (sampler_bpf__create_skeleton(bpf))
		out_of_memory();

	AUTO_FREE void *object = xmemdup(bpf->skeleton->data, bpf->skeleton->data_sz);

	release_pages(bpf->skeleton->data, bpf->skeleton->data_sz);
	runtime_calls_unlink(object, runtimes);
	bpf->skeleton->data = object;
	if (bpf_object__open_skeleton(bpf->skeleton, &options))
		out_of_memory();
	bpf_object__for_each_program(program, bpf->obj)
		bpf_program__set_autoload(program, false);
	return bpf;
}

/* libbpf has @fd's path already. With all the types it only takes longer. */
static int use_all_kernel_types(int fd)
{
	AUTO_CLOSE int all = open(KERNEL_BTF_PATH, O_RDONLY | O_CLOEXEC);

	return all < 0 || dup3(all, fd, O_CLOEXEC) < 0 ? -errno : 0;
}

/* `ulimit -f` holds for a file in memory too, and may leave room for a profile but not for this. */
static bool may_write(size_t size)
{
	struct rlimit limit;

	return !getrlimit(RLIMIT_FSIZE, &limit) && size <= limit.rlim_cur;
}

int object_write_kernel_types(const struct sampler *sampler)
{
	AUTO_ARRFREE uint8_t *few = kernel_types_for(bpf_object__btf(sampler->bpf->obj));
	int fd = sampler->kernel_types;

	if (few && may_write(arrlenu(few)) && write(fd, few, arrlenu(few)) == arrlen(few))
		return 0;
	return use_all_kernel_types(fd);
}
