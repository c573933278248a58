#include "graph/summary_places.h"

#include "base/containers.h"
#include "graph/summary_sums.h"

#define MOST_PLACES 8
/* In percent of the section. */
#define HOT_FUNCTION 5
#define HOT_SUBTREE 10
#define LEAST_PLACE 1
#define SUBTREE_ROUNDS 3

#define MOST_PARTS 4
#define MOST_PATHS 2
#define MOST_CALLERS 5
/* In percent of the place. */
#define LEAST_PART 5
#define LEADING_PART 75
#define LEAST_PATH 15

/* Charges that share a place. */
struct cluster {
	struct charge *charges;
	struct tally tally;
};

struct search {
	const struct stack_reader *reader;
	int64_t weight;
	/* stb_ds arrays. Each charge is in @rest or in one cluster. */
	struct charge *rest;
	struct cluster *clusters;
};

static struct tally tally_of(const struct stack_reader *reader, const struct charge *charge)
{
	return selection_tally(reader->selection, charge->sample);
}

static const struct display_name *named(const struct stack_reader *reader, display_name_id id)
{
	return id == NO_NAME ? NULL : name_table_get(reader->selection->name_table, id);
}

static struct sum_key place_key(const struct charge *charge)
{
	return (struct sum_key){ charge->name, charge->blocking_call };
}

/* Moves the heaviest places among @proposed, which is parallel to the rest, into clusters. */
static bool take_places(struct search *search, const struct charge *proposed, double least_percent)
{
	AUTO_SUMS struct sums sums = {};
	size_t count = arrlenu(search->rest), kept = 0, first = arrlenu(search->clusters);
	AUTO_FREE uint32_t *ids = xcalloc(count + 1, sizeof(*ids));

	for (size_t i = 0; i < count; i++)
		ids[i] = sums_add(&sums, place_key(&proposed[i]),
				  tally_of(search->reader, &proposed[i]));

	AUTO_FREE uint32_t *cluster_plus_one = xcalloc(arrlenu(sums.items) + 1, sizeof(uint32_t));

	sums_sort(&sums);
	array_for_each(sum, sums.items) {
		if (percent_of(sum->tally.weight, search->weight) < least_percent ||
		    arrlenu(search->clusters) == first + MOST_PLACES)
			break;
		if (sum->key.first == NO_NAME)
			continue;
		arrput(search->clusters, ((struct cluster){ .tally = sum->tally }));
		cluster_plus_one[sum->id] = arrlenu(search->clusters);
	}
	for (size_t i = 0; i < count; i++) {
		if (cluster_plus_one[ids[i]])
			arrput(search->clusters[cluster_plus_one[ids[i]] - 1].charges, proposed[i]);
		else
			search->rest[kept++] = search->rest[i];
	}
	if (search->rest)
		arrsetlen(search->rest, kept);
	return kept < count;
}

struct inclusive {
	int64_t weight;
	uint32_t last_sample_plus_one;
};

/* By function, the weight of the rest that passes through it. */
static struct inclusive *weigh_callers(const struct search *search)
{
	const struct stack_reader *reader = search->reader;
	struct inclusive *callers =
		xcalloc(name_table_size(reader->selection->name_table), sizeof(*callers));

	array_for_each(charge, search->rest) {
		struct stack stack = selection_stack(reader->selection, charge->sample);
		int64_t weight = tally_of(reader, charge).weight;

		for (uint32_t at = 0; at <= charge->position; at++) {
			struct inclusive *caller = &callers[reader->functions[stack.frames[at]]];

			if (caller->last_sample_plus_one != charge->sample + 1)
				caller->weight += weight;
			caller->last_sample_plus_one = charge->sample + 1;
		}
	}
	array_for_each(cluster, search->clusters)
		callers[cluster->charges->name].weight = 0;
	return callers;
}

/* Charges the innermost caller of @least weight, unless it is the outermost, which says nothing. */
static struct charge charge_subtree(const struct stack_reader *reader, struct charge charge,
				    const struct inclusive *callers, int64_t least)
{
	struct stack stack = selection_stack(reader->selection, charge.sample);
	enum code_owner owner = reader->roles[stack.frames[charge.position]].owner;
	display_name_id found = NO_NAME;

	for (uint32_t at = charge.position + 1; charge.kind == PLACE_FUNCTION && at-- > 0;) {
		display_name_id function = reader->functions[stack.frames[at]];

		if (callers[function].weight < least && found == NO_NAME)
			continue;
		if (!is_on_path(reader->roles[stack.frames[at]], owner))
			continue;
		if (found != NO_NAME) {
			charge.kind = PLACE_SUBTREE;
			charge.name = found;
			return charge;
		}
		found = function;
		charge.position = at;
	}
	charge.name = NO_NAME;
	return charge;
}

