#include "record/frame_chains.h"

#include <string.h>

#include "base/containers.h"
#include "bpf/shared.h"

#define FIRST_CHAIN_SLOTS 256

/* No frame is 0, which marks an empty slot. */
struct frame_chain {
	__u64 key;
	/* The one frame's id, or where there are more, the start of a run in @runs. */
	uint32_t first;
	uint32_t depth : 31;
	uint32_t is_named : 1;
};

void frame_chains_deinit(struct frame_chains *chains)
{
	free(chains->slots);
	arrfree(chains->runs);
	arrfree(chains->wanted);
	*chains = (struct frame_chains){};
}

static struct frame_chain *slot_at(const struct frame_chains *chains, __u64 frame, size_t probe)
{
	size_t first = ((frame ^ frame >> 29) * GOLDEN_RATIO >> 32) * chains->slot_count >> 32;

	return &chains->slots[(first + probe) & (chains->slot_count - 1)];
}

void frame_chains_prefetch(const struct frame_chains *chains, const __u64 *frames, size_t count)
{
	for (size_t i = 0; chains->slots && i < count; i++)
		__builtin_prefetch(slot_at(chains, frames[i], 0));
}

/* The slot that holds @frame, or the empty one where it belongs. */
static inline struct frame_chain *chain_of(const struct frame_chains *chains, __u64 frame)
{
	__u64 first = slot_at(chains, frame, 0)->key;

	/* No branch decides between the first two slots, since it would often be mispredicted. */
	for (size_t probe = (first != frame) & (first != 0);; probe++) {
		struct frame_chain *chain = slot_at(chains, frame, probe);

		if (chain->key == frame || !chain->key)
			return chain;
	}
}

static void grow_chains(struct frame_chains *chains)
{
	AUTO_FREE struct frame_chain *old = chains->slots;
	size_t old_slots = chains->slot_count;

	chains->slot_count = MAX(2 * old_slots, FIRST_CHAIN_SLOTS);
	chains->slots = xcalloc(chains->slot_count, sizeof(*chains->slots));
	for (size_t i = 0; i < old_slots; i++) {
		if (old[i].key)
			*chain_of(chains, old[i].key) = old[i];
	}
}

void frame_chains_want(struct frame_chains *chains, const __u64 *frames, size_t count)
{
	while (chains->count + count >= chains->slot_count / 2)
		grow_chains(chains);
	for (size_t i = 0; i < count; i++) {
		struct frame_chain *chain = chain_of(chains, frames[i]);

		if (chain->key || frame_tag(frames[i]) == FRAME_JIT)
			continue;
		chain->key = frames[i];
		chains->count++;
		arrput(chains->wanted, frames[i]);
	}
}

void frame_chains_extend(struct frame_chains *chains, __u64 frame, frame_id next, bool is_named)
{
	struct frame_chain *chain = chain_of(chains, frame);

	chain->is_named = is_named;
	if (chain->depth == 1) {
		arrput(chains->runs, chain->first);
		chain->first = arrlenu(chains->runs) - 1;
	}
	if (chain->depth++)
		arrput(chains->runs, next);
	else
		chain->first = next;
}

frame_id frame_chains_physical(const struct frame_chains *chains, __u64 frame)
{
	const struct frame_chain *chain = chain_of(chains, frame);

	return chain->depth == 1 ? chain->first : chains->runs[chain->first];
}

static inline void append_chain(const struct frame_chains *chains, const struct frame_chain *chain,
				frame_id **stack)
{
	if (chain->depth == 1)
		arrput(*stack, chain->first);
	else if (chain->depth)
		memcpy(arraddnptr(*stack, chain->depth), &chains->runs[chain->first],
		       chain->depth * sizeof(**stack));
}

void frame_chains_append(const struct frame_chains *chains, __u64 frame, frame_id **stack)
{
	append_chain(chains, chain_of(chains, frame), stack);
}

size_t frame_chains_append_named(const struct frame_chains *chains, const __u64 *frames,
				 size_t depth, frame_id **stack)
{
	if (!chains->slots)
		return depth;
	for (; depth; depth--) {
		const struct frame_chain *chain = chain_of(chains, frames[depth - 1]);

		if (!chain->is_named)
			break;
		append_chain(chains, chain, stack);
	}
	return depth;
}
