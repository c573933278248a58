/* What the keys do on the page of rows. They are perf's where perf has one. */
#include <string.h>
#include <time.h>

#include "base/containers.h"
#include "tui/rescue.h"
#include "tui/sheet.h"
#include "tui/state.h"

static const struct zoom dso_zoom = { ZOOM_DSO, "dso" };

static const char help[] = "Moving\n"
			   "  Up Down PgUp PgDn Space Home End\n"
			   "  < >      scroll sideways\n"
			   "  /        show only rows with some text\n"
			   "  Esc      end the search, or zoom out\n"
			   "  q        quit, or leave a page\n"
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
			   "  F        shares of the zoom, or of everything\n"
			   "Rows\n"
			   "  S        sort by Children or by Self\n"
			   "  s        choose the sort keys\n"
			   "  L        hide what is under a percentage\n"
			   "  n        Self in samples and in time\n"
			   "  i        fold inlined calls into their callers\n"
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

static void search(struct tui *tui)
{
	enum answer answer;

	do {
		tui_draw_rows(tui);
		answer = ask_step(&tui->screen, "Search", &tui->search);
		if (answer == ANSWER_WITHDRAWN)
			*tui->search = '\0';
		tui_relist(tui);
		tui->list.cursor = 0;
	} while (answer == ANSWER_OPEN);
}

static void ask_for_keys(struct tui *tui)
{
	struct histogram_options *rows = &tui->options.report.rows;
	AUTO_FREE char *text = ask(&tui->screen, "Sort keys, such as pid,tid,dso,sym", "");
	struct sort_keys keys = {};

	if (!text || sort_keys_parse(&keys, text))
		return;
	if (sort_keys_have_edges(&keys) != sort_keys_have_edges(&rows->keys) ||
	    (sort_keys_have_edges(&keys) && sort_keys_have_scope(&keys, KEY_FRAME))) {
		screen_notice(&tui->screen, "The keys of edges go with -b, and no others do");
	} else if (sort_keys_have_scope(&keys, KEY_PARENT) && !rows->parent) {
		screen_notice(&tui->screen, "The key 'parent' needs --parent REGEX");
	} else {
		rows->keys = keys;
		rows->children |= keys.wants_children;
	}
}

static void ask_for_limit(struct tui *tui)
{
	struct report_options *report = &tui->options.report;
	AUTO_FREE char *text = ask(&tui->screen, "Hide what is under (percent)", "");
	double percent;

	if (!text)
		return;
	if (parse_percent(text, 100, &percent)) {
		screen_notice(&tui->screen, "'%s' is no percentage from 0 to 100", text);
		return;
	}
	report->percent_limit = report->graph.threshold = percent;
	report->graph.has_threshold = true;
}

/* False for a key that changes no option. */
static bool change_option(struct tui *tui, int key)
{
	struct tui_options *options = &tui->options;
	struct call_graph_option *graph = &options->report.graph;
	bool has_counts = tui->selection->count_column >= 0;

	switch (key) {
	case 'o':
		graph->order = tui->report->options.graph.order == ORDER_CALLER ? ORDER_CALLEE :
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
		ask_for_keys(tui);
		break;
	case 'L':
		ask_for_limit(tui);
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
	case 'V':
		options->text.full_names ^= true;
		break;
	case 'T':
		options->selection.column =
			(options->selection.column + 1) % profile_type_count(tui->profile);
		break;
	default:
		return false;
	}
	if (tui_rebuild(tui))
		options->selection.column = tui->selection->column;
	if (key == 'S')
		tui->list.cursor = 0;
	return true;
}

static void zoom_in(struct tui *tui, struct zoom zoom, const char *name)
{
	if (!zoom_push(&tui->zooms, zoom, name)) {
		screen_notice(&tui->screen, "Cannot zoom into a name that is not valid text");
		return;
	}
	*tui->search = '\0';
	tui_rebuild(tui);
}

/* False where there is no zoom at @position. */
static bool zoom_out(struct tui *tui, int position)
{
	if (position < 0)
		return false;
	zoom_remove(tui->zooms, position);
	tui_rebuild(tui);
	return true;
}