/* A flat profile has no hot function, but it has callers under which the small ones add up. */
static bool take_subtrees(struct search *search)
{
	size_t count = arrlenu(search->rest);
	AUTO_FREE struct inclusive *callers = weigh_callers(search);
	AUTO_FREE struct charge *proposed = xcalloc(count + 1, sizeof(*proposed));
	int64_t least = MAX(search->weight / (100 / HOT_SUBTREE), 1);

	for (size_t i = 0; i < count; i++)
		proposed[i] = charge_subtree(search->reader, search->rest[i], callers, least);
	return take_places(search, proposed, HOT_SUBTREE);
}

struct walker {
	const struct charge *charge;
	struct stack stack;
	/* Where it stands on its way outwards. */
	uint32_t position;
};

/* Moves to the next caller that is not yet in @path, and returns it or NO_NAME. */
static display_name_id walk_to_caller(const struct stack_reader *reader, struct walker *walker,
				      const struct summary_path *path)
{
	enum code_owner owner = reader->roles[walker->stack.frames[walker->charge->position]].owner;

	while (walker->position) {
		frame_id frame = walker->stack.frames[--walker->position];
		display_name_id function = reader->functions[frame];
		bool repeats = function == walker->charge->name;

		array_for_each(caller, path->callers)
			repeats |= (*caller)->id == function;
		if (!repeats && is_on_path(reader->roles[frame], owner))
			return function;
	}
	return NO_NAME;
}

/* Follows the heaviest caller at each step. Leaves in @walkers those that went another way. */
static struct summary_path follow_path(const struct stack_reader *reader, struct walker **walkers,
				       int64_t place_weight)
{
	struct summary_path path = {};
	struct walker *all = *walkers;
	size_t count = arrlenu(all), left = 0;
	AUTO_FREE display_name_id *callers = xcalloc(count + 1, sizeof(*callers));

	while (arrlenu(path.callers) < MOST_CALLERS && left < count) {
		AUTO_SUMS struct sums sums = {};

		for (size_t i = left; i < count; i++) {
			callers[i] = walk_to_caller(reader, &all[i], &path);
			if (callers[i] != NO_NAME)
				sums_add(&sums, (struct sum_key){ callers[i] },
					 tally_of(reader, all[i].charge));
		}
		sums_sort(&sums);
		if (!sums.items ||
		    percent_of(sums.items->tally.weight, place_weight) < LEAST_PATH ||
		    sums.items->tally.weight < path.tally.weight / 2)
			break;
		arrput(path.callers, named(reader, sums.items->key.first));
		path.tally = sums.items->tally;
		for (size_t i = left; i < count; i++) {
			if (callers[i] == sums.items->key.first)
				continue;

			struct walker other = all[i];

			all[i] = all[left];
			other.position = other.charge->position;
			all[left++] = other;
		}
	}
	arrsetlen(*walkers, left);
	return path;
}

static void add_paths(const struct stack_reader *reader, const struct cluster *cluster,
		      struct summary_place *place)
{
	AUTO_ARRFREE struct walker *walkers = NULL;

	array_for_each(charge, cluster->charges)
		arrput(walkers,
		       ((struct walker){ charge, selection_stack(reader->selection, charge->sample),
					 charge->position }));
	while (arrlenu(walkers) && arrlenu(place->paths) < MOST_PATHS) {
		struct summary_path path = follow_path(reader, &walkers, place->tally.weight);

		if (!path.callers)
			break;
		arrput(place->paths, path);
	}
}

/* Each name's weight, and how much of it is in each file of unnamed code or in the kernel. */
struct part_sums {
	struct sums names, whereabouts;
};

#define IN_KERNEL (NO_NAME - 1)

static void add_part(struct part_sums *parts, display_name_id name,
		     const struct charge_detail *detail, struct tally tally)
{
	display_name_id where = detail->in_kernel ? IN_KERNEL : detail->unnamed_in;

	sums_add(&parts->names, (struct sum_key){ name }, tally);
	if (where != NO_NAME)
		sums_add(&parts->whereabouts, (struct sum_key){ name, where }, tally);
}

static struct summary_part *finish_parts(const struct stack_reader *reader, struct part_sums *sums,
					 int64_t place_weight)
{
	struct summary_part *parts = NULL;

	sums_sort(&sums->names);
	array_for_each(sum, sums->names.items) {
		struct summary_part part = { named(reader, sum->key.first), .tally = sum->tally };

		if (arrlenu(parts) == MOST_PARTS ||
		    (parts && percent_of(sum->tally.weight, place_weight) < LEAST_PART))
			break;
		array_for_each(where, sums->whereabouts.items) {
			if (where->key.first != sum->key.first ||
			    where->tally.weight <= sum->tally.weight / 2)
				continue;
			part.mostly_kernel = where->key.second == IN_KERNEL;
			if (!part.mostly_kernel)
				part.unnamed_in = named(reader, where->key.second);
		}
		arrput(parts, part);
	}
	sums_deinit(&sums->names);
	sums_deinit(&sums->whereabouts);
	return parts;
}

