#include "binary/elf_members.h"

#include <sys/mman.h>
#include <sys/stat.h>

#include "base/containers.h"
#include "binary/code_layout.h"

#define SMALLEST_PAGE 4096
/* A frame has 32 bits of offset. */
#define LAST_OFFSET UINT32_MAX

static bool starts_elf(int fd, uint64_t offset)
{
	char magic[SELFMAG];

	return pread(fd, magic, SELFMAG, (off_t)offset) == SELFMAG &&
	       !memcmp(magic, ELFMAG, SELFMAG);
}

/* To the end of the last thing that its headers speak of. */
static uint64_t size_of(Elf *elf)
{
	GElf_Ehdr header;
	GElf_Phdr segment;
	GElf_Shdr section;

	if (!gelf_getehdr(elf, &header))
		return 0;

	uint64_t size = header.e_shoff + (uint64_t)header.e_shnum * header.e_shentsize;

	for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
		size = MAX(size, segment.p_offset + segment.p_filesz);
	for (Elf_Scn *next = NULL; (next = elf_nextscn(elf, next));) {
		if (gelf_getshdr(next, &section) && section.sh_type != SHT_NOBITS)
			size = MAX(size, section.sh_offset + section.sh_size);
	}
	return size;
}

struct address_range *elf_members_find(int fd)
{
	struct address_range *members = NULL;
	struct stat status;
	uint64_t end = fstat(fd, &status) ? 0 : status.st_size;
	char *bytes = mmap(NULL, end, PROT_READ, MAP_PRIVATE, fd, 0);

	if (bytes == MAP_FAILED)
		return NULL;
	elf_version(EV_CURRENT);
	for (uint64_t start = 0; start < MIN(end, LAST_OFFSET); start += SMALLEST_PAGE) {
		if (!starts_elf(fd, start))
			continue;

		Elf *elf = elf_memory(bytes + start, end - start);
		uint64_t size = MIN(size_of(elf), end - start);
		AUTO_ARRFREE struct load_segment *layout = size ? code_layout_read(elf) : NULL;
		/* It has segments but no code, and is still asked for its build id. */
		bool is_debug_file = !start && size && gelf_getphdr(elf, 0, &(GElf_Phdr){});

		elf_end(elf);
		if (layout || is_debug_file)
			arrput(members, ((struct address_range){ start, start + size }));
		if (size)
			start += (size - 1) / SMALLEST_PAGE * SMALLEST_PAGE;
	}
	munmap(bytes, end);
	return members;
}
