/* What the keys do on the page of rows. They are perf's where perf has one. */
#include <string.h>
#include <time.h>

#include "base/containers.h"
#include "view/browser_rescue.h"
#include "view/browser_sheet.h"
#include "view/browser_state.h"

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

static void search(struct browser *browser)
{
	enum answer answer;

	do {
		browser_draw_rows(browser);
		answer = ask_step(&browser->screen, "Search", &browser->search);
		if (answer == ANSWER_WITHDRAWN)
			*browser->search = '\0';
		browser_relist(browser);
		browser->list.cursor = 0;
	} while (answer == ANSWER_OPEN);
}

static void ask_for_keys(struct browser *browser)
{
	struct histogram_options *rows = &browser->options.report.rows;
	AUTO_FREE char *text = ask(&browser->screen, "Sort keys, such as pid,tid,dso,sym", "");
	struct sort_keys keys = {};

	if (!text || sort_keys_parse(&keys, text))
		return;
	if (sort_keys_have_edges(&keys) != sort_keys_have_edges(&rows->keys) ||
	    (sort_keys_have_edges(&keys) && sort_keys_have_scope(&keys, KEY_FRAME))) {
		screen_notice(&browser->screen, "The keys of edges go with -b, and no others do");
	} else if (sort_keys_have_scope(&keys, KEY_PARENT) && !rows->parent) {
		screen_notice(&browser->screen, "The key 'parent' needs --parent REGEX");
	} else {
		rows->keys = keys;
		rows->children |= keys.wants_children;
	}
}

static void ask_for_limit(struct browser *browser)
{
	struct report_options *report = &browser->options.report;
	AUTO_FREE char *text = ask(&browser->screen, "Hide what is under (percent)", "");
	double percent;

	if (!text)
		return;
	if (parse_percent(text, 100, &percent)) {
		screen_notice(&browser->screen, "'%s' is no percentage from 0 to 100", text);
		return;
	}
	report->percent_limit = report->graph.threshold = percent;
	report->graph.has_threshold = true;
}

/* False for a key that changes no option. */
static bool change_option(struct browser *browser, int key)
{
	struct browser_options *options = &browser->options;
	struct call_graph_option *graph = &options->report.graph;
	bool has_counts = browser->selection->count_column >= 0;

	switch (key) {
	case 'o':
		graph->order = browser->report->options.graph.order == ORDER_CALLER ? ORDER_CALLEE :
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
		ask_for_keys(browser);
		break;
	case 'L':
		ask_for_limit(browser);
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
			(options->selection.column + 1) % profile_type_count(browser->profile);
		break;
	default:
		return false;
	}
	if (browser_rebuild(browser))
		options->selection.column = browser->selection->column;
	if (key == 'S')
		browser->list.cursor = 0;
	return true;
}

static void zoom_in(struct browser *browser, struct zoom zoom, const char *name)
{
	if (!zoom_push(&browser->zooms, zoom, name)) {
		screen_notice(&browser->screen, "Cannot zoom into a name that is not valid text");
		return;
	}
	*browser->search = '\0';
	browser_rebuild(browser);
}

/* False where there is no zoom at @position. */
static bool zoom_out(struct browser *browser, int position)
{
	if (position < 0)
		return false;
	zoom_remove(browser->zooms, position);
	browser_rebuild(browser);
	return true;
}

static void go_back(struct browser *browser)
{
	if (*browser->search) {
		*browser->search = '\0';
		browser_rebuild(browser);
	} else if (!zoom_out(browser, arrlen(browser->zooms) - 1)) {
		screen_notice(&browser->screen, "q quits");
	}
}

static void zoom_into_thread(struct browser *browser, const struct entry *entry)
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
		const struct term *cell = entry_cell(entry, labels[i].subject);
		int last = zoom_find(browser->zooms, ZOOM_LABEL);

		if (!cell)
			continue;
		if (last >= 0 && browser->zooms[last].label == labels[i].label)
			zoom_out(browser, last);
		else
			zoom_in(browser, labels[i], cell->text);
		return;
	}
	screen_notice(&browser->screen, "This row is of all threads: sort by tid or comm with s");
}

