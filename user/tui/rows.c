/* Draws the TUI's first page: rows, and the call graphs of those that are open. */
#include <inttypes.h>
#include <string.h>

#include "base/containers.h"
#include "graph/short_name.h"
#include "tui/state.h"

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

static struct layout lay_out(const struct tui *tui)
{
	const struct histogram_options *rows = &tui->report->options.rows;
	const struct entry *entry = tui_entry(tui);
	struct layout layout = {
		.show_count = tui->options.text.show_count && tui->selection->count_column >= 0,
		.show_weight = tui->options.text.show_weight,
	};
	int figures =
		1 + 9 * (1 + rows->children) + 10 * layout.show_count + 12 * layout.show_weight;
	uint32_t deepest = COLS / 3 / INDENT;

	for (size_t key = 0; key + 1 < rows->keys.count; key++)
		layout.widths[key] =
			MAX(tui->columns.widths[key], (int)strlen(rows->keys.keys[key]->heading));
	if (!tui->list.shift)
		shrink_columns(&layout, rows->keys.count - 1,
			       COLS - figures - MAX(LAST_COLUMN_ROOM, COLS / 3));
	if (entry && entry->depth > deepest)
		layout.hidden_depth = entry->depth - deepest;
	return layout;
}

static void draw_cell(struct tui *tui, const struct layout *layout, size_t key, enum colour colour,
		      const char *text)
{
	if (key + 1 == tui->report->options.rows.keys.count) {
		screen_print(&tui->screen, colour, "  %s", text);
	} else if (layout->widths[key]) {
		screen_print(&tui->screen, colour, "  ");
		screen_column(&tui->screen, colour, text, layout->widths[key]);
	}
}

static void draw_headings(struct tui *tui, const struct layout *layout, int y)
{
	const struct report_options *options = &tui->report->options;
	struct screen *screen = &tui->screen;

	screen_line(screen, y, tui->list.shift, false);
	screen_print(screen, COLOUR_BOLD, "%s%s%s",
		     options->rows.children ? "  Children     Self" : "  Overhead",
		     layout->show_count ? "   Samples" : "",
		     !layout->show_weight	       ? "" :
		     selection_is_time(tui->selection) ? "        Time" :
							 "      Period");
	for (size_t key = 0; key < options->rows.keys.count; key++) {
		const char *heading = options->rows.keys.keys[key]->heading;

		if (options->hierarchy)
			screen_print(screen, COLOUR_BOLD, "%s%s", key ? " / " : "  ", heading);
		else
			draw_cell(tui, layout, key, COLOUR_BOLD, heading);
	}
}

static double share_of_total(const struct tui *tui, struct tally tally)
{
	return percent_of(tally.weight, tui->selection->total.weight);
}

static void draw_share(struct tui *tui, struct tally tally)
{
	double share = share_of_total(tui, tally);

	screen_print(&tui->screen, wording_heat(share), "%8.2f%%", share);
}

static char fold_mark(const struct entry *entry)
{
	return !entry->can_open ? ' ' : entry->open ? '-' : '+';
}

static void draw_row(struct tui *tui, const struct layout *layout, const struct entry *entry)
{
	const struct report_line *line = entry->line;
	const struct sort_keys *keys = &line->histogram->options.keys;
	struct screen *screen = &tui->screen;

	screen_print(screen, COLOUR_NONE, "%*s%c", (int)entry->depth * INDENT, "",
		     fold_mark(entry));
	if (tui->report->options.rows.children)
		draw_share(tui, line->row->children);
	draw_share(tui, line->row->self);
	if (layout->show_count)
		screen_print(screen, COLOUR_NONE, " %9" PRId64, line->row->self.count);
	if (layout->show_weight) {
		AUTO_FREE char *weight = wording_weight(tui->selection, line->row->self.weight);

		screen_print(screen, COLOUR_NONE, " %11s", weight);
	}
	for (size_t key = line->first_key; key < keys->count; key++) {
		AUTO_FREE char *text = wording_cell(keys->keys[key],
						    histogram_cell(line->histogram, line->row, key),
						    tui->options.text.full_names);

		if (tui->report->options.hierarchy)
			screen_print(screen, COLOUR_NONE, "  %s", text);
		else
			draw_cell(tui, layout, key, COLOUR_NONE, text);
	}
}

static char *word_value(const struct tui *tui, const struct entry *entry)
{
	enum graph_value value = tui->report->options.graph.value;
	struct tally tally = entry->branch.tally;

	if (value == VALUE_PERIOD)
		return wording_weight(tui->selection, tally.weight);
	if (value == VALUE_COUNT)
		return xasprintf("%" PRId64, tally.count);
	return xasprintf("%.2f%%", percent_of(tally.weight, entry->whole));
}

static void draw_name(struct tui *tui, const char *prefix, const struct display_name *display_name)
{
	AUTO_FREE char *name = wording_name(display_name, tui->options.text.full_names);

	screen_print(&tui->screen, COLOUR_NONE, "%s%s", prefix, name);
}

static void draw_branch(struct tui *tui, const struct layout *layout, const struct entry *entry)
{
	const struct branch *branch = &entry->branch;
	struct screen *screen = &tui->screen;
	int depth = entry->depth - MIN(entry->depth, layout->hidden_depth);

	screen_print(screen, COLOUR_NONE, "%*s%c", GRAPH_MARGIN + depth * INDENT, "",
		     fold_mark(entry));
	if (entry->kind != ENTRY_SEQUEL) {
		AUTO_FREE char *value = word_value(tui, entry);

		screen_print(screen, wording_heat(share_of_total(tui, branch->tally)), " %s",
			     value);
	}
	if (!branch->node) {
		screen_print(screen, COLOUR_DIM, " %s",
			     branch->kind == BRANCH_SELF ? BRANCH_NAME_SELF : BRANCH_NAME_PRUNED);
	} else if (entry->kind != ENTRY_CHAIN) {
		draw_name(tui, " ", branch->node->display_name);
	} else if (tui->report->options.graph.type == GRAPH_FOLDED) {
		AUTO_ARRFREE const struct display_name **path = call_node_path(branch->node);

		array_for_each(display_name, path)
			draw_name(tui, display_name == path ? " " : ";", *display_name);
	}
}

