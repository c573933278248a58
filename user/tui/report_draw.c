#include "tui/report_draw.h"

#include <inttypes.h>
#include <string.h>

#include "base/containers.h"
#include "graph/short_name.h"

#define INDENT 2
#define GRAPH_MARGIN 2
/* In a narrow window the other columns shrink, and then go, to leave the last this much. */
#define MIN_LAST_COLUMN_WIDTH 32
#define MIN_COLUMN_WIDTH 5
#define MIN_LINES_FOR_HEADER 8
#define MIN_LINES_FOR_STRIP 10
#define MIN_LINES_FOR_SUMMARY 20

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
		*widest = *widest > MIN_COLUMN_WIDTH ? *widest - 1 : 0;
	}
}

static struct layout lay_out(const struct report_screen *view)
{
	const struct histogram_options *rows = &view->report->options.rows;
	const struct entry *entry = report_screen_entry(view);
	struct layout layout = {
		.show_count = view->options.text.show_count && view->selection->count_column >= 0,
		.show_weight = view->options.text.show_weight || view->selection->is_memory,
	};
	int figures =
		1 + 9 * (1 + rows->children) + 10 * layout.show_count + 12 * layout.show_weight;
	uint32_t deepest = COLS / 3 / INDENT;

	for (size_t key = 0; key + 1 < rows->keys.count; key++)
		layout.widths[key] =
			MAX(view->columns.widths[key], (int)strlen(rows->keys.keys[key]->heading));
	if (!view->list.scroll_x)
		shrink_columns(&layout, rows->keys.count - 1,
			       COLS - figures - MAX(MIN_LAST_COLUMN_WIDTH, COLS / 3));
	if (entry && entry->depth > deepest)
		layout.hidden_depth = entry->depth - deepest;
	return layout;
}

static void draw_cell(struct report_screen *view, const struct layout *layout, size_t key,
		      enum colour colour, const char *text)
{
	if (key + 1 == view->report->options.rows.keys.count) {
		screen_print(view->screen, colour, "  %s", text);
	} else if (layout->widths[key]) {
		screen_print(view->screen, colour, "  ");
		screen_column(view->screen, colour, text, layout->widths[key]);
	}
}

static void draw_headings(struct report_screen *view, const struct layout *layout, int y)
{
	const struct report_options *options = &view->report->options;
	struct screen *screen = view->screen;

	screen_line(screen, y, view->list.scroll_x, false);
	screen_print(screen, COLOUR_BOLD, "%s%s%s",
		     options->rows.children ? "  Children     Self" : "  Overhead",
		     layout->show_count ? "   Samples" : "",
		     !layout->show_weight		? "" :
		     selection_is_time(view->selection) ? "        Time" :
		     selection_is_size(view->selection) ? "        Size" :
							  "      Period");
	for (size_t key = 0; key < options->rows.keys.count; key++) {
		const char *heading = options->rows.keys.keys[key]->heading;

		if (options->hierarchy)
			screen_print(screen, COLOUR_BOLD, "%s%s", key ? " / " : "  ", heading);
		else
			draw_cell(view, layout, key, COLOUR_BOLD, heading);
	}
}

static double share_of_total(const struct report_screen *view, struct tally tally)
{
	return percent_of(tally.weight, view->selection->total.weight);
}

static void draw_share(struct report_screen *view, struct tally tally)
{
	double share = share_of_total(view, tally);

	screen_print(view->screen, wording_heat(share), "%8.2f%%", share);
}

static char fold_mark(const struct entry *entry)
{
	return !entry->can_open ? ' ' : entry->open ? '-' : '+';
}

static void draw_row(struct report_screen *view, const struct layout *layout,
		     const struct entry *entry)
{
	const struct report_line *line = entry->line;
	const struct sort_keys *keys = &line->histogram->options.keys;
	struct screen *screen = view->screen;

	screen_print(screen, COLOUR_NONE, "%*s%c", (int)entry->depth * INDENT, "",
		     fold_mark(entry));
	if (view->report->options.rows.children)
		draw_share(view, line->row->children);
	draw_share(view, line->row->self);
	if (layout->show_count)
		screen_print(screen, COLOUR_NONE, " %9" PRId64, line->row->self.count);
	if (layout->show_weight) {
		bool with_children =
			view->selection->is_memory && view->report->options.rows.children;
		AUTO_FREE char *weight = wording_weight(
			view->selection,
			(with_children ? line->row->children : line->row->self).weight);

		screen_print(screen, COLOUR_NONE, " %11s", weight);
	}
	for (size_t key = line->first_key; key < keys->count; key++) {
		AUTO_FREE char *text = wording_cell(keys->keys[key],
						    histogram_cell(line->histogram, line->row, key),
						    view->options.text.full_names);

		if (view->report->options.hierarchy)
			screen_print(screen, COLOUR_NONE, "  %s", text);
		else
			draw_cell(view, layout, key, COLOUR_NONE, text);
	}
}

