#include "graph/summary_choice.h"

#include "base/containers.h"

/* In percent of the section. */
#define HOT_FUNCTION 5
#define HOT_SUBTREE 10
#define LEAST_PLACE 1
#define NOTABLE_FUNCTION 0.25
#define SUBTREE_ROUNDS 3

struct search {
	struct place_choice *choice;
	const struct stack_reader *reader;
	int64_t weight;
	/* An stb_ds array of the charges that have no place yet. */
	struct charge *rest;
};

static struct sum_key place_key(const struct charge *charge)
{
	/* Without a blocking call, the second wraps round to 0. */
	return (struct sum_key){ charge->name, charge->blocking_call + 1 };
}

/* Chooses the heaviest places among @proposed, which is parallel to the rest. */
static bool take_places(struct search *search, const struct charge *proposed, double least_percent)
{
	AUTO_SUMS struct sums sums = {};
	struct sums *places = &search->choice->places;
	size_t count = arrlenu(search->rest), kept = 0;

	for (size_t i = 0; i < count; i++) {
		if (proposed[i].name != NO_NAME)
			sums_add(&sums, place_key(&proposed[i]), proposed[i].tally);
	}
	sums_keep_heaviest(&sums, SUMMARY_MOST_PLACES);
	array_for_each(sum, sums.items) {
		if (percent_of(sum->tally.weight, search->weight) >= least_percent)
			sums_add(places, sum->key, sum->tally);
	}
	for (size_t i = 0; i < count; i++) {
		if (sums_find(places, place_key(&proposed[i])) == INTERNER_MISSING)
			search->rest[kept++] = search->rest[i];
	}
	arrsetlen(search->rest, kept);
	return kept < count;
}

/* By function, 1 where a subtree's worth of the rest passes through it. The caller frees. */
static uint32_t *mark_heavy_callers(const struct search *search)
{
	const struct stack_reader *reader = search->reader;
	size_t count = name_table_size(reader->selection->name_table);
	AUTO_FREE int64_t *weights = xcalloc(count, sizeof(*weights));
	uint32_t *marks = xcalloc(count, sizeof(*marks));

	array_for_each(charge, search->rest) {
		struct stack stack = selection_stack(reader->selection, charge->sample);

		for (uint32_t at = 0; at <= charge->position; at++) {
			display_name_id function = reader->functions[stack.frames[at]];

			/* Once a sample, however often the stack has it. */
			if (marks[function] != charge->sample + 1)
				weights[function] += charge->tally.weight;
			marks[function] = charge->sample + 1;
		}
	}
	for (size_t i = 0; i < count; i++)
		marks[i] = percent_of(weights[i], search->weight) >= HOT_SUBTREE;
	array_for_each(place, search->choice->places.items)
		marks[place->key.first] = 0;
	return marks;
}

/* Moves @charge to its innermost marked caller, unless that is the outermost, as main is. */
static bool move_to_subtree(const struct stack_reader *reader, struct charge *charge,
			    const uint32_t *marks)
{
	struct stack stack = selection_stack(reader->selection, charge->sample);
	enum code_owner owner = reader->roles[stack.frames[charge->position]].owner;
	const frame_id *found = NULL;

	for (uint32_t at = charge->position + 1; charge->kind == PLACE_FUNCTION && at-- > 0;) {
		frame_id frame = stack.frames[at];

		if ((!found && !marks[reader->functions[frame]]) ||
		    !is_on_path(reader->roles[frame], owner))
			continue;
		if (found) {
			charge->kind = PLACE_SUBTREE;
			charge->name = reader->functions[*found];
			charge->position = found - stack.frames;
			return true;
		}
		found = &stack.frames[at];
	}
	return false;
}

/* A flat profile has no hot function, but it has callers under which the small ones add up. */
static bool take_subtrees(struct search *search)
{
	size_t count = arrlenu(search->rest);
	AUTO_FREE uint32_t *marks = mark_heavy_callers(search);
	AUTO_FREE struct charge *proposed = xcalloc(count + 1, sizeof(*proposed));

	for (size_t i = 0; i < count; i++) {
		proposed[i] = search->rest[i];
		if (!move_to_subtree(search->reader, &proposed[i], marks))
			proposed[i].name = NO_NAME;
	}
	return take_places(search, proposed, HOT_SUBTREE);
}

static void find_notable_functions(struct search *search)
{
	AUTO_SUMS struct sums all = {};

	array_for_each(charge, search->rest)
		sums_add(&all, place_key(charge), charge->tally);
	array_for_each(sum, all.items) {
		if (percent_of(sum->tally.weight, search->weight) >= NOTABLE_FUNCTION)
			sums_add(&search->choice->notable, sum->key, sum->tally);
	}
}

static void choose_subtrees(struct search *search)
{
	struct place_choice *choice = search->choice;

	find_notable_functions(search);
	choice->first_subtree = arrlenu(choice->places.items);
	for (int round = 0; round < SUBTREE_ROUNDS && take_subtrees(search);)
		round++;
	choice->end_of_subtrees = arrlenu(choice->places.items);
	if (choice->end_of_subtrees == choice->first_subtree)
		return;
	choice->subtrees =
		xcalloc(name_table_size(search->reader->selection->name_table), sizeof(uint32_t));
	for (uint32_t i = choice->first_subtree; i < choice->end_of_subtrees; i++)
		choice->subtrees[choice->places.items[i].key.first] = i + 1;
}

void place_choice_init(struct place_choice *choice, const struct stack_reader *reader,
		       struct charge *charges)
{
	struct search search = { choice, reader, 0, charges };

	*choice = (struct place_choice){};
	if (!charges)
		return;
	array_for_each(charge, charges)
		search.weight += charge->tally.weight;
	if (charges->wait == WAIT_NONE) {
		take_places(&search, search.rest, HOT_FUNCTION);
		choose_subtrees(&search);
	}
	if (!take_places(&search, search.rest, LEAST_PLACE) && !choice->places.items)
		take_places(&search, search.rest, 0);
	arrfree(search.rest);
}

void place_choice_deinit(struct place_choice *choice)
{
	sums_deinit(&choice->places);
	sums_deinit(&choice->notable);
	free(choice->subtrees);
}

uint32_t place_choice_assign(const struct place_choice *choice, const struct stack_reader *reader,
			     struct charge *charge)
{
	struct sum_key key = place_key(charge);
	uint32_t own = sums_find(&choice->places, key);

	if (own >= choice->first_subtree && choice->subtrees &&
	    move_to_subtree(reader, charge, choice->subtrees)) {
		charge->is_minor = sums_find(&choice->notable, key) == INTERNER_MISSING;
		return choice->subtrees[charge->name] - 1;
	}
	if (own >= choice->first_subtree && own < choice->end_of_subtrees)
		charge->kind = PLACE_SUBTREE;
	return own == INTERNER_MISSING ? NO_PLACE : own;
}
