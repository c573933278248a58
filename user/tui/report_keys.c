#include "tui/report_keys.h"

#include <string.h>
#include <time.h>

#include "base/containers.h"
#include "base/quantity.h"
#include "tui/annotate_screen.h"
#include "tui/calls_screen.h"
#include "tui/pager.h"
#include "tui/prompt.h"
#include "tui/range_keys.h"
#include "tui/report_draw.h"
#include "tui/summary_screen.h"
#include "tui/terminal_guard.h"

static const struct zoom dso_zoom = { ZOOM_DSO, "dso" };

static const char help[] = "Moving\n"
			   "  Up Down PgUp PgDn Space Home End\n"
			   "  < >      scroll sideways\n"
			   "  u        the summary: what to look at\n"
			   "  /        show only rows with some text\n"
			   "  Esc      end the search, or zoom out\n"
			   "  q        quit, or leave a screen\n"
			   "Call graphs\n"
			   "  Enter +  open or close one level\n"
			   "  Right    open; Left: close, or go up\n"
			   "  e c      open, close all below here\n"
			   "  E C      open, close every row\n"
			   "  o        callers first or callees first\n"
			   "  g        fractal, graph, flat, folded\n"
			   "  v        percent, weight, samples\n"
			   "The function at the cursor\n"
			   "  b        its callers and callees\n"
			   "  a        annotate: its lines and instructions\n"
			   "Zoom\n"
			   "  r        start all stacks at this function\n"
			   "  t        this thread, process or command\n"
			   "  d k      this library, the kernel\n"
			   "  R        a range of time\n"
			   "  F        shares of the zoom, or of everything\n"
			   "Frames\n"
			   "  x X      hide frames that match a pattern, or all others\n"
			   "  j        only interpreted and JIT frames\n"
			   "  i        fold inlined calls into their callers\n"
			   "Rows\n"
			   "  S        sort by Children or by Self\n"
			   "  s        choose the sort keys\n"
			   "  L        hide what is under a percentage\n"
			   "  n        Self in samples and in time\n"
			   "  V        whole names, with template arguments\n"
			   "  T        the next sample type\n"
			   "  l        warnings and other messages\n"
			   "In top\n"
			   "  p f      pause the display\n"
			   "  z        forget the samples so far\n"
			   "  w        save the profile that is shown\n"
			   "When annotating\n"
			   "  s        source or instructions\n"
			   "  Tab H    the next hottest line, the hottest\n"
			   "  Enter    follow a jump; Left: go back\n"
			   "  t        percent, weight, samples\n"
			   "  p        shares of the function, or of the total\n"
			   "  / n      search, search again\n";

static void search(struct report_screen *view)
{
	enum prompt_state state;

	do {
		report_screen_draw(view);
		state = prompt_step(view->screen, "Search", &view->search);
		if (state == PROMPT_CANCELLED)
			*view->search = '\0';
		report_screen_apply_search(view);
		view->list.cursor = 0;
	} while (state == PROMPT_EDITING);
}

static void prompt_for_keys(struct report_screen *view)
{
	struct histogram_options *rows = &view->options.report.rows;
	AUTO_FREE char *text = prompt_read(view->screen, "Sort keys, such as pid,tid,dso,sym", "");
	struct sort_keys keys = {};

	if (!text || sort_keys_parse(&keys, text, &view->label_keys))
		return;
	if (sort_keys_have_edges(&keys) != sort_keys_have_edges(&rows->keys) ||
	    (sort_keys_have_edges(&keys) && sort_keys_have_scope(&keys, KEY_FRAME))) {
		screen_status(view->screen, "The keys of edges go with -b, and no others do");
	} else if (sort_keys_have_scope(&keys, KEY_PARENT) && !rows->parent) {
		screen_status(view->screen, "The key 'parent' needs --parent REGEX");
	} else {
		rows->keys = keys;
		rows->children |= keys.wants_children;
	}
}

static void prompt_for_limit(struct report_screen *view)
{
	struct report_options *report = &view->options.report;
	AUTO_FREE char *text = prompt_read(view->screen, "Hide what is under (percent)", "");
	double percent;

	if (!text)
		return;
	if (parse_percent(text, 100, &percent)) {
		screen_status(view->screen, "'%s' is no percentage from 0 to 100", text);
		return;
	}
	report->percent_limit = report->graph.threshold = percent;
	report->graph.has_threshold = true;
}

