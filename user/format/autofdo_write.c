/*
 * LLVM's text profile: for each function its lines, counted from its first, and below them the same
 * for each call that was inlined. Counts are samples of time, which stand in for executions.
 */
#include <inttypes.h>
#include <string.h>

#include "base/containers.h"
#include "base/interner.h"
#include "format/feedback.h"

#define ROOT 0
#define LINE_OFFSET_MASK 0xffff

/* A function or an inlined call of it; a line, which has no name; or a function that a line calls.
 */
struct node_key {
	uint32_t parent;
	uint32_t line_offset, discriminator;
	uint32_t name;
};

struct node {
	uint64_t total;
	/* Of a function: the samples that came by calls which are known. */
	uint64_t head;
	uint32_t *children;
};

struct tree {
	struct interner keys, names;
	struct node *nodes;
};

static uint32_t add_node(struct tree *tree, struct node_key key, const char *name, uint64_t count)
{
	key.name = interner_add(&tree->names, name, strlen(name));

	uint32_t id = interner_add(&tree->keys, &key, sizeof(key));

	if (id == arrlenu(tree->nodes)) {
		arrput(tree->nodes, (struct node){});
		if (id != ROOT)
			arrput(tree->nodes[key.parent].children, id);
	}
	tree->nodes[id].total += count;
	return id;
}

/*
 * Clang packs three numbers into a discriminator. The first tells a line's blocks apart, and has 5
 * or 12 bits. The others tell copies of unrolled code apart, whose samples are to be added up.
 */
static uint32_t base_discriminator(uint32_t packed)
{
	uint32_t low = packed >> 1 & 0x1f, high = packed >> 2 & 0xfe0;

	if (packed & 1)
		return 0;
	return packed & 0x40 ? high | low : low;
}

static bool has_lines(const struct feedback_place *place)
{
	for (size_t i = 0; place && i < place->depth; i++) {
		if (!place->frames[i].start_line || !feedback_is_name(place->frames[i].name))
			return false;
	}
	return place;
}

/* Returns the node of its line. */
static uint32_t add_place(struct tree *tree, const struct feedback_place *place, uint64_t count)
{
	struct node_key key = { ROOT };

	for (size_t i = 0; i < place->depth; i++) {
		const struct feedback_frame *frame = &place->frames[i];

		key = (struct node_key){ add_node(tree, key, frame->name, count),
					 (frame->line - frame->start_line) & LINE_OFFSET_MASK,
					 base_discriminator(frame->discriminator) };
	}
	return add_node(tree, key, "", count);
}

/* A call instruction is seldom sampled, so it is as hot as the callee's own code makes it. */
static void add_call(struct tree *tree, const struct feedback_sample *sample)
{
	const char *callee = sample->place->frames->name;
	uint32_t line = add_place(tree, sample->caller, sample->count);
	uint32_t function = add_node(tree, (struct node_key){ ROOT }, callee, 0);

	add_node(tree, (struct node_key){ line }, callee, sample->count);
	tree->nodes[function].head += sample->count;
}

static const char *name_of(const struct tree *tree, uint32_t id)
{
	const struct node_key *key = interner_key(&tree->keys, id);

	return interner_key(&tree->names, key->name);
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as calls are inlined. */
static void print_body(const struct tree *tree, uint32_t parent, int depth, FILE *out)
{
	array_for_each(id, tree->nodes[parent].children) {
		const struct node_key *key = interner_key(&tree->keys, *id);
		const struct node *node = &tree->nodes[*id];

		fprintf(out, "%*s%" PRIu32, depth, "", key->line_offset);
		if (key->discriminator)
			fprintf(out, ".%" PRIu32, key->discriminator);
		if (*name_of(tree, *id)) {
			fprintf(out, ": %s:%" PRIu64 "\n", name_of(tree, *id), node->total);
			print_body(tree, *id, depth + 1, out);
			continue;
		}
		fprintf(out, ": %" PRIu64, node->total);
		array_for_each(callee, node->children)
			fprintf(out, " %s:%" PRIu64, name_of(tree, *callee),
				tree->nodes[*callee].total);
		fputc('\n', out);
	}
}

uint64_t autofdo_write(const struct feedback_sample *samples, FILE *out)
{
	struct tree tree = {};
	uint64_t placed = 0;

	add_node(&tree, (struct node_key){}, "", 0);
	array_for_each(sample, samples) {
		if (!has_lines(sample->place))
			continue;
		add_place(&tree, sample->place, sample->count);
		if (has_lines(sample->caller))
			add_call(&tree, sample);
		placed += sample->count;
	}
	array_for_each(id, tree.nodes[ROOT].children) {
		fprintf(out, "%s:%" PRIu64 ":%" PRIu64 "\n", name_of(&tree, *id),
			tree.nodes[*id].total, tree.nodes[*id].head);
		print_body(&tree, *id, 1, out);
	}
	array_for_each(node, tree.nodes)
		arrfree(node->children);
	arrfree(tree.nodes);
	interner_deinit(&tree.keys);
	interner_deinit(&tree.names);
	return placed;
}
