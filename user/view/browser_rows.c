/* Draws the browser's first page: rows, and the call graphs of those that are open. */
#include <inttypes.h>
#include <string.h>

#include "base/containers.h"
#include "graph/short_name.h"
#include "view/browser_state.h"

#define INDENT 2
#define GRAPH_MARGIN 2
/* In a narrow window the other columns shrink, and then go, to leave the last this much. */
#define LAST_COLUMN_ROOM 32
#define NARROWEST_COLUMN 5
#define LOWEST_FULL_PAGE 8

struct layout {
	int widths[MAX_SORT_KEYS];
	bool show_count, show_weight;
	/* Levels of indentation that are left out, so that a deep cursor stays in sight. */
	uint32_t hidden_depth;
};

static void shrink_columns(struct layout *layout, size_t count, int room)
{
	for (;;) {
		int *widest = layout->widths, used = 0;

		for (int *width = layout->widths; width < layout->widths + count; width++) {
			used += *width ? *width + 2 : 0;
			widest = *width > *widest ? width : widest;
		}
		if (used <= MAX(room, 0))
			return;
		*widest = *widest > NARROWEST_COLUMN ? *widest - 1 : 0;
	}
}

static struct layout lay_out(const struct browser *browser)
{
	const struct histogram_options *rows = &browser->report->options.rows;
	const struct entry *entry = browser_entry(browser);
	struct layout layout = {
		.show_count =
			browser->options.text.show_count && browser->selection->count_column >= 0,
		.show_weight = browser->options.text.show_weight,
	};
	int figures =
		1 + 9 * (1 + rows->children) + 10 * layout.show_count + 12 * layout.show_weight;
	uint32_t deepest = COLS / 3 / INDENT;

	for (size_t key = 0; key + 1 < rows->keys.count; key++)
		layout.widths[key] = MAX(browser->columns.widths[key],
					 (int)strlen(rows->keys.keys[key]->heading));
	if (!browser->list.shift)
		shrink_columns(&layout, rows->keys.count - 1,
			       COLS - figures - MAX(LAST_COLUMN_ROOM, COLS / 3));
	if (entry && entry->depth > deepest)
		layout.hidden_depth = entry->depth - deepest;
	return layout;
}

static void draw_cell(struct browser *browser, const struct layout *layout, size_t key,
		      enum colour colour, const char *text)
{
	if (key + 1 == browser->report->options.rows.keys.count) {
		screen_print(&browser->screen, colour, "  %s", text);
	} else if (layout->widths[key]) {
		screen_print(&browser->screen, colour, "  ");
		screen_column(&browser->screen, colour, text, layout->widths[key]);
	}
}

static void draw_headings(struct browser *browser, const struct layout *layout, int y)
{
	const struct report_options *options = &browser->report->options;
	struct screen *screen = &browser->screen;

	screen_line(screen, y, browser->list.shift, false);
	screen_print(screen, COLOUR_BOLD, "%s%s%s",
		     options->rows.children ? "  Children     Self" : "  Overhead",
		     layout->show_count ? "   Samples" : "",
		     !layout->show_weight		   ? "" :
		     selection_is_time(browser->selection) ? "        Time" :
							     "      Period");
	for (size_t key = 0; key < options->rows.keys.count; key++) {
		const char *heading = options->rows.keys.keys[key]->heading;

		if (options->hierarchy)
			screen_print(screen, COLOUR_BOLD, "%s%s", key ? " / " : "  ", heading);
		else
			draw_cell(browser, layout, key, COLOUR_BOLD, heading);
	}
}

static double share_of_total(const struct browser *browser, struct tally tally)
{
	return percent_of(tally.weight, browser->selection->total.weight);
}

static void draw_share(struct browser *browser, struct tally tally)
{
	double share = share_of_total(browser, tally);

	screen_print(&browser->screen, wording_heat(share), "%8.2f%%", share);
}

static char fold_mark(const struct entry *entry)
{
	return !entry->can_open ? ' ' : entry->open ? '-' : '+';
}

