#include "tests/fuzz/originals.h"

#include <err.h>
#include <fcntl.h>
#include <libelf.h>
#include <locale.h>
#include <xxhash.h>

#include "base/containers.h"
#include "base/log.h"

#define OPTION "--original="
#define WORD sizeof(uint64_t)
#define LARGEST_WHOLE_PART (24 << 10)
#define BLOCK 32
#define PAGE 4096
/* Of a long table in which every entry matters, the start will do. */
#define LONGEST_STRETCH (2 * PAGE)
#define LONGEST_GAP 256
#define GARBAGE 0xa5
#define FRESH_START_ODDS 32

int LLVMFuzzerInitialize(int *count, char ***arguments);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned int seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t capacity);

struct part {
	char *bytes;
	size_t size;
	uint64_t address;
};

/* With stb_ds arrays. */
static struct original {
	void *context;
	uint64_t digest;
	struct part *parts;
	/* The input that changes nothing: a word with the original's number, then the parts. */
	uint8_t *input;
} * originals;

static struct part *added;

void original_add_part(char *bytes, size_t size, uint64_t address)
{
	size_t lead = (uintptr_t)bytes % WORD;

	arrput(added, ((struct part){ bytes - lead, roundup(lead + size, WORD), address - lead }));
}

struct original_file original_add_file(const char *path)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY);

	if (fd < 0)
		err(EXIT_FAILURE, "%s", path);

	size_t size = lseek(fd, 0, SEEK_END);
	struct original_file file = { xmalloc(size), size };

	if (pread(fd, file.bytes, size, 0) != (ssize_t)size)
		err(EXIT_FAILURE, "%s", path);
	original_add_part(file.bytes, size - size % WORD, 0);
	return file;
}

void original_write(struct original_file file, int fd)
{
	if (ftruncate(fd, file.size) || pwrite(fd, file.bytes, file.size, 0) != (ssize_t)file.size)
		abort();
}

uint64_t digest_bytes(uint64_t digest, const void *bytes, size_t size)
{
	return XXH3_64bits_withSeed(bytes, size, digest);
}

uint64_t digest_text(uint64_t digest, const char *text)
{
	return text ? digest_bytes(digest, text, strlen(text)) : digest;
}

static void append_part(struct part **parts, struct part part)
{
	struct part *last = *parts ? &arrlast(*parts) : NULL;
	uint64_t offset = last ? part.address - last->address : 0;

	if (last && offset <= last->size && last->bytes + offset == part.bytes)
		last->size = MAX(last->size, offset + part.size);
	else
		arrput(*parts, part);
}

struct search {
	struct original *original;
	char *spare;
	/* The bytes that were last found to matter. */
	const char *stretch_start, *stretch_end;
};

static bool matters(const struct search *search, struct part part)
{
	memcpy(search->spare, part.bytes, part.size);
	memset(part.bytes, GARBAGE, part.size);

	uint64_t digest = original_parse(search->original->context);

	memcpy(part.bytes, search->spare, part.size);
	return digest != search->original->digest;
}

static void keep_what_matters(struct search *search, struct part part)
{
	bool goes_on = search->stretch_end && part.bytes - search->stretch_end <= LONGEST_GAP;
	bool is_beyond = goes_on && part.bytes - search->stretch_start >= LONGEST_STRETCH;

	if (!matters(search, part))
		return;
	if (part.size > (is_beyond ? PAGE : BLOCK)) {
		size_t half = roundup(part.size / 2, BLOCK);

		keep_what_matters(search, (struct part){ part.bytes, half, part.address });
		keep_what_matters(search, (struct part){ part.bytes + half, part.size - half,
							 part.address + half });
		return;
	}
	if (!is_beyond)
		append_part(&search->original->parts, part);
	if (!goes_on)
		search->stretch_start = part.bytes;
	search->stretch_end = part.bytes + part.size;
}

static int compare_addresses(const void *left, const void *right)
{
	const struct part *a = left, *b = right;

	return (a->address > b->address) - (a->address < b->address);
}

static void choose_parts(struct original *original)
{
	AUTO_ARRFREE struct part *merged = NULL;

	qsort(added, arrlenu(added), sizeof(*added), compare_addresses);
	array_for_each(part, added)
		append_part(&merged, *part);
	arrfree(added);
	array_for_each(part, merged) {
		AUTO_FREE char *spare = xmalloc(part->size);

		if (part->size <= LARGEST_WHOLE_PART)
			arrput(original->parts, *part);
		else
			keep_what_matters(&(struct search){ original, spare }, *part);
	}
}