static void go_back(struct tui *tui)
{
	if (*tui->search) {
		*tui->search = '\0';
		tui_rebuild(tui);
	} else if (!zoom_out(tui, arrlen(tui->zooms) - 1)) {
		screen_notice(&tui->screen, "q quits");
	}
}

static void zoom_into_thread(struct tui *tui, const struct entry *entry)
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
		int last = zoom_find(tui->zooms, ZOOM_LABEL);

		if (!cell)
			continue;
		if (last >= 0 && tui->zooms[last].label == labels[i].label)
			zoom_out(tui, last);
		else
			zoom_in(tui, labels[i], cell->text);
		return;
	}
	screen_notice(&tui->screen, "This row is of all threads: sort by tid or comm with s");
}

static void zoom_into_dso(struct tui *tui, const struct entry *entry)
{
	const struct display_name *function = entry_function(entry),
				  *cell = entry_cell(entry, "dso");

	if (function)
		zoom_in(tui, dso_zoom, *function->dso ? function->dso : FRAME_NAME_UNKNOWN);
	else if (cell)
		zoom_in(tui, dso_zoom, cell->text);
	else
		screen_notice(&tui->screen, "There is no library at the cursor");
}

static void obey_about_function(struct tui *tui, const struct display_name *function, int key)
{
	if (!function) {
		screen_notice(&tui->screen, "There is no function at the cursor");
	} else if (key == 'a') {
		tui_show_annotation(tui, function);
	} else if (key == 'b') {
		tui_show_calls(tui, function);
	} else {
		zoom_in(tui, (struct zoom){ ZOOM_FUNCTION, "function" }, function->text);
		tui->list.cursor = 0;
	}
}

static void obey_about_entry(struct tui *tui, const struct entry *entry, int key)
{
	struct expanded_rows *expanded_rows = &tui->expanded_rows;
	size_t *cursor = &tui->list.cursor;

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
		zoom_into_thread(tui, entry);
		break;
	case 'd':
		zoom_into_dso(tui, entry);
		break;
	case 'a':
	case 'b':
	case 'r':
		obey_about_function(tui, entry_function(entry), key);
		break;
	}
}

static void save(struct tui *tui)
{
	char name[sizeof("stacktally-YYYYMMDD-HHMMSS.pb.gz")];
	struct tm now;

	strftime(name, sizeof(name), "stacktally-%Y%m%d-%H%M%S.pb.gz",
		 localtime_r(&(time_t){ time(NULL) }, &now));

	AUTO_FREE char *path = ask(&tui->screen, "Save as", name);

	if (path && !tui->options.feed->save(tui->profile, path))
		screen_notice(&tui->screen, "Saved %s", path);
}

static bool obey_about_feed(struct tui *tui, const struct tui_feed *feed, int key)
{
	if (key == 'p' || key == 'f') {
		tui->paused ^= true;
	} else if (key == 'z') {
		feed->zero(feed->context);
		tui->paused = false;
	} else if (key == 'w') {
		save(tui);
	} else {
		return false;
	}
	return true;
}

void tui_obey(struct tui *tui, int key)
{
	const struct tui_feed *feed = tui->options.feed;
	const struct entry *entry = tui_entry(tui);

	if (change_option(tui, key) || (feed && obey_about_feed(tui, feed, key)))
		return;
	if ((key == 'd' || key == 'k') && zoom_out(tui, zoom_find(tui->zooms, ZOOM_DSO)))
		return;
	if (key == '?' || key == 'h' || key == KEY_F(1))
		sheet_browse_text(&tui->screen, "Keys", help);
	else if (key == 'l')
		sheet_browse_text(&tui->screen, "Messages",
				  *rescue_all_messages() ? rescue_all_messages() : "None.");
	else if (key == '/')
		search(tui);
	else if (key == KEY_ESCAPE || key == KEY_BACKSPACE)
		go_back(tui);
	else if (key == 'k')
		zoom_in(tui, dso_zoom, MAPPING_KERNEL);
	else if (entry)
		obey_about_entry(tui, entry, key);
}