static void draw_row(struct browser *browser, const struct layout *layout,
		     const struct entry *entry)
{
	const struct report_line *line = entry->line;
	const struct sort_keys *keys = &line->histogram->options.keys;
	struct screen *screen = &browser->screen;

	screen_print(screen, COLOUR_NONE, "%*s%c", (int)entry->depth * INDENT, "",
		     fold_mark(entry));
	if (browser->report->options.rows.children)
		draw_share(browser, line->row->children);
	draw_share(browser, line->row->self);
	if (layout->show_count)
		screen_print(screen, COLOUR_NONE, " %9" PRId64, line->row->self.count);
	if (layout->show_weight) {
		AUTO_FREE char *weight = wording_weight(browser->selection, line->row->self.weight);

		screen_print(screen, COLOUR_NONE, " %11s", weight);
	}
	for (size_t key = line->first_key; key < keys->count; key++) {
		AUTO_FREE char *text = wording_cell(keys->keys[key],
						    histogram_cell(line->histogram, line->row, key),
						    browser->options.text.full_names);

		if (browser->report->options.hierarchy)
			screen_print(screen, COLOUR_NONE, "  %s", text);
		else
			draw_cell(browser, layout, key, COLOUR_NONE, text);
	}
}

static char *word_value(const struct browser *browser, const struct entry *entry)
{
	enum graph_value value = browser->report->options.graph.value;
	struct tally tally = entry->branch.tally;

	if (value == VALUE_PERIOD)
		return wording_weight(browser->selection, tally.weight);
	if (value == VALUE_COUNT)
		return xasprintf("%" PRId64, tally.count);
	return xasprintf("%.2f%%", percent_of(tally.weight, entry->whole));
}

static void draw_name(struct browser *browser, const char *prefix, const struct term *term)
{
	AUTO_FREE char *name = wording_name(term, browser->options.text.full_names);

	screen_print(&browser->screen, COLOUR_NONE, "%s%s", prefix, name);
}

static void draw_branch(struct browser *browser, const struct layout *layout,
			const struct entry *entry)
{
	const struct branch *branch = &entry->branch;
	struct screen *screen = &browser->screen;
	int depth = entry->depth - MIN(entry->depth, layout->hidden_depth);

	screen_print(screen, COLOUR_NONE, "%*s%c", GRAPH_MARGIN + depth * INDENT, "",
		     fold_mark(entry));
	if (entry->kind != ENTRY_SEQUEL) {
		AUTO_FREE char *value = word_value(browser, entry);

		screen_print(screen, wording_heat(share_of_total(browser, branch->tally)), " %s",
			     value);
	}
	if (!branch->node) {
		screen_print(screen, COLOUR_DIM, " %s",
			     branch->kind == BRANCH_SELF ? BRANCH_NAME_SELF : BRANCH_NAME_PRUNED);
	} else if (entry->kind != ENTRY_CHAIN) {
		draw_name(browser, " ", branch->node->term);
	} else if (browser->report->options.graph.type == GRAPH_FOLDED) {
		AUTO_ARRFREE const struct term **path = call_node_path(branch->node);

		array_for_each(term, path)
			draw_name(browser, term == path ? " " : ";", *term);
	}
}

/* What the columns have no room for. */
static void draw_details(struct browser *browser, const struct entry *entry)
{
	const struct term *function = entry_function(entry);
	struct screen *screen = &browser->screen;
	struct tally tally = entry->branch.tally;
	AUTO_FREE char *weight = wording_weight(browser->selection, tally.weight);
	int count_column = browser->selection->count_column;

	screen_line(screen, LINES - 2, browser->list.shift, false);
	screen_print(screen, COLOUR_BOLD, "%.2f%% of total: %s", share_of_total(browser, tally),
		     weight);
	if (count_column >= 0 && (size_t)count_column != browser->selection->column)
		screen_print(screen, COLOUR_BOLD, " in %" PRId64, tally.count);
	if (count_column >= 0)
		screen_print(screen, COLOUR_BOLD, " sample%s", tally.count == 1 ? "" : "s");
	if (function)
		screen_print(screen, COLOUR_DIM, "  %s  %s", function->dso, function->text);
}

