/*
 * Go programs that can set pprof labels. The linker leaves the setter out of all others, and those
 * are passed over. Offsets come from the descriptions of types, which survive stripping.
 */
#include "base/containers.h"
#include "binary/go_table.h"
#include "binary/relative_relocations.h"
#include "bpf/runtime/go_layout.h"
#include "runtime/runtime.h"
#include "runtime/thread_local.h"

#define LABEL_SETTER "runtime/pprof.runtime_setProfLabel"
#define FIRST_MINOR_WITH_PLAIN_OFFSETS 19
#define FIRST_MINOR_WITH_LABEL_SLICE 24
#define BUILD_INFO_VERSION 33
#define WORD sizeof(uint64_t)
/* A struct's field is described by its name, its type and its offset. */
#define FIELD_BYTES (3 * WORD)
#define FIELD_OFFSET (2 * WORD)
#define LARGEST_OFFSET 4096
#define MOST_NAMESAKES 16

struct program {
	struct load_image image;
	struct relative_relocations relocations;
};

/* A name is a byte of flags, its length and its text. */
static size_t encode_name(const char *name, char encoded[static 32])
{
	return snprintf(encoded, 32, "%c%c%s", 0, (int)strlen(name), name);
}

/* The address of the first @bytes outside the code from @address on, or 0. */
static uint64_t find_bytes(const struct load_image *image, uint64_t address, const void *bytes,
			   size_t size)
{
	array_for_each(segment, image->segments) {
		uint64_t start = MAX(address, segment->range.start);
		struct cursor rest = load_image_at(image, start);
		const uint8_t *found = start < segment->range.end && !(segment->flags & PF_X) ?
					       memmem(rest.next, rest.left, bytes, size) :
					       NULL;

		if (found)
			return start + (found - rest.next);
	}
	return 0;
}

static uint64_t read_pointer(const struct program *program, uint64_t address)
{
	GElf_Rela relocation;

	for (int i = 0; relative_relocations_next(&program->relocations, &i, &relocation);) {
		if (relocation.r_offset == address)
			return relocation.r_addend;
	}
	return cursor_peek(load_image_at(&program->image, address), 0, WORD);
}

/* The address of the first pointer to @target after @address, or 0. */
static uint64_t find_pointer(const struct program *program, uint64_t address, uint64_t target)
{
	uint64_t first = 0;
	GElf_Rela relocation;

	for (int i = 0; relative_relocations_next(&program->relocations, &i, &relocation);) {
		if ((uint64_t)relocation.r_addend == target && relocation.r_offset > address &&
		    (!first || relocation.r_offset < first))
			first = relocation.r_offset;
	}
	return first ?: find_bytes(&program->image, address + 1, &target, WORD);
}

/* The offset of the field @name, in the struct where it follows @neighbour; or 0. */
static uint64_t find_field(const struct program *program, const char *neighbour, const char *name)
{
	char encoded[32];
	uint64_t text = find_bytes(&program->image, 0, encoded, encode_name(neighbour, encoded));
	size_t size = encode_name(name, encoded);
	uint64_t field = 0;

	for (int i = 0; text && i < MOST_NAMESAKES && (field = find_pointer(program, field, text));
	     i++) {
		struct cursor found =
			load_image_at(&program->image, read_pointer(program, field + FIELD_BYTES));

		if (found.left >= size && !memcmp(found.next, encoded, size))
			return cursor_peek(load_image_at(&program->image, field + FIELD_BYTES),
					   FIELD_OFFSET, WORD);
	}
	return 0;
}

/* 0 for a toolchain that is no release. */
static unsigned int read_minor(Elf *elf, const struct load_image *image)
{
	char version[16] = {};
	GElf_Shdr header;

	if (load_image_section(elf, ".go.buildinfo", &header)) {
		struct cursor text = load_image_at(image, header.sh_addr + BUILD_INFO_VERSION);

		for (size_t i = 0; i < sizeof(version) - 1; i++)
			version[i] = cursor_read(&text, 1);
	}
	return strncmp(version, "go1.", 4) ? 0 : strtoul(version + 4, NULL, 10);
}

/* Where a register has the goroutine, only a program that calls C keeps a variable as well. */
static bool find_goroutine(Elf *elf, const struct go_table *table, struct tls_variable *variable)
{
	struct go_function user;

	if (!go_table_find_named(table, "runtime.save_g", &user))
		return go_table_find_named(table, "runtime.morestack", &user) &&
		       thread_local_find_at(elf, user.range.start, variable);
	return !go_table_find_named(table, "crosscall2", &(struct go_function){}) ||
	       thread_local_find_at(elf, user.range.start, variable);
}

static bool find_layout(Elf *elf, const struct go_table *table, const struct program *program,
			unsigned int minor, struct go_layout *layout)
{
	/* In Go 1.18, an offset's lowest bit marks an embedded field. */
	int shift = minor && minor < FIRST_MINOR_WITH_PLAIN_OFFSETS;

	layout->labels_are_map = minor && minor < FIRST_MINOR_WITH_LABEL_SLICE;
	layout->g_thread = find_field(program, "_defer", "m") >> shift;
	layout->g_labels = find_field(program, "cgoCtxt", "labels") >> shift;
	layout->thread_goroutine = find_field(program, "mstartfn", "curg") >> shift;
	return layout->g_thread && layout->g_thread < layout->g_labels &&
	       layout->thread_goroutine &&
	       MAX(layout->g_labels, layout->thread_goroutine) < LARGEST_OFFSET &&
	       find_goroutine(elf, table, &layout->g);
}

static void inspect_program(Elf *elf, const struct go_table *table, struct runtime_finding *finding)
{
	struct program program = { .relocations = relative_relocations_of(elf) };

	load_image_init(&program.image, elf);
	finding->supported = find_layout(elf, table, &program, read_minor(elf, &program.image),
					 (struct go_layout *)finding->runtime.layout);
	snprintf(finding->title, sizeof(finding->title), "a Go program %s",
		 finding->supported ? "with labels" : "whose labels cannot be found");
	load_image_deinit(&program.image);
}

static bool inspect(Elf *elf, struct runtime_finding *finding)
{
	struct go_table *table = go_table_create(elf);
	bool sets_labels =
		table && go_table_find_named(table, LABEL_SETTER, &(struct go_function){});

	if (sets_labels)
		inspect_program(elf, table, finding);
	go_table_destroy(table);
	return sets_labels;
}

const struct runtime_support go_support = {
	.supported = "other runtimes, and labels for Go 1.18 to 1.27",
	.inspect = inspect,
};