/* False for a key that changes no option. */
static bool change_option(struct report_screen *view, int key)
{
	struct tui_options *options = &view->options;
	struct call_graph_option *graph = &options->report.graph;
	bool has_counts = view->selection->count_column >= 0;

	switch (key) {
	case 'o':
		graph->order = view->report->options.graph.order == ORDER_CALLER ? ORDER_CALLEE :
										   ORDER_CALLER;
		graph->has_order = true;
		break;
	case 'g':
		graph->type = graph->type >= GRAPH_FOLDED ? GRAPH_FRACTAL : graph->type + 1;
		break;
	case 'v':
		graph->value = graph->value >= (has_counts ? VALUE_COUNT : VALUE_PERIOD) ?
				       VALUE_PERCENT :
				       graph->value + 1;
		break;
	case 'S':
		options->report.rows.children = !options->report.rows.children &&
						!sort_keys_have_edges(&options->report.rows.keys);
		break;
	case 's':
		prompt_for_keys(view);
		break;
	case 'L':
		prompt_for_limit(view);
		break;
	case 'F':
		options->selection.relative ^= true;
		break;
	case 'n':
		options->text.show_weight = options->text.show_count = !options->text.show_count;
		break;
	case 'i':
		options->selection.filter.no_inline ^= true;
		break;
	case 'j':
		options->selection.filter.script_frames ^= true;
		break;
	case 'V':
		options->text.full_names ^= true;
		break;
	case 'T':
		options->selection.column =
			(options->selection.column + 1) % profile_type_count(view->profile);
		break;
	default:
		return false;
	}
	if (report_screen_rebuild(view))
		options->selection.column = view->selection->column;
	if (key == 'S')
		view->list.cursor = 0;
	return true;
}

static void zoom_in(struct report_screen *view, struct zoom zoom, const char *name)
{
	if (!zoom_push(&view->zooms, zoom, name)) {
		screen_status(view->screen, "'%s' is not a regular expression", name);
		return;
	}
	*view->search = '\0';
	report_screen_rebuild(view);
}

/* The last pattern is offered again, to be extended. */
static void prompt_for_frames(struct report_screen *view, struct zoom zoom, const char *question)
{
	int last = zoom_find(view->zooms, zoom.kind);
	AUTO_FREE char *pattern =
		prompt_read(view->screen, question, last < 0 ? "" : view->zooms[last].names[0]);

	if (pattern)
		zoom_in(view, zoom, pattern);
}

/* False where there is no zoom at @position. */
static bool zoom_out(struct report_screen *view, int position)
{
	if (position < 0)
		return false;
	zoom_remove(view->zooms, position);
	report_screen_rebuild(view);
	return true;
}

static void go_back(struct report_screen *view)
{
	if (*view->search) {
		*view->search = '\0';
		report_screen_rebuild(view);
	} else if (!zoom_out(view, arrlen(view->zooms) - 1) && !range_keys_clear(view)) {
		screen_status(view->screen, "q quits");
	}
}

static void zoom_into_thread(struct report_screen *view, const struct entry *entry)
{
	static const struct zoom labels[] = {
		{ ZOOM_LABEL, LABEL_TID, FILTER_TID },
		{ ZOOM_LABEL, LABEL_PID, FILTER_PID },
		{ ZOOM_LABEL, LABEL_COMM, FILTER_COMM },
		{ ZOOM_LABEL, LABEL_CONTAINER, FILTER_CONTAINER },
		{ ZOOM_LABEL, LABEL_CGROUP, FILTER_CGROUP },
		{ ZOOM_LABEL, LABEL_STATE, FILTER_STATE },
	};

	for (size_t i = 0; i < ARRAY_SIZE(labels); i++) {
		const struct display_name *cell = entry_cell(entry, labels[i].subject);
		int last = zoom_find(view->zooms, ZOOM_LABEL);

		if (!cell)
			continue;
		if (last >= 0 && view->zooms[last].label == labels[i].label)
			zoom_out(view, last);
		else
			zoom_in(view, labels[i], cell->text);
		return;
	}
	screen_status(view->screen, "This row is of all threads: sort by tid or comm with s");
}

static void zoom_into_dso(struct report_screen *view, const struct entry *entry)
{
	const struct display_name *function = entry_function(entry),
				  *cell = entry_cell(entry, "dso");

	if (function)
		zoom_in(view, dso_zoom, *function->dso ? function->dso : FRAME_NAME_UNKNOWN);
	else if (cell)
		zoom_in(view, dso_zoom, cell->text);
	else
		screen_status(view->screen, "There is no library at the cursor");
}

