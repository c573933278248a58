#include "binary/elf_file.h"

#include <elfutils/libdwelf.h>
#include <sys/mman.h>

#include "base/containers.h"

#define SHORTEST_BUILD_ID 2
#define LONGEST_BUILD_ID 64

char *build_id_format(const void *bytes, ssize_t size)
{
	if (size < SHORTEST_BUILD_ID || size > LONGEST_BUILD_ID)
		return xstrdup("");

	char *text = xmalloc(size * 2 + 1);

	for (ssize_t i = 0; i < size; i++)
		snprintf(text + i * 2, sizeof("ff"), "%02x", ((const uint8_t *)bytes)[i]);
	return text;
}

bool is_build_id(const char *text)
{
	size_t digits = strspn(text, HEX_DIGITS);

	return !text[digits] && digits / 2 >= SHORTEST_BUILD_ID && digits / 2 <= LONGEST_BUILD_ID;
}

static struct elf_file *wrap(Elf *elf, void *image)
{
	if (elf_kind(elf) != ELF_K_ELF) {
		elf_end(elf);
		free(image);
		return NULL;
	}

	struct elf_file *file = xcalloc(1, sizeof(*file));
	const void *id = NULL;
	ssize_t id_size = dwelf_elf_gnu_build_id(elf, &id);

	*file = (struct elf_file){ elf, build_id_format(id, id_size), image };
	return file;
}

struct elf_file *elf_file_open(int fd)
{
	elf_version(EV_CURRENT);

	Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);

	elf_cntl(elf, ELF_C_FDDONE);
	return wrap(elf, NULL);
}

struct elf_file *elf_file_open_member(int fd, struct address_range member)
{
	if (!member.start)
		return elf_file_open(fd);

	size_t size = member.end - member.start;
	/* Given memory, libelf changes section headers in place. */
	void *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE, fd,
			   (off_t)member.start);

	if (bytes == MAP_FAILED)
		return NULL;

	struct elf_file *file = wrap(elf_memory(bytes, size), NULL);

	if (!file) {
		munmap(bytes, size);
		return NULL;
	}
	file->member = bytes;
	file->member_size = size;
	return file;
}

struct elf_file *elf_file_from_memory(void *image, size_t size)
{
	elf_version(EV_CURRENT);
	return wrap(elf_memory(image, size), image);
}

void elf_file_close(struct elf_file *file)
{
	if (!file)
		return;
	elf_end(file->elf);
	array_for_each(section, file->inflated)
		free(*section);
	arrfree(file->inflated);
	if (file->member)
		munmap(file->member, file->member_size);
	free(file->image);
	free(file->build_id);
	free(file);
}

struct cursor elf_file_section(const struct elf_file *file, const char *name)
{
	GElf_Shdr header;
	const Elf_Data *data = elf_getdata(load_image_section(file->elf, name, &header), NULL);

	return data && data->d_buf ? (struct cursor){ data->d_buf, data->d_size } : CURSOR_FAILED;
}

static bool has_section(const struct elf_file *file, const char *name)
{
	GElf_Shdr header;

	return load_image_section(file->elf, name, &header);
}

bool elf_file_has_symtab(const struct elf_file *file)
{
	return has_section(file, ".symtab");
}

bool elf_file_has_dwarf(const struct elf_file *file)
{
	return has_section(file, ".debug_info") || has_section(file, ".zdebug_info");
}

struct address_range elf_file_code_span(const struct elf_file *file)
{
	struct address_range span = { UINT64_MAX, 0 };
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		if (gelf_getshdr(section, &header) && (header.sh_flags & SHF_EXECINSTR)) {
			span.start = MIN(span.start, header.sh_addr);
			span.end = MAX(span.end, header.sh_addr + header.sh_size);
		}
	}
	return span;
}

void elf_file_release_pages(const struct elf_file *file)
{
	size_t size;
	char *bytes = file && !file->image && !file->member ? elf_rawfile(file->elf, &size) : NULL;

	if (bytes)
		madvise(bytes, size, MADV_DONTNEED);
}
