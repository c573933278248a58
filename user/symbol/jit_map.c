#include "symbol/jit_map.h"

#include <ctype.h>
#include <string.h>
#include <xxhash.h>

#include "base/containers.h"
#include "base/interner.h"
#include "base/text.h"
#include "symbol/line_reader.h"
#include "symbol/range_map.h"

#define FINGERPRINT_SIZE 4096
#define SMALLEST_WRITE_BUFFER 1024

struct jit_map {
	/* An entry's value is its place in the file. */
	struct valued_range *entries;
	uint32_t *name_ids;
	struct interner names;
	struct range_map by_address;
	/* The end of the last whole line read, and a hash of the bytes before it. */
	off_t offset;
	uint64_t fingerprint;
};

struct jit_map *jit_map_create(void)
{
	return xcalloc(1, sizeof(struct jit_map));
}

static void clear(struct jit_map *map)
{
	arrfree(map->entries);
	arrfree(map->name_ids);
	interner_deinit(&map->names);
	range_map_deinit(&map->by_address);
	*map = (struct jit_map){};
}

void jit_map_destroy(struct jit_map *map)
{
	if (map)
		clear(map);
	free(map);
}

static uint64_t fingerprint(int fd, off_t end)
{
	char bytes[FINGERPRINT_SIZE];
	off_t start = MAX(end - FINGERPRINT_SIZE, 0);
	ssize_t got = pread(fd, bytes, end - start, start);

	return XXH3_64bits(bytes, MAX(got, 0));
}

static bool parse_number(char **text, uint64_t *value)
{
	char *start = *text + strspn(*text, " \t");

	*value = strtoull(start, text, 16);
	return isxdigit((unsigned char)*start) && isblank((unsigned char)**text);
}

static void add_line(struct jit_map *map, char *line)
{
	uint64_t start, size;

	if (!strncmp(line, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
		line += strlen(BYTE_ORDER_MARK);
	if (!parse_number(&line, &start) || !parse_number(&line, &size) || start + size <= start)
		return;
	line += strspn(line, " \t");

	size_t length = strlen(line);

	while (length && isspace((unsigned char)line[length - 1]))
		length--;
	if (!length)
		return;
	arrput(map->entries, ((struct valued_range){ start, start + size, arrlen(map->name_ids) }));
	arrput(map->name_ids, interner_add(&map->names, line, length));
}

void jit_map_update(struct jit_map *map, int fd)
{
	/* A JVM writes the whole file again for each dump. */
	if (map->offset && fingerprint(fd, map->offset) != map->fingerprint)
		clear(map);

	AUTO_FREE struct line_reader *reader = xcalloc(1, sizeof(*reader));
	size_t known = arrlen(map->entries);

	reader->fd = fd;
	reader->offset = map->offset;
	for (char *line; (line = line_reader_next(reader));)
		add_line(map, line);

	char *unfinished = line_reader_rest(reader);

	/*
	 * Half a name is a wrong name, and a writer's buffer cuts lines at multiples of its size.
	 */
	if ((reader->offset + strlen(unfinished)) % SMALLEST_WRITE_BUFFER)
		add_line(map, unfinished);
	map->offset = reader->offset;
	map->fingerprint = fingerprint(fd, map->offset);
	if (arrlenu(map->entries) > known) {
		range_map_deinit(&map->by_address);
		range_map_init(&map->by_address, map->entries, arrlen(map->entries));
	}
}

const char *jit_map_find(const struct jit_map *map, uint64_t address)
{
	uint32_t entry = range_map_find(&map->by_address, address);

	return entry == RANGE_MAP_NONE ? NULL : interner_key(&map->names, map->name_ids[entry]);
}
