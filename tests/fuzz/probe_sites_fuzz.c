/* Looks in tests/workloads/probed.c for its USDT probe and functions. No site may be outside it. */
#include <sys/mman.h>

#include "symbol/probe_sites.h"
#include "tests/fuzz/originals.h"

static int open_nothing(UNUSED enum debug_place place, UNUSED const char *path)
{
	return -1;
}

void *original_load(const char *path)
{
	struct original_file file = original_add_file(path);

	return xmemdup(&file, sizeof(file));
}

uint64_t original_parse(void *context)
{
	static const struct {
		enum probe_kind kind;
		const char *name;
	} probes[] = { { PROBE_USDT, "shop:sale" },
		       { PROBE_FUNCTION, "half_melted" },
		       { PROBE_FUNCTION, "indirect" } };
	const struct original_file *file = context;
	AUTO_CLOSE int fd = memfd_create("program", 0);
	uint64_t digest = 0;

	original_write(*file, fd);
	for (size_t i = 0; i < ARRAY_SIZE(probes); i++) {
		struct probe_finding finding;

		probe_sites_find(&(struct elf_source){ fd, "/program" },
				 &(struct debug_search){ open_nothing }, ELF_DETAIL_LINES,
				 probes[i].kind, probes[i].name, &finding);
		for (size_t site = 0; site < finding.site_count; site++) {
			if (MAX(finding.sites[site].offset, finding.sites[site].semaphore) >=
			    file->size)
				abort();
		}
		if (finding.site_count)
			digest = digest_bytes(digest, &finding, sizeof(finding));
	}
	return digest;
}
