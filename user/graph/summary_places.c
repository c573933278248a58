#include "graph/summary_places.h"

#include <string.h>

#include "base/containers.h"
#include "graph/summary_sums.h"

#define MOST_PARTS 4
#define MOST_PATHS 2
#define MOST_CALLERS 5
/* In percent of the place. */
#define LEAST_PART 5
#define LEADING_PART 75
#define LEAST_PATH 15

#define IN_KERNEL (NO_NAME - 1)

/* Each name's weight, and how much of it is in each file of unnamed code or in the kernel. */
struct part_sums {
	struct sums names, whereabouts;
};

/* One way to the place. */
struct route {
	/* Innermost first, and NO_NAME after the last. */
	display_name_id callers[MOST_CALLERS];
	struct tally tally;
};

struct place_sums {
	struct charge any;
	struct tally tally;
	int64_t for_lock;
	struct part_sums calls, leaves;
	struct sums lines, label_sets;
	/* An stb_ds array, and its positions by callers. */
	struct route *routes;
	struct interner route_ids;
};

static const struct display_name *named(const struct stack_reader *reader, display_name_id id)
{
	return id == NO_NAME ? NULL : name_table_get(reader->selection->name_table, id);
}

static void add_part(struct part_sums *parts, display_name_id name,
		     const struct charge_detail *detail, struct tally tally)
{
	display_name_id where = detail->in_kernel ? IN_KERNEL : detail->unnamed_in;

	sums_add(&parts->names, (struct sum_key){ name }, tally);
	if (where != NO_NAME)
		sums_add(&parts->whereabouts, (struct sum_key){ name, where }, tally);
}

static void add_route(struct place_sums *sums, const struct stack_reader *reader,
		      const struct charge *charge)
{
	struct stack stack = selection_stack(reader->selection, charge->sample);
	enum code_owner owner = reader->roles[stack.frames[charge->position]].owner;
	struct route route = {};
	size_t count = 0;

	for (uint32_t at = charge->position; count < MOST_CALLERS && at-- > 0;) {
		display_name_id function = reader->functions[stack.frames[at]];
		bool repeats = function == charge->name;

		for (size_t i = 0; i < count; i++)
			repeats |= route.callers[i] == function;
		if (!repeats && is_on_path(reader->roles[stack.frames[at]], owner))
			route.callers[count++] = function;
	}
	while (count < MOST_CALLERS)
		route.callers[count++] = NO_NAME;

	uint32_t id = interner_add(&sums->route_ids, route.callers, sizeof(route.callers));

	if (id >= arrlenu(sums->routes))
		arrput(sums->routes, route);
	tally_add(&sums->routes[id].tally, charge->tally);
}

struct place_sums *place_sums_create(void)
{
	return xcalloc(1, sizeof(struct place_sums));
}

void place_sums_add(struct place_sums *sums, const struct stack_reader *reader,
		    const struct charge *charge)
{
	const struct profile *profile = reader->selection->profile;
	struct charge_detail detail = charge_detail(reader, charge);
	const struct frame *frame = profile_frame(profile, detail.frame);
	struct tally tally = charge->tally;

	sums->any = *charge;
	tally_add(&sums->tally, tally);
	if (charge->wait == WAIT_FOR_LOCK)
		sums->for_lock += tally.weight;
	add_part(&sums->calls, detail.call, &detail, tally);
	/* Counting each of a flat profile's functions would take longer than all the rest. */
	if (!charge->is_minor || !detail.leaf_is_program)
		add_part(&sums->leaves, detail.leaf, &detail, tally);
	sums_add(&sums->label_sets,
		 (struct sum_key){ profile_sample(profile, charge->sample)->labels }, tally);
	if (charge->kind <= PLACE_SUBTREE && frame->file)
		sums_add(&sums->lines, (struct sum_key){ frame->file, frame->line }, tally);
	if (charge->kind != PLACE_ACTIVITY)
		add_route(sums, reader, charge);
}

