#include "view/summary_json.h"

#include "base/containers.h"
#include "view/json_writer.h"
#include "view/period_wording.h"
#include "view/summary_steps.h"

static json_object *new_tally(const struct summary *summary, struct tally tally)
{
	return json_with_tally(json_object_new_object(), summary->selection, tally);
}

static void set_text_if_any(json_object *object, const char *key, const struct display_name *name)
{
	if (name)
		json_set(object, key, json_new_text(name->text));
}

static json_object *new_groups(const struct summary *summary, const struct summary_group *groups)
{
	json_object *array = json_object_new_array();

	array_for_each(group, groups) {
		json_object *object = new_tally(summary, group->tally);

		set_text_if_any(object, "name", group->name);
		json_set_number(object, "processes", group->processes);
		json_append(array, object);
	}
	return array;
}

static json_object *new_parts(const struct summary *summary, const struct summary_part *parts)
{
	json_object *array = json_object_new_array();

	array_for_each(part, parts) {
		json_object *object = new_tally(summary, part->tally);

		set_text_if_any(object, "name", part->name);
		set_text_if_any(object, "unnamed_in", part->unnamed_in);
		json_set(object, "kernel", json_object_new_boolean(part->mostly_kernel));
		json_append(array, object);
	}
	return array;
}

static json_object *new_paths(const struct summary *summary, const struct summary_path *paths)
{
	json_object *array = json_object_new_array();

	array_for_each(path, paths) {
		json_object *object = new_tally(summary, path->tally);
		json_object *callers = json_object_new_array();

		for (size_t i = arrlenu(path->callers); i-- > 0;)
			json_append(callers, json_new_text(path->callers[i]->text));
		json_set(object, "callers", callers);
		json_append(array, object);
	}
	return array;
}

static json_object *new_place(const struct summary *summary, const struct summary_place *place)
{
	static const char *const kinds[] = { "function", "subtree", "activity", "file" };
	json_object *object =
		json_with_tally(json_new_name(place->name), summary->selection, place->tally);

	json_set(object, "kind", json_new_text(kinds[place->kind]));
	if (*place->file) {
		json_set(object, "file", json_new_text(place->file));
		json_set_number(object, "line", place->line);
	}
	set_text_if_any(object, "command", place->command);
	json_set_number(object, "threads", place->threads);
	set_text_if_any(object, "blocking_call", place->blocking_call);
	if (place->blocking_call)
		json_set(object, "lock", json_object_new_boolean(place->waits_for_lock));
	json_set(object, "paths", new_paths(summary, place->paths));
	json_set(object, "calls", new_parts(summary, place->calls));
	json_set(object, "leaves", new_parts(summary, place->leaves));
	return object;
}

static void set_sections(json_object *root, const struct summary *summary)
{
	static const char *const names[SECTION_COUNT] = { "running", "blocked", "idle",
							  "runnable" };

	for (enum section_kind kind = 0; kind < SECTION_COUNT; kind++) {
		json_object *section = new_tally(summary, summary->sections[kind].tally);
		json_object *places = json_object_new_array();

		array_for_each(place, summary->sections[kind].places)
			json_append(places, new_place(summary, place));
		json_set(section, "places", places);
		json_set(root, names[kind], section);
	}
}

static void set_wakeups(json_object *root, const struct summary *summary)
{
	json_object *array = json_object_new_array();

	array_for_each(wakeup, summary->wakeups) {
		json_object *object = new_tally(summary, wakeup->tally);
		json_object *wakers = json_object_new_array();

		array_for_each(waker, wakeup->wakers)
			json_append(wakers, json_with_tally(json_new_name(waker->name),
							    summary->selection, waker->tally));
		set_text_if_any(object, "waiter", wakeup->waiter);
		set_text_if_any(object, "lock", wakeup->lock);
		json_set(object, "idle", json_object_new_boolean(wakeup->is_idle));
		json_set(object, "wakers", wakers);
		json_append(array, object);
	}
	json_set(root, "wakeups", array);
}

static void set_what_ran(json_object *root, const struct summary *summary)
{
	static const char *const names[LAYER_COUNT] = { "program", "libraries", "runtime",
							"kernel" };
	const struct selection *selection = summary->selection;
	json_object *layers = json_object_new_object();

	json_set(root, "event", json_new_text(selection->event));
	json_set(root, "unit", json_new_text(selection->unit));
	json_set_number(root, "total", selection->total.weight);
	json_set(root, "kept", new_tally(summary, selection->kept));
	if (selection->source->duration_ns > 0)
		json_set_number(root, "wall_ns", selection->source->duration_ns);
	if (summary->has_cpu_time)
		json_set_number(root, "cpu_ns", summary->sections[SECTION_RUNNING].tally.weight);
	if (summary_cores(summary) > 0)
		json_set_percent(root, "cores", summary_cores(summary));
	json_set(root, "commands", new_groups(summary, summary->commands));
	json_set(root, "containers", new_groups(summary, summary->containers));
	for (enum summary_layer layer = 0; layer < LAYER_COUNT; layer++)
		json_set(layers, names[layer], new_tally(summary, summary->layers[layer]));
	json_set(root, "code", layers);
}

void summary_json_write(FILE *out, const struct summary *summary, const char *arguments)
{
	CLEANUP(summary_steps_deinit)
	struct summary_steps steps = summary_steps_create(summary, arguments);
	json_object *root = json_object_new_object();
	json_object *caveats = json_object_new_array(), *next = json_object_new_array();

	set_what_ran(root, summary);
	set_sections(root, summary);
	if (summary->wakeups)
		set_wakeups(root, summary);
	array_for_each(period, summary->periods)
		json_set(root, "period",
			 period_json(summary->selection, period, period->strongest, arguments));
	array_for_each(caveat, steps.caveats)
		json_append(caveats, json_new_text(*caveat));
	array_for_each(step, steps.next)
		json_append(next, json_new_text(step->command));
	json_set(root, "caveats", caveats);
	json_set(root, "next", next);
	json_emit(out, "", root);
	fputc('\n', out);
}
