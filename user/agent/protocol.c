#include "agent/protocol.h"

#include <inttypes.h>
#include <string.h>
#include <xxhash.h>

#include "profile/facts.h"

void push_body_identify(struct push_body *body, const struct window_part *part, const void *content,
			size_t size)
{
	const char *host = profile_fact(part->window, FACT_HOST) ?: "";
	uint64_t seed = XXH3_64bits_withSeed(host, strlen(host), part->origin.hash + part->number);
	XXH128_hash_t hash = XXH3_128bits_withSeed(content, size, seed);

	/* Version 8 is for UUIDs that are made in a way of one's own. */
	snprintf(body->id, sizeof(body->id), "%08x-%04x-8%03x-8%03x-%012" PRIx64,
		 (uint32_t)(hash.high64 >> 32), (uint16_t)(hash.high64 >> 16),
		 (uint32_t)(hash.high64 & 0xfff), (uint32_t)(hash.low64 >> 52),
		 hash.low64 & 0xffffffffffff);
}
