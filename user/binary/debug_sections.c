#include "binary/debug_sections.h"

#include <fnmatch.h>
#include <libdeflate.h>
#include <zstd.h>

#include "base/containers.h"

#define SECTION_PREFIX ".debug_"
/* ELFCOMPRESS_ZSTD, which glibc has from 2.37. */
#define COMPRESSED_BY_ZSTD 2

/* @name may end in ".dwo". */
static bool is_needed(const char *name)
{
	static const char *const needed[] = { "info",	  "abbrev",	 "line", "line_str",
					      "str",	  "str_offsets", "addr", "ranges",
					      "rnglists", "cu_index" };
	size_t length = strcspn(name, ".");

	for (size_t i = 0; i < ARRAY_SIZE(needed); i++) {
		if (length == strlen(needed[i]) && !strncmp(name, needed[i], length))
			return true;
	}
	return false;
}

static bool decompress(uint32_t method, struct cursor packed, void *bytes, size_t size)
{
	if (method == COMPRESSED_BY_ZSTD)
		return ZSTD_decompress(bytes, size, packed.next, packed.left) == size;

	struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
	bool done =
		inflater && method == ELFCOMPRESS_ZLIB &&
		!libdeflate_zlib_decompress(inflater, packed.next, packed.left, bytes, size, NULL);

	libdeflate_free_decompressor(inflater);
	return done;
}

static bool inflate_section(struct elf_file *file, Elf_Scn *section, GElf_Shdr *header)
{
	Elf_Data *data = elf_getdata(section, NULL);
	GElf_Chdr compression;

	if (!data || !gelf_getchdr(section, &compression))
		return false;

	struct cursor packed = cursor_at((struct cursor){ data->d_buf, data->d_size },
					 gelf_fsize(file->elf, ELF_T_CHDR, 1, EV_CURRENT));
	/* The size is the file's claim, so failing to allocate it is no reason to die. */
	AUTO_FREE void *bytes = malloc(compression.ch_size);

	if (!bytes || !decompress(compression.ch_type, packed, bytes, compression.ch_size))
		return false;
	data->d_buf = bytes;
	data->d_size = header->sh_size = compression.ch_size;
	data->d_type = ELF_T_BYTE;
	header->sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
	arrput(file->inflated, TAKE(bytes));
	return true;
}

void debug_sections_prepare(struct elf_file *file)
{
	size_t names;
	GElf_Shdr header;

	if (elf_getshdrstrndx(file->elf, &names))
		return;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		if (!gelf_getshdr(section, &header))
			continue;

		const char *name = elf_strptr(file->elf, names, header.sh_name) ?: "";

		/* libdw inflates this older kind, but is not shown a split file itself. */
		if (!fnmatch(".zdebug_*.dwo", name, 0))
			elf_compress_gnu(section, 0, 0);
		if (!(header.sh_flags & SHF_COMPRESSED) ||
		    strncmp(name, SECTION_PREFIX, strlen(SECTION_PREFIX)) != 0)
			continue;
		if (!is_needed(name + strlen(SECTION_PREFIX)) ||
		    !inflate_section(file, section, &header))
			header.sh_type = SHT_NOBITS;
		/* This changes only libelf's copy. */
		gelf_update_shdr(section, &header);
	}
}

struct cursor debug_section_inflate(struct elf_file *file, const char *name)
{
	AUTO_FREE char *plain = xasprintf(SECTION_PREFIX "%s", name);
	GElf_Shdr header;
	Elf_Scn *section = load_image_section(file->elf, plain, &header);

	if (section && header.sh_flags & SHF_COMPRESSED) {
		if (!inflate_section(file, section, &header))
			return CURSOR_FAILED;
		gelf_update_shdr(section, &header);
	}
	return elf_file_section(file, plain);
}

struct cursor debug_section(const struct elf_file *file, const char *name)
{
	AUTO_FREE char *plain = xasprintf(SECTION_PREFIX "%s", name);
	AUTO_FREE char *gnu_compressed = xasprintf(".zdebug_%s", name);
	struct cursor section = elf_file_section(file, plain);

	return section.failed ? elf_file_section(file, gnu_compressed) : section;
}