static void draw_settings(struct browser *browser, int y)
{
	static const char *const types[] = {
		[GRAPH_FRACTAL] = "fractal", [GRAPH_ABSOLUTE] = "graph", [GRAPH_FLAT] = "flat",
		[GRAPH_FOLDED] = "folded",   [GRAPH_NONE] = "none",
	};
	const struct report_options *options = &browser->report->options;
	struct screen *screen = &browser->screen;

	screen_line(screen, y, 0, false);
	array_for_each(zoom, browser->zooms) {
		AUTO_FREE char *name =
			(zoom->kind == ZOOM_FUNCTION ? short_name : xstrdup)(zoom->names[0]);

		screen_print(screen, COLOUR_BOLD, "[%s %s] ", zoom->subject, name);
	}
	if (*browser->search)
		screen_print(screen, COLOUR_BOLD, "[search %s] ", browser->search);
	screen_print(screen, COLOUR_DIM, "Graph: %s", types[options->graph.type]);
	if (options->graph.type != GRAPH_NONE)
		screen_print(screen, COLOUR_DIM, ", %s first",
			     options->graph.order == ORDER_CALLER ? "callers" : "callees");
	if (browser->options.selection.filter.no_inline)
		screen_print(screen, COLOUR_DIM, ", inlined calls folded");
	if (browser->report->hidden_rows)
		screen_print(screen, COLOUR_DIM, ", %zu rows under %g%% hidden",
			     browser->report->hidden_rows, options->percent_limit);
}

/* Returns the first line below it. */
static int draw_summary(struct browser *browser)
{
	const struct browser_feed *feed = browser->options.feed;
	struct screen *screen = &browser->screen;
	int y = 0;

	for (const char *line = browser->summary; *line; y++) {
		int length = strcspn(line, "\n");

		screen_line(screen, y, 0, !y);
		if (!y && feed)
			screen_print(screen, COLOUR_BOLD, "[%s] ",
				     browser->paused ? "paused" : feed->state(feed->context));
		screen_print(screen, COLOUR_NONE, "%.*s", length, line);
		line += length + 1;
	}
	/* The line on flawed samples comes and goes, and must not shake the rows. */
	y = feed ? MAX(y, 2) : y;
	draw_settings(browser, y);
	return y + 1;
}

static const char *why_empty(const struct browser *browser)
{
	if (browser->options.feed && !browser->profile->duration_ns)
		return "No samples yet.";
	if (!browser->selection->whole.weight)
		return browser->options.feed ? "No samples: nothing in the scope has run lately." :
					       "The profile has no samples.";
	if (!browser->selection->kept.weight)
		return "No sample matches the filter.";
	if (browser->report->lines)
		return "No row matches the search. Esc ends it.";
	return browser->report->hidden_rows ? "All rows are under the limit. L changes it." :
					      "No sample makes a row with these options.";
}

void browser_draw_rows(struct browser *browser)
{
	struct screen *screen = &browser->screen;
	struct list *list = &browser->list;
	struct layout layout = lay_out(browser);
	bool roomy = LINES >= LOWEST_FULL_PAGE;

	erase();

	int y = roomy ? draw_summary(browser) : 0;

	draw_headings(browser, &layout, y);
	list_lay_out(list, arrlenu(browser->unfolding.entries), y + 1, 1 + roomy);
	draw_last_line(
		screen,
		browser->options.feed ?
			"? help  Enter open  / search  b calls  a annotate  p pause  w save  q quit" :
			"? help  Enter open  / search  b calls  a annotate  r t d zoom  Esc back  q quit");
	for (size_t i = list->top; list_line(screen, list, i); i++) {
		const struct entry *entry = &browser->unfolding.entries[i];

		(entry->kind == ENTRY_ROW ? draw_row : draw_branch)(browser, &layout, entry);
	}
	if (!list->count) {
		screen_line(screen, list->first_y, 0, false);
		screen_print(screen, COLOUR_NONE, "%s", why_empty(browser));
	} else if (roomy) {
		draw_details(browser, browser_entry(browser));
	}
}