static void add_original(const char *path)
{
	struct original original = { original_load(path) };
	uint64_t number = arrlenu(originals);

	original.digest = original_parse(original.context);
	if (!original.digest)
		errx(EXIT_FAILURE, "%s does not reach the parser", path);
	choose_parts(&original);
	memcpy(arraddnptr(original.input, WORD), &number, WORD);
	array_for_each(part, original.parts)
		memcpy(arraddnptr(original.input, part->size), part->bytes, part->size);
	warnx("%s: %zu bytes in %zu parts", path, arrlenu(original.input), arrlenu(original.parts));
	arrput(originals, original);
}

int LLVMFuzzerInitialize(int *count, char ***arguments)
{
	setlocale(LC_CTYPE, "C.UTF-8");
	log_set_level(LOG_LEVEL_ERROR);
	elf_version(EV_CURRENT);
	for (int i = 1; i < *count; i++) {
		if (!strncmp((*arguments)[i], OPTION, strlen(OPTION)))
			add_original((*arguments)[i] + strlen(OPTION));
	}
	if (!originals)
		errx(EXIT_FAILURE, "give at least one " OPTION "PATH");
	return 0;
}

static const struct original *original_of(const uint8_t *data, size_t size)
{
	return size && *data < arrlenu(originals) && size == arrlenu(originals[*data].input) ?
		       &originals[*data] :
		       NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct original *original = original_of(data, size);

	/* libFuzzer starts with such an input, and gives up unless it covers something. */
	if (!original) {
		original = originals;
		data = original->input;
	}
	data += WORD;
	array_for_each(part, original->parts) {
		memcpy(part->bytes, data, part->size);
		data += part->size;
	}
	original_parse(original->context);
	return 0;
}

static uint64_t address_of_word(const struct original *original, size_t index)
{
	const struct part *part = original->parts;

	for (; index >= part->size / WORD; part++)
		index -= part->size / WORD;
	return part->address + index * WORD;
}

/* libFuzzer's own mutations know which constants the parser compares with. */
static void mutate_in_place(void *bytes, size_t size)
{
	AUTO_FREE uint8_t *copy = xmalloc(size);

	do
		memcpy(copy, bytes, size);
	while (LLVMFuzzerMutate(copy, size, size) != size);
	memcpy(bytes, copy, size);
}

/* Half of the time each part has the same chance, so that small objects get their share. */
static size_t choose_word(const struct original *original, unsigned int *seed)
{
	size_t first = 0, chosen = rand_r(seed) % arrlenu(original->parts);

	if (rand_r(seed) % 2)
		return rand_r(seed) % (arrlenu(original->input) / WORD - 1);
	for (size_t i = 0; i < chosen; i++)
		first += original->parts[i].size / WORD;
	return first + rand_r(seed) % (original->parts[chosen].size / WORD);
}

static void mutate(const struct original *original, uint64_t *words, size_t count,
		   unsigned int seed)
{
	static const uint32_t extremes[] = { 0, 1, UINT16_MAX, INT32_MAX, 1U << 31, UINT32_MAX };
	size_t index = choose_word(original, &seed), other = choose_word(original, &seed);
	uint64_t *word = &words[index];

	switch (rand_r(&seed) % 8) {
	case 0:
		*word = words[other];
		break;
	case 1:
		/* Often a pointer into its own object, which makes a cycle. Some have a tag. */
		other = rand_r(&seed) % 2 ? other : index - MIN(index, other % 16);
		*word = address_of_word(original, other) + *word % WORD;
		break;
	case 2:
		*word += (uint64_t)(rand_r(&seed) % 33 - 16) << rand_r(&seed) % 2 * 3;
		break;
	case 3:
		((uint32_t *)word)[other % 2] = extremes[rand_r(&seed) % ARRAY_SIZE(extremes)];
		break;
	case 4:
		mutate_in_place(words, count * WORD);
		break;
	default:
		mutate_in_place(word, MIN(count - index, 1 + other % 4) * WORD);
	}
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned int seed)
{
	const struct original *original = original_of(data, size);

	if (!original || rand_r(&seed) % FRESH_START_ODDS == 0) {
		original = &originals[rand_r(&seed) % arrlenu(originals)];
		size = arrlenu(original->input);
		if (size > capacity)
			errx(EXIT_FAILURE, "-max_len must be at least %zu", size);
		memcpy(data, original->input, size);
	}
	mutate(original, (uint64_t *)data + 1, size / WORD - 1, seed);
	return size;
}