static void handle_function_key(struct report_screen *view, const struct display_name *function,
				int key)
{
	if (!function) {
		screen_status(view->screen, "There is no function at the cursor");
	} else if (key == 'a') {
		annotate_screen_run(view->screen, &view->options, view->selection, function);
	} else if (key == 'b') {
		calls_screen_run(view->screen, &view->options, view->selection, function);
	} else {
		zoom_in(view, (struct zoom){ ZOOM_FUNCTION, "function", .dso = function->dso },
			function->text);
		view->list.cursor = 0;
	}
}

static void handle_entry_key(struct report_screen *view, const struct entry *entry, int key)
{
	struct expanded_rows *expanded_rows = &view->expanded_rows;
	size_t *cursor = &view->list.cursor;

	switch (key) {
	case KEY_ENTER:
	case '+':
		expanded_rows_toggle(expanded_rows, *cursor);
		break;
	case KEY_RIGHT:
		if (entry->can_open && !entry->open)
			expanded_rows_toggle(expanded_rows, *cursor);
		else
			++*cursor;
		break;
	case KEY_LEFT:
		if (entry->open)
			expanded_rows_toggle(expanded_rows, *cursor);
		else
			*cursor = expanded_rows_parent(expanded_rows, *cursor);
		break;
	case 'e':
		expanded_rows_open_below(expanded_rows, *cursor);
		break;
	case 'c':
		if (!entry->open)
			*cursor = expanded_rows_parent(expanded_rows, *cursor);
		expanded_rows_close_below(expanded_rows, *cursor);
		break;
	case 'E':
	case 'C': {
		while (key == 'C' && expanded_rows_parent(expanded_rows, *cursor) != *cursor)
			*cursor = expanded_rows_parent(expanded_rows, *cursor);

		uint64_t stay = expanded_rows->entries[*cursor].key;

		(key == 'E' ? expanded_rows_open_all : expanded_rows_close_all)(expanded_rows);
		*cursor = expanded_rows_find(expanded_rows, stay, 0);
		break;
	}
	case 't':
		zoom_into_thread(view, entry);
		break;
	case 'd':
		zoom_into_dso(view, entry);
		break;
	case 'a':
	case 'b':
	case 'r':
		handle_function_key(view, entry_function(entry), key);
		break;
	}
}

static void save(struct report_screen *view)
{
	char name[sizeof("stacktally-YYYYMMDD-HHMMSS.pb.gz")];
	struct tm now;

	strftime(name, sizeof(name), "stacktally-%Y%m%d-%H%M%S.pb.gz",
		 localtime_r(&(time_t){ time(NULL) }, &now));

	AUTO_FREE char *path = prompt_read(view->screen, "Save as", name);

	if (path && !view->options.live->save(view->profile, path))
		screen_status(view->screen, "Saved %s", path);
}

static bool handle_live_key(struct report_screen *view, const struct tui_live_source *live, int key)
{
	if (key == 'p' || key == 'f') {
		view->paused ^= true;
	} else if (key == 'z') {
		live->zero(live->context);
		view->paused = false;
	} else if (key == 'w') {
		save(view);
	} else {
		return false;
	}
	return true;
}

void report_screen_handle_key(struct report_screen *view, int key)
{
	const struct tui_live_source *live = view->options.live;
	const struct entry *entry = report_screen_entry(view);

	if (change_option(view, key) || (live && handle_live_key(view, live, key)))
		return;
	if ((key == 'd' || key == 'k') && zoom_out(view, zoom_find(view->zooms, ZOOM_DSO)))
		return;
	if (key == '?' || key == 'h' || key == KEY_F(1))
		pager_show_text(view->screen, "Keys", help);
	else if (key == 'l')
		pager_show_text(view->screen, "Messages",
				*terminal_guard_all_messages() ? terminal_guard_all_messages() :
								 "None.");
	else if (key == 'u')
		summary_screen_run(view->screen, &view->options, view->selection);
	else if (key == 'R')
		range_keys_run(view);
	else if (key == '/')
		search(view);
	else if (key == KEY_ESCAPE || key == KEY_BACKSPACE)
		go_back(view);
	else if (key == 'x')
		prompt_for_frames(view, (struct zoom){ ZOOM_HIDE, "hide" },
				  "Hide frames that match");
	else if (key == 'X')
		prompt_for_frames(view, (struct zoom){ ZOOM_SHOW, "show" },
				  "Show only frames that match");
	else if (key == 'k')
		zoom_in(view, dso_zoom, MAPPING_KERNEL);
	else if (entry)
		handle_entry_key(view, entry, key);
}