static void zoom_into_dso(struct browser *browser, const struct entry *entry)
{
	const struct term *function = entry_function(entry), *cell = entry_cell(entry, "dso");

	if (function)
		zoom_in(browser, dso_zoom, *function->dso ? function->dso : FRAME_NAME_UNKNOWN);
	else if (cell)
		zoom_in(browser, dso_zoom, cell->text);
	else
		screen_notice(&browser->screen, "There is no library at the cursor");
}

static void obey_about_function(struct browser *browser, const struct term *function, int key)
{
	if (!function) {
		screen_notice(&browser->screen, "There is no function at the cursor");
	} else if (key == 'a') {
		browser_show_annotation(browser, function);
	} else if (key == 'b') {
		browser_show_calls(browser, function);
	} else {
		zoom_in(browser, (struct zoom){ ZOOM_FUNCTION, "function" }, function->text);
		browser->list.cursor = 0;
	}
}

static void obey_about_entry(struct browser *browser, const struct entry *entry, int key)
{
	struct unfolding *unfolding = &browser->unfolding;
	size_t *cursor = &browser->list.cursor;

	switch (key) {
	case KEY_ENTER:
	case '+':
		unfolding_toggle(unfolding, *cursor);
		break;
	case KEY_RIGHT:
		if (entry->can_open && !entry->open)
			unfolding_toggle(unfolding, *cursor);
		else
			++*cursor;
		break;
	case KEY_LEFT:
		if (entry->open)
			unfolding_toggle(unfolding, *cursor);
		else
			*cursor = unfolding_parent(unfolding, *cursor);
		break;
	case 'e':
		unfolding_open_below(unfolding, *cursor);
		break;
	case 'c':
		if (!entry->open)
			*cursor = unfolding_parent(unfolding, *cursor);
		unfolding_close_below(unfolding, *cursor);
		break;
	case 'E':
	case 'C': {
		while (key == 'C' && unfolding_parent(unfolding, *cursor) != *cursor)
			*cursor = unfolding_parent(unfolding, *cursor);

		uint64_t stay = unfolding->entries[*cursor].key;

		(key == 'E' ? unfolding_open_all : unfolding_close_all)(unfolding);
		*cursor = unfolding_find(unfolding, stay, 0);
		break;
	}
	case 't':
		zoom_into_thread(browser, entry);
		break;
	case 'd':
		zoom_into_dso(browser, entry);
		break;
	case 'a':
	case 'b':
	case 'r':
		obey_about_function(browser, entry_function(entry), key);
		break;
	}
}

static void save(struct browser *browser)
{
	char name[sizeof("stacktally-YYYYMMDD-HHMMSS.pb.gz")];
	struct tm now;

	strftime(name, sizeof(name), "stacktally-%Y%m%d-%H%M%S.pb.gz",
		 localtime_r(&(time_t){ time(NULL) }, &now));

	AUTO_FREE char *path = ask(&browser->screen, "Save as", name);

	if (path && !browser->options.feed->save(browser->profile, path))
		screen_notice(&browser->screen, "Saved %s", path);
}

static bool obey_about_feed(struct browser *browser, const struct browser_feed *feed, int key)
{
	if (key == 'p' || key == 'f') {
		browser->paused ^= true;
	} else if (key == 'z') {
		feed->zero(feed->context);
		browser->paused = false;
	} else if (key == 'w') {
		save(browser);
	} else {
		return false;
	}
	return true;
}

void browser_obey(struct browser *browser, int key)
{
	const struct browser_feed *feed = browser->options.feed;
	const struct entry *entry = browser_entry(browser);

	if (change_option(browser, key) || (feed && obey_about_feed(browser, feed, key)))
		return;
	if ((key == 'd' || key == 'k') && zoom_out(browser, zoom_find(browser->zooms, ZOOM_DSO)))
		return;
	if (key == '?' || key == 'h' || key == KEY_F(1))
		sheet_browse_text(&browser->screen, "Keys", help);
	else if (key == 'l')
		sheet_browse_text(&browser->screen, "Messages",
				  *rescue_all_messages() ? rescue_all_messages() : "None.");
	else if (key == '/')
		search(browser);
	else if (key == KEY_ESCAPE || key == KEY_BACKSPACE)
		go_back(browser);
	else if (key == 'k')
		zoom_in(browser, dso_zoom, MAPPING_KERNEL);
	else if (entry)
		obey_about_entry(browser, entry, key);
}