/* Follows the heaviest caller at each step, and moves the routes that it covers past @count. */
static struct summary_path follow_path(const struct stack_reader *reader, struct route *routes,
				       size_t *count, int64_t place_weight)
{
	struct summary_path path = {};
	size_t others = 0;

	for (size_t step = 0; step < MOST_CALLERS; step++) {
		AUTO_SUMS struct sums callers = {};

		for (size_t i = others; i < *count; i++) {
			if (routes[i].callers[step] != NO_NAME)
				sums_add(&callers, (struct sum_key){ routes[i].callers[step] },
					 routes[i].tally);
		}
		sums_keep_heaviest(&callers, 1);

		const struct sum *heaviest = callers.items;

		if (!heaviest || percent_of(heaviest->tally.weight, place_weight) < LEAST_PATH ||
		    heaviest->tally.weight < path.tally.weight / 2)
			break;
		arrput(path.callers, named(reader, heaviest->key.first));
		path.tally = heaviest->tally;
		for (size_t i = others; i < *count; i++) {
			struct route route = routes[i];

			if (route.callers[step] != heaviest->key.first) {
				routes[i] = routes[others];
				routes[others++] = route;
			}
		}
	}
	*count = others;
	return path;
}

static int compare_paths(const void *left, const void *right)
{
	const struct summary_path *a = left, *b = right;

	return tally_compare(a->tally, b->tally);
}

static struct summary_path *finish_paths(const struct stack_reader *reader, struct place_sums *sums)
{
	struct summary_path *paths = NULL;

	for (size_t count = arrlenu(sums->routes); count && arrlenu(paths) < MOST_PATHS;) {
		struct summary_path path =
			follow_path(reader, sums->routes, &count, sums->tally.weight);

		if (path.callers)
			arrput(paths, path);
	}
	if (paths)
		qsort(paths, arrlenu(paths), sizeof(*paths), compare_paths);
	arrfree(sums->routes);
	interner_deinit(&sums->route_ids);
	return paths;
}

static struct summary_part *finish_parts(const struct stack_reader *reader, struct part_sums *sums,
					 int64_t place_weight)
{
	struct summary_part *parts = NULL;

	sums_keep_heaviest(&sums->names, MOST_PARTS);
	array_for_each(sum, sums->names.items) {
		struct summary_part part = { named(reader, sum->key.first), .tally = sum->tally };

		if (parts && percent_of(sum->tally.weight, place_weight) < LEAST_PART)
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

struct summary_place place_sums_finish(struct place_sums *sums, const struct stack_reader *reader)
{
	const struct profile *profile = reader->selection->profile;
	AUTO_ARRFREE struct summary_group *commands =
		sums_group_by_label(reader->selection, &sums->label_sets, LABEL_COMM);

	sums_keep_heaviest(&sums->lines, 1);

	struct sum_key line = sums->lines.items ? sums->lines.items->key : (struct sum_key){};
	struct summary_place place = {
		.kind = sums->any.kind,
		.name = named(reader, sums->any.name),
		.blocking_call = named(reader, sums->any.blocking_call),
		.tally = sums->tally,
		.waits_for_lock = sums->for_lock > sums->tally.weight / 2,
		.file = profile_string(profile, line.first),
		.line = line.second,
		.command = commands ? commands->name : NULL,
		.threads = sums_count_label(profile, &sums->label_sets, LABEL_TID),
		.paths = finish_paths(reader, sums),
		.calls = finish_parts(reader, &sums->calls, sums->tally.weight),
		.leaves = finish_parts(reader, &sums->leaves, sums->tally.weight),
	};

	place.lead = find_lead(reader, &place);
	sums_deinit(&sums->lines);
	sums_deinit(&sums->label_sets);
	free(sums);
	return place;
}

void summary_place_deinit(struct summary_place *place)
{
	array_for_each(path, place->paths)
		arrfree(path->callers);
	arrfree(place->paths);
	arrfree(place->calls);
	arrfree(place->leaves);
}
