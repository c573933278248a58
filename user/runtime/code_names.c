#include "runtime/code_names.h"

#include <stdbool.h>
#include <string.h>

#include "base/containers.h"

struct known_code {
	uint64_t key;
	uint64_t last_use;
	/* Followed by its texts. */
	struct code_text *code;
	/* Two hashes have this id, so a frame could mean either. */
	bool ambiguous;
};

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

	for (; size >= sizeof(code);
	     packed += code_packed_size(&code), size -= code_packed_size(&code)) {
		memcpy(&code, packed, sizeof(code));
		if (code_packed_size(&code) > size)
			return;
		names->now += code_packed_size(&code);

		struct known_code added = { code_id(code.hash), names->now };
		struct known_code *known = hmgetp_null(names->by_id, added.key);

		if (known) {
			known->last_use = names->now;
			known->ambiguous |= known->code->hash != code.hash;
			continue;
		}
		added.code = xmemdup(packed, code_packed_size(&code));
		names->bytes += sizeof(added) + code_packed_size(&code);
		hmputs(names->by_id, added);
	}
}

static const struct code_text *find_code(struct code_names *names, uint64_t id)
{
	struct known_code *known = hmgetp_null(names->by_id, id);

	if (!known || known->ambiguous)
		return NULL;
	known->last_use = names->now;
	return known->code;
}

void code_names_expand(struct code_names *names, uint64_t frame, struct code_place **places)
{
	const struct code_text *code = find_code(names, frame_code_id(frame));

	if (!code || !code->is_chain || code->lines_size < sizeof(struct code_link)) {
		arrput(*places, ((struct code_place){ code, frame_code_position(frame) }));
		return;
	}

	const struct code_link *links = (const void *)(code + 1);

	for (size_t i = code->lines_size / sizeof(*links); i--;)
		arrput(*places, ((struct code_place){ find_code(names, code_id(links[i].hash)),
						      links[i].position }));
}

static int compare_last_use(const void *left, const void *right)
{
	const struct known_code *a = left, *b = right;

	return (a->last_use > b->last_use) - (a->last_use < b->last_use);
}

/* Older code is kept while there is room, for the stacks of threads that are still blocked. */
void code_names_trim(struct code_names *names, size_t byte_limit)
{
	memmove(names->batch_ends + 1, names->batch_ends,
		sizeof(names->batch_ends) - sizeof(*names->batch_ends));
	*names->batch_ends = names->now;
	if (names->bytes <= byte_limit)
		return;

	size_t count = hmlenu(names->by_id);
	AUTO_FREE struct known_code *by_age = xmemdup(names->by_id, count * sizeof(*by_age));

	qsort(by_age, count, sizeof(*by_age), compare_last_use);
	for (size_t i = 0;
	     i < count && names->bytes > byte_limit / 4 * 3 &&
	     by_age[i].last_use + CODE_EPOCH_BYTES < names->batch_ends[BATCHES_RELIED_ON - 1];
	     i++) {
		names->bytes -= sizeof(*by_age) + code_packed_size(by_age[i].code);
		free(by_age[i].code);
		(void)hmdel(names->by_id, by_age[i].key);
	}
}
