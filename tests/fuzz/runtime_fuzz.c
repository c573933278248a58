/* Inspects the file of a snapshot's runtime, and its process where the file does not tell enough.
 */
#include <err.h>
#include <fcntl.h>

#include "arch/host.h"
#include "base/containers.h"
#include "binary/elf_file.h"
#include "runtime/runtime.h"
#include "tests/fuzz/originals.h"
#include "tests/replay/snapshot.h"

struct inspected {
	struct snapshot snapshot;
	struct original_file file;
	uint64_t file_address;
	uint32_t kind;
};

static const struct snapshot *current;

static bool read_current(uint64_t address, void *bytes, size_t size)
{
	return snapshot_read(current, bytes, size, address);
}

uint64_t original_parse(void *context)
{
	const struct inspected *inspected = context;
	const struct runtime_process process = { read_current, inspected->file_address };
	struct runtime_finding finding = { .runtime.kind = inspected->kind };
	Elf *elf = elf_memory(inspected->file.bytes, inspected->file.size);

	current = &inspected->snapshot;
	/* Asking every runtime in turn would take most of the time. */
	if (arch_of_elf(elf) == host_arch.arch &&
	    runtime_support(inspected->kind)->inspect(elf, &finding) && finding.needs_process)
		runtime_inspect_process(elf, &process, &finding);
	elf_end(elf);
	if (!memchr(finding.title, 0, sizeof(finding.title)))
		abort();
	return finding.supported ? digest_bytes(0, &finding.runtime, sizeof(finding.runtime)) : 0;
}

void *original_load(const char *path)
{
	struct snapshot snapshot = snapshot_load(path);

	array_for_each(mapping, snapshot.mappings) {
		if (!mapping->is_code || !mapping->path)
			continue;

		AUTO_CLOSE int fd = open(mapping->path, O_RDONLY);
		AUTO_ELF_FILE struct elf_file *file = elf_file_open(fd);
		struct runtime_finding finding;

		if (!file || !runtime_inspect(file->elf, &finding))
			continue;

		struct inspected *inspected = xmalloc(sizeof(*inspected));

		*inspected = (struct inspected){ snapshot, original_add_file(mapping->path),
						 mapping->start - mapping->offset,
						 finding.runtime.kind };
		inspected->snapshot.note_read = original_add_part;
		original_parse(inspected);
		inspected->snapshot.note_read = NULL;
		return inspected;
	}
	errx(EXIT_FAILURE, "%s has no runtime", path);
}