static void add_parts_and_line(const struct stack_reader *reader, const struct cluster *cluster,
			       struct summary_place *place)
{
	const struct profile *profile = reader->selection->profile;
	struct part_sums calls = {}, leaves = {};
	AUTO_SUMS struct sums lines = {};
	int64_t for_lock = 0;

	array_for_each(charge, cluster->charges) {
		struct charge_detail detail = charge_detail(reader, charge);
		const struct frame *frame = profile_frame(profile, detail.frame);
		struct tally tally = tally_of(reader, charge);

		add_part(&calls, detail.call, &detail, tally);
		add_part(&leaves, detail.leaf, &detail, tally);
		if (place->kind <= PLACE_SUBTREE && frame->file)
			sums_add(&lines, (struct sum_key){ frame->file, frame->line }, tally);
		if (charge->wait == WAIT_FOR_LOCK)
			for_lock += tally.weight;
	}
	place->waits_for_lock = for_lock > place->tally.weight / 2;
	place->calls = finish_parts(reader, &calls, place->tally.weight);
	place->leaves = finish_parts(reader, &leaves, place->tally.weight);
	sums_sort(&lines);
	place->file = profile_string(profile, lines.items ? lines.items->key.first : 0);
	place->line = lines.items ? lines.items->key.second : 0;
}

static void add_threads(const struct stack_reader *reader, const struct cluster *cluster,
			struct summary_place *place)
{
	const struct profile *profile = reader->selection->profile;
	AUTO_SUMS struct sums label_sets = {};

	array_for_each(charge, cluster->charges)
		sums_add(&label_sets,
			 (struct sum_key){ profile_sample(profile, charge->sample)->labels },
			 tally_of(reader, charge));

	AUTO_ARRFREE struct summary_group *commands =
		sums_group_by_label(reader->selection, &label_sets, LABEL_COMM);

	place->command = commands ? commands->name : NULL;
	place->threads = sums_count_label(profile, &label_sets, LABEL_TID);
}

static bool leads(const struct summary_part *part, const struct summary_place *place)
{
	return percent_of(part->tally.weight, place->tally.weight) >= LEADING_PART;
}

/* "deflate, from packer" says more than "packer". A script's function speaks for itself. */
static const struct summary_part *find_lead(const struct stack_reader *reader,
					    const struct summary_place *place)
{
	const struct display_name *call = place->calls->name;

	if ((place->kind != PLACE_FUNCTION && place->kind != PLACE_FILE) || place->blocking_call ||
	    reader->roles[place->name->frame].script)
		return NULL;
	if (place->kind == PLACE_FUNCTION && leads(place->leaves, place) &&
	    place->leaves->unnamed_in)
		return place->leaves;
	return leads(place->calls, place) && call && call->frame &&
			       strcmp(call->dso, place->name->dso) != 0 ?
		       place->calls :
		       NULL;
}

static int compare_paths(const void *left, const void *right)
{
	const struct summary_path *a = left, *b = right;

	return tally_compare(a->tally, b->tally);
}

static struct summary_place describe(const struct stack_reader *reader,
				     const struct cluster *cluster)
{
	struct summary_place place = { cluster->charges->kind,
				       named(reader, cluster->charges->name),
				       named(reader, cluster->charges->blocking_call),
				       cluster->tally };

	add_parts_and_line(reader, cluster, &place);
	add_threads(reader, cluster, &place);
	if (place.kind != PLACE_ACTIVITY)
		add_paths(reader, cluster, &place);
	if (place.paths)
		qsort(place.paths, arrlenu(place.paths), sizeof(*place.paths), compare_paths);
	place.lead = find_lead(reader, &place);
	return place;
}

static int compare_clusters(const void *left, const void *right)
{
	const struct cluster *a = left, *b = right;

	return tally_compare(a->tally, b->tally)	       ?:
		       a->charges->sample < b->charges->sample ? -1 :
								 1;
}

void summary_places_find(const struct stack_reader *reader, struct charge *charges,
			 struct summary_section *section)
{
	struct search search = { reader, section->tally.weight, charges };

	if (!charges)
		return;
	if (charges->blocking_call == NO_NAME) {
		take_places(&search, search.rest, HOT_FUNCTION);
		for (int round = 0; round < SUBTREE_ROUNDS && take_subtrees(&search);)
			round++;
	}
	if (!take_places(&search, search.rest, LEAST_PLACE) && !search.clusters)
		take_places(&search, search.rest, 0);
	if (search.clusters)
		qsort(search.clusters, arrlenu(search.clusters), sizeof(struct cluster),
		      compare_clusters);
	array_for_each(cluster, search.clusters) {
		if (arrlenu(section->places) < MOST_PLACES)
			arrput(section->places, describe(reader, cluster));
		arrfree(cluster->charges);
	}
	arrfree(search.clusters);
}

void summary_places_free(struct summary_place *places)
{
	array_for_each(place, places) {
		array_for_each(path, place->paths)
			arrfree(path->callers);
		arrfree(place->paths);
		arrfree(place->calls);
		arrfree(place->leaves);
	}
	arrfree(places);
}
