#include "tests/replay/snapshot.h"

#include <err.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>

#include "base/containers.h"
#include ARCH_HEADER(user_state.h)

static FILE *open_part(const char *folder, const char *name)
{
	AUTO_FREE char *path = xasprintf("%s/%s", folder, name);
	FILE *file = fopen(path, "re");

	if (!file)
		err(EXIT_FAILURE, "%s", path);
	return file;
}

/* From a line of /proc/PID/maps. */
static struct snapshot_mapping load_mapping(const char *folder, char *line)
{
	struct snapshot_mapping mapping = { strtoull(line, &line, 16) };

	mapping.end = strtoull(line + 1, &line, 16);
	mapping.is_code = line[3] == 'x';

	bool is_private = line[4] == 'p';
	AUTO_FREE char *saved = xasprintf("%s/%llx", folder, mapping.start);
	AUTO_CLOSE int fd = open(saved, O_RDONLY);

	mapping.offset = strtoull(line + strlen(" r-xp "), &line, 16);
	line[strcspn(line, "\n")] = '\0';
	if (fd >= 0)
		mapping.bytes = mmap(NULL, mapping.end - mapping.start, PROT_READ | PROT_WRITE,
				     MAP_PRIVATE | MAP_NORESERVE, fd, 0);
	if (strstr(line, "[vdso]"))
		mapping.path = TAKE(saved);
	else if (is_private && strchr(line, '/'))
		mapping.path = xstrdup(strchr(line, '/'));
	return mapping;
}

struct snapshot snapshot_load(const char *folder)
{
	AUTO_FCLOSE FILE *thread = open_part(folder, "thread");
	AUTO_FCLOSE FILE *maps = open_part(folder, "maps");
	AUTO_FREE char *line = NULL;
	struct snapshot snapshot = {};
	struct {
		__u64 start_stack;
		__u64 thread_pointer;
		struct pt_regs registers;
	} saved;

	if (fread(&saved, sizeof(saved), 1, thread) != 1 ||
	    !load_user_state(&snapshot.state, &saved.registers))
		errx(EXIT_FAILURE, "%s holds no 64-bit thread", folder);
	snapshot.state.start_stack = saved.start_stack;
	snapshot.thread_pointer = saved.thread_pointer;
	for (size_t size = 0; getline(&line, &size, maps) > 0;)
		arrput(snapshot.mappings, load_mapping(folder, line));
	return snapshot;
}

const struct snapshot_mapping *snapshot_mapping_from(const struct snapshot *snapshot, __u64 address)
{
	array_for_each(mapping, snapshot->mappings) {
		if (mapping->end > address)
			return mapping;
	}
	return NULL;
}

bool snapshot_read(const struct snapshot *snapshot, void *to, size_t size, __u64 address)
{
	for (size_t done = 0, part; done < size; done += part) {
		const struct snapshot_mapping *mapping =
			snapshot_mapping_from(snapshot, address + done);

		if (!mapping || mapping->start > address + done || !mapping->bytes)
			return false;

		char *bytes = mapping->bytes + (address + done - mapping->start);

		part = MIN(size - done, mapping->end - (address + done));
		memcpy((char *)to + done, bytes, part);
		if (snapshot->note_read)
			snapshot->note_read(bytes, part, address + done);
	}
	return true;
}
