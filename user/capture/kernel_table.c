#include "capture/kernel_table.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <sys/mman.h>

#include "base/log.h"
#include "base/memory.h"
#include "capture/sampler_state.h"

/* A first row, with a rule that says nothing, saves the BPF program a special case. */
size_t kernel_table_size(const struct unwind_table *rows)
{
	return sizeof(struct table_header) + (rows->row_count + 1) * sizeof(struct unwind_row) +
	       (rows->rule_count + 1) * sizeof(struct unwind_rule);
}

static void lay_out(struct kernel_table *table, const struct unwind_table *rows)
{
	struct table_header *header = table->memory;
	struct unwind_row *first_row = (void *)(header + 1);

	*header = (struct table_header){ rows->row_count + 1, rows->rule_count + 1 };
	*first_row = (struct unwind_row){ .rule = rows->rule_count };
	table->view = *rows;
	table->view.rows = first_row + 1;
	table->view.rules = (void *)(first_row + header->row_count);
}

int kernel_table_init(struct kernel_table *table, const struct unwind_table *rows)
{
	LIBBPF_OPTS(bpf_map_create_opts, options, .map_flags = BPF_F_MMAPABLE | BPF_F_INNER_MAP);
	size_t size = kernel_table_size(rows);
	AUTO_CLOSE int fd = bpf_map_create(BPF_MAP_TYPE_ARRAY, "unwind_table", sizeof(__u32),
					   sizeof(__u64), size / sizeof(__u64), &options);

	*table = (struct kernel_table){ .fd = -1 };
	if (fd < 0)
		return fd;

	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (memory == MAP_FAILED)
		return -errno;
	*table = (struct kernel_table){ .memory = memory, .size = size, .fd = TAKE_FD(fd) };
	lay_out(table, rows);
	return 0;
}

void kernel_table_deinit(struct kernel_table *table)
{
	if (table->memory)
		munmap(table->memory, table->size);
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