static char *format_value(const struct report_screen *view, const struct entry *entry)
{
	enum graph_value value = view->report->options.graph.value;
	struct tally tally = entry->branch.tally;

	if (value == VALUE_PERIOD)
		return wording_weight(view->selection, tally.weight);
	if (value == VALUE_COUNT)
		return xasprintf("%" PRId64, tally.count);
	return xasprintf("%.2f%%", percent_of(tally.weight, entry->whole));
}

static void draw_name(struct report_screen *view, const char *prefix,
		      const struct display_name *display_name)
{
	AUTO_FREE char *name = wording_name(display_name, view->options.text.full_names);

	screen_print(view->screen, COLOUR_NONE, "%s%s", prefix, name);
}

static void draw_branch(struct report_screen *view, const struct layout *layout,
			const struct entry *entry)
{
	const struct branch *branch = &entry->branch;
	struct screen *screen = view->screen;
	int depth = entry->depth - MIN(entry->depth, layout->hidden_depth);

	screen_print(screen, COLOUR_NONE, "%*s%c", GRAPH_MARGIN + depth * INDENT, "",
		     fold_mark(entry));
	if (entry->kind != ENTRY_ONLY_CHILD) {
		AUTO_FREE char *value = format_value(view, entry);

		screen_print(screen, wording_heat(share_of_total(view, branch->tally)), " %s",
			     value);
	}
	if (!branch->node) {
		screen_print(screen, COLOUR_DIM, " %s",
			     branch->kind == BRANCH_SELF ? BRANCH_NAME_SELF : BRANCH_NAME_PRUNED);
	} else if (entry->kind != ENTRY_CHAIN) {
		draw_name(view, " ", branch->node->display_name);
	} else if (view->report->options.graph.type == GRAPH_FOLDED) {
		AUTO_ARRFREE const struct display_name **path = call_node_path(branch->node);

		array_for_each(display_name, path)
			draw_name(view, display_name == path ? " " : ";", *display_name);
	}
}

/* What the columns have no room for. */
static void draw_details(struct report_screen *view, const struct entry *entry)
{
	const struct display_name *function = entry_function(entry);
	struct screen *screen = view->screen;
	struct tally tally = entry->branch.tally;
	AUTO_FREE char *weight = wording_weight(view->selection, tally.weight);
	int count_column = view->selection->count_column;

	screen_line(screen, LINES - 2, view->list.scroll_x, false);
	screen_print(screen, COLOUR_BOLD, "%.2f%% of total: %s", share_of_total(view, tally),
		     weight);
	if (count_column >= 0 && (size_t)count_column != view->selection->column)
		screen_print(screen, COLOUR_BOLD, " in %" PRId64, tally.count);
	if (count_column >= 0)
		screen_print(screen, COLOUR_BOLD, " sample%s", tally.count == 1 ? "" : "s");
	if (function)
		screen_print(screen, COLOUR_DIM, "  %s  %s", function->dso, function->text);
}

