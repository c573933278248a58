#include "runtime/code_names.h"

#include <limits.h>
#include <wchar.h>

#include "base/containers.h"
#include "profile/runtimes.h"
#include "runtime/runtime.h"

/* Code is announced anew after each drain, but a sample can straddle one at either end. */
#define BATCHES_RELIED_ON 3
#define REPLACEMENT_CHARACTER 0xfffd
#define LAST_CODE_POINT 0x10ffff

struct known_code {
	uint64_t key;
	uint64_t last_batch;
	/* Followed by its texts. */
	struct code_text *code;
	/* Two hashes have this id, so a frame could mean either. */
	bool ambiguous;
};

static size_t packed_size(const struct code_text *code)
{
	return sizeof(*code) + code->name_size + code->file_size + code->lines_size;
}

void code_names_deinit(struct code_names *names)
{
	map_for_each(known, names->by_id)
		free(known->code);
	hmfree(names->by_id);
	names->bytes = 0;
}

void code_names_add(struct code_names *names, const char *packed, size_t size)
{
	struct code_text code;

	for (; size >= sizeof(code); packed += packed_size(&code), size -= packed_size(&code)) {
		memcpy(&code, packed, sizeof(code));
		if (packed_size(&code) > size)
			return;

		struct known_code added = { code_id(code.hash), names->batch };
		struct known_code *known = hmgetp_null(names->by_id, added.key);

		if (known) {
			known->last_batch = names->batch;
			known->ambiguous |= known->code->hash != code.hash;
			continue;
		}
		added.code = xmemdup(packed, packed_size(&code));
		names->bytes += sizeof(added) + packed_size(&code);
		hmputs(names->by_id, added);
	}
}

/* From code points of @width bytes each. */
static string_id add_text(struct profile *profile, struct cursor text, size_t width)
{
	AUTO_ARRFREE char *utf8 = NULL;
	char bytes[MB_LEN_MAX];

	while (width && width <= sizeof(uint32_t) && text.left >= width) {
		uint32_t point = cursor_read(&text, width);
		int size = point && point <= LAST_CODE_POINT ? wctomb(bytes, (wchar_t)point) : -1;

		if (size < 0)
			size = wctomb(bytes, REPLACEMENT_CHARACTER);
		for (int i = 0; i < size; i++)
			arrput(utf8, bytes[i]);
	}
	return utf8 ? profile_add_substring(profile, utf8, arrlenu(utf8)) : 0;
}

static void describe(struct profile *profile, const struct code_text *code, uint32_t position,
		     struct frame *frame)
{
	struct cursor name = { (const uint8_t *)(code + 1), code->name_size };
	struct cursor file = { name.next + name.left, code->file_size };
	struct cursor lines = { file.next + file.left, code->lines_size };
	uint32_t line = 0;

	if (position == CODE_POSITION_START)
		line = code->first_line;
	else if (position != CODE_POSITION_UNKNOWN)
		line = runtime_support(code->runtime)->find_line(code, lines, position - 1);
	frame->name = add_text(profile, name, code->name_width);
	frame->file = add_text(profile, file, code->file_width);
	frame->line = line <= INT32_MAX ? line : 0;
	frame->start_line = code->first_line <= INT32_MAX ? code->first_line : 0;
}

frame_id code_names_frame(struct code_names *names, struct profile *profile, uint32_t runtime,
			  uint64_t id, uint32_t position)
{
	struct known_code *known = hmgetp_null(names->by_id, id);
	struct frame frame = { .mapping = profile_add_mapping(
				       profile, runtime_language(runtime)->mapping, "") };

	if (known && !known->ambiguous && known->code->runtime == runtime) {
		known->last_batch = names->batch;
		describe(profile, known->code, position, &frame);
	}
	if (!frame.name)
		frame.name = profile_add_string(profile, FRAME_NAME_UNKNOWN);
	return profile_add_frame(profile, &frame);
}

static int compare_last_batch(const void *left, const void *right)
{
	const struct known_code *a = left, *b = right;

	return (a->last_batch > b->last_batch) - (a->last_batch < b->last_batch);
}

/* Older code is kept while there is room, for the stacks of threads that are still blocked. */
void code_names_trim(struct code_names *names, size_t byte_limit)
{
	names->batch++;
	if (names->bytes <= byte_limit)
		return;

	size_t count = hmlenu(names->by_id);
	AUTO_FREE struct known_code *by_age = xmemdup(names->by_id, count * sizeof(*by_age));

	qsort(by_age, count, sizeof(*by_age), compare_last_batch);
	for (size_t i = 0; i < count && names->bytes > byte_limit / 4 * 3 &&
			   by_age[i].last_batch + BATCHES_RELIED_ON <= names->batch;
	     i++) {
		names->bytes -= sizeof(*by_age) + packed_size(by_age[i].code);
		free(by_age[i].code);
		(void)hmdel(names->by_id, by_age[i].key);
	}
}