/* What the columns have no room for. */
static void draw_details(struct tui *tui, const struct entry *entry)
{
	const struct display_name *function = entry_function(entry);
	struct screen *screen = &tui->screen;
	struct tally tally = entry->branch.tally;
	AUTO_FREE char *weight = wording_weight(tui->selection, tally.weight);
	int count_column = tui->selection->count_column;

	screen_line(screen, LINES - 2, tui->list.shift, false);
	screen_print(screen, COLOUR_BOLD, "%.2f%% of total: %s", share_of_total(tui, tally),
		     weight);
	if (count_column >= 0 && (size_t)count_column != tui->selection->column)
		screen_print(screen, COLOUR_BOLD, " in %" PRId64, tally.count);
	if (count_column >= 0)
		screen_print(screen, COLOUR_BOLD, " sample%s", tally.count == 1 ? "" : "s");
	if (function)
		screen_print(screen, COLOUR_DIM, "  %s  %s", function->dso, function->text);
}

static void draw_settings(struct tui *tui, int y)
{
	static const char *const types[] = {
		[GRAPH_FRACTAL] = "fractal", [GRAPH_ABSOLUTE] = "graph", [GRAPH_FLAT] = "flat",
		[GRAPH_FOLDED] = "folded",   [GRAPH_NONE] = "none",
	};
	const struct report_options *options = &tui->report->options;
	struct screen *screen = &tui->screen;

	screen_line(screen, y, 0, false);
	array_for_each(zoom, tui->zooms) {
		AUTO_FREE char *name =
			(zoom->kind == ZOOM_FUNCTION ? short_name : xstrdup)(zoom->names[0]);

		screen_print(screen, COLOUR_BOLD, "[%s %s] ", zoom->subject, name);
	}
	if (*tui->search)
		screen_print(screen, COLOUR_BOLD, "[search %s] ", tui->search);
	screen_print(screen, COLOUR_DIM, "Graph: %s", types[options->graph.type]);
	if (options->graph.type != GRAPH_NONE)
		screen_print(screen, COLOUR_DIM, ", %s first",
			     options->graph.order == ORDER_CALLER ? "callers" : "callees");
	if (tui->options.selection.filter.no_inline)
		screen_print(screen, COLOUR_DIM, ", inlined calls folded");
	if (tui->report->hidden_rows)
		screen_print(screen, COLOUR_DIM, ", %zu rows under %g%% hidden",
			     tui->report->hidden_rows, options->percent_limit);
}

/* Returns the first line below it. */
static int draw_summary(struct tui *tui)
{
	const struct tui_feed *feed = tui->options.feed;
	struct screen *screen = &tui->screen;
	int y = 0;

	for (const char *line = tui->summary; *line; y++) {
		int length = strcspn(line, "\n");

		screen_line(screen, y, 0, !y);
		if (!y && feed)
			screen_print(screen, COLOUR_BOLD, "[%s] ",
				     tui->paused ? "paused" : feed->state(feed->context));
		screen_print(screen, COLOUR_NONE, "%.*s", length, line);
		line += length + 1;
	}
	/* The line on flawed samples comes and goes, and must not shake the rows. */
	y = feed ? MAX(y, 2) : y;
	draw_settings(tui, y);
	return y + 1;
}

static const char *why_empty(const struct tui *tui)
{
	if (tui->options.feed && !tui->profile->duration_ns)
		return "No samples yet.";
	if (!tui->selection->whole.weight)
		return tui->options.feed ? "No samples: nothing in the scope has run lately." :
					   "The profile has no samples.";
	if (!tui->selection->kept.weight)
		return "No sample matches the filter.";
	if (tui->report->lines)
		return "No row matches the search. Esc ends it.";
	return tui->report->hidden_rows ? "All rows are under the limit. L changes it." :
					  "No sample makes a row with these options.";
}

void tui_draw_rows(struct tui *tui)
{
	struct screen *screen = &tui->screen;
	struct list *list = &tui->list;
	struct layout layout = lay_out(tui);
	bool roomy = LINES >= LOWEST_FULL_PAGE;

	erase();

	int y = roomy ? draw_summary(tui) : 0;

	draw_headings(tui, &layout, y);
	list_lay_out(list, arrlenu(tui->expanded_rows.entries), y + 1, 1 + roomy);
	draw_last_line(
		screen,
		tui->options.feed ?
			"? help  Enter open  / search  b calls  a annotate  p pause  w save  q quit" :
			"? help  Enter open  / search  b calls  a annotate  r t d zoom  Esc back  q quit");
	for (size_t i = list->top; list_line(screen, list, i); i++) {
		const struct entry *entry = &tui->expanded_rows.entries[i];

		(entry->kind == ENTRY_ROW ? draw_row : draw_branch)(tui, &layout, entry);
	}
	if (!list->count) {
		screen_line(screen, list->first_y, 0, false);
		screen_print(screen, COLOUR_NONE, "%s", why_empty(tui));
	} else if (roomy) {
		draw_details(tui, tui_entry(tui));
	}
}
