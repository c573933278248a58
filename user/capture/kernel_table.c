#include "capture/kernel_table.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <sys/mman.h>

#include "base/log.h"
#include "base/memory.h"
#include "capture/sampler_state.h"

int kernel_table_init(struct kernel_table *table, size_t cell_count)
{
	LIBBPF_OPTS(bpf_map_create_opts, options, .map_flags = BPF_F_MMAPABLE | BPF_F_INNER_MAP);
	AUTO_CLOSE int fd = bpf_map_create(BPF_MAP_TYPE_ARRAY, "unwind_table", sizeof(__u32),
					   sizeof(__u64), cell_count, &options);

	*table = (struct kernel_table){ .fd = -1 };
	if (fd < 0)
		return fd;

	void *memory =
		mmap(NULL, cell_count * sizeof(__u64), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (memory == MAP_FAILED)
		return -errno;
	*table = (struct kernel_table){ { memory, cell_count }, TAKE_FD(fd) };
	return 0;
}

void kernel_table_deinit(struct kernel_table *table)
{
	if (table->view.cells)
		munmap(table->view.cells, table->view.cell_count * sizeof(__u64));
	close_indirect(&table->fd);
	*table = (struct kernel_table){ .fd = -1 };
}

/* Maps of maps have had batch calls only since Linux 5.19. */
void sampler_install_tables(struct sampler *sampler, uint32_t *sources, int *fds, uint32_t count)
{
	int map = bpf_map__fd(sampler->bpf->maps.unwind_tables);

	if (!count || !bpf_map_update_batch(map, sources, fds, &(__u32){ count }, NULL))
		return;
	for (uint32_t i = 0; i < count; i++) {
		if (bpf_map_update_elem(map, &sources[i], &fds[i], BPF_ANY))
			log_debug("cannot install an unwind table: %s", strerror(errno));
	}
}

void sampler_remove_tables(struct sampler *sampler, uint32_t *sources, uint32_t count)
{
	int map = bpf_map__fd(sampler->bpf->maps.unwind_tables);

	if (!count || !bpf_map_delete_batch(map, sources, &(__u32){ count }, NULL))
		return;
	for (uint32_t i = 0; i < count; i++)
		bpf_map_delete_elem(map, &sources[i]);
}