static void draw_settings(struct report_screen *view, int y)
{
	static const char *const types[] = {
		[GRAPH_FRACTAL] = "fractal", [GRAPH_ABSOLUTE] = "graph", [GRAPH_FLAT] = "flat",
		[GRAPH_FOLDED] = "folded",   [GRAPH_NONE] = "none",
	};
	const struct report_options *options = &view->report->options;
	struct screen *screen = view->screen;

	screen_line(screen, y, 0, false);
	if (view->selection->sliced) {
		AUTO_FREE char *range =
			time_strip_spell(&view->strip, view->options.selection.time);

		screen_print(screen, COLOUR_BOLD, "[time %s] ", range);
	}
	array_for_each(zoom, view->zooms) {
		AUTO_FREE char *name =
			(zoom->kind == ZOOM_FUNCTION ? short_name : xstrdup)(zoom->names[0]);

		screen_print(screen, COLOUR_BOLD, "[%s %s] ", zoom->subject, name);
	}
	if (*view->search)
		screen_print(screen, COLOUR_BOLD, "[search %s] ", view->search);
	screen_print(screen, COLOUR_DIM, "Graph: %s", types[options->graph.type]);
	if (options->graph.type != GRAPH_NONE)
		screen_print(screen, COLOUR_DIM, ", %s first",
			     options->graph.order == ORDER_CALLER ? "callers" : "callees");
	if (view->options.selection.filter.no_inline)
		screen_print(screen, COLOUR_DIM, ", inlined calls folded");
	if (view->options.selection.filter.script_frames)
		screen_print(screen, COLOUR_DIM, ", script frames only");
	if (view->report->hidden_rows)
		screen_print(screen, COLOUR_DIM, ", %zu rows under %g%% hidden",
			     view->report->hidden_rows, options->percent_limit);
}

/* Returns the first line below it. */
static int draw_header(struct report_screen *view)
{
	const struct tui_live_source *live = view->options.live;
	struct screen *screen = view->screen;
	int y = 0;

	for (const char *line = view->header; *line; y++) {
		int length = strcspn(line, "\n");

		screen_line(screen, y, 0, !y);
		if (!y && live)
			screen_print(screen, COLOUR_BOLD, "[%s] ",
				     view->paused ? "paused" : live->state(live->context));
		screen_print(screen, COLOUR_NONE, "%.*s", length, line);
		line += length + 1;
	}
	/* The line on flawed samples comes and goes, and must not shake the rows. */
	y = live ? MAX(y, 2) : y;
	report_screen_count_strip(view);
	if (view->strip.heights && (view->strip.highest > 0 || view->selection->sliced) &&
	    LINES >= MIN_LINES_FOR_STRIP)
		time_strip_draw(&view->strip, screen, y++, view->options.selection.time);
	array_for_each(line, LINES >= MIN_LINES_FOR_SUMMARY ? view->summary_preview.lines : NULL) {
		screen_line(screen, y++, view->list.scroll_x, false);
		screen_print(screen, line->colour, "%s", line->text);
	}
	draw_settings(view, y);
	return y + 1;
}

static const char *empty_message(const struct report_screen *view)
{
	if (view->options.live && !view->profile->duration_ns)
		return "No samples yet.";
	if (!view->selection->whole.weight && view->selection->sliced)
		return "No sample is in this range of time.";
	if (!view->selection->whole.weight)
		return view->options.live ? "No samples: nothing in the scope has run lately." :
					    "The profile has no samples.";
	if (!view->selection->kept.weight)
		return "No sample matches the filter.";
	if (view->report->lines)
		return "No row matches the search. Esc ends it.";
	return view->report->hidden_rows ? "All rows are under the limit. L changes it." :
					   "No sample makes a row with these options.";
}

void report_screen_draw(struct report_screen *view)
{
	struct screen *screen = view->screen;
	struct list *list = &view->list;
	struct layout layout = lay_out(view);
	bool has_header = LINES >= MIN_LINES_FOR_HEADER;

	erase();

	int y = has_header ? draw_header(view) : 0;

	draw_headings(view, &layout, y);
	list_lay_out(list, arrlenu(view->expanded_rows.entries), y + 1, 1 + has_header);
	screen_status_bar(
		screen,
		view->options.live ?
			"? help  u summary  Enter open  / search  b calls  p pause  w save  q quit" :
		time_strip_exists(&view->strip) ?
			"? help  u summary  Enter open  / search  b calls  a annotate  R time  q quit" :
			"? help  u summary  Enter open  / search  b calls  a annotate  r zoom  q quit");
	for (size_t i = list->top; list_line(screen, list, i); i++) {
		const struct entry *entry = &view->expanded_rows.entries[i];

		(entry->kind == ENTRY_ROW ? draw_row : draw_branch)(view, &layout, entry);
	}
	if (!list->count) {
		screen_line(screen, list->first_y, 0, false);
		screen_print(screen, COLOUR_NONE, "%s", empty_message(view));
	} else if (has_header) {
		draw_details(view, report_screen_entry(view));
	}
}
