#include "picture/svg.h"

#include <math.h>
#include <string.h>

#include "base/containers.h"
#include "base/text.h"
#include "graph/flame.h"
#include "view/wording.h"

/* In pixels. */
#define WIDTH 1200
#define MARGIN 12
#define GRAPH_WIDTH (WIDTH - 2 * MARGIN)
#define ROW_HEIGHT 17
#define BASELINE 12
#define TITLE_HEIGHT 34
#define LEGEND_HEIGHT 28
#define SWATCH_SIZE 12
#define LABEL_INSET 3
#define BOX_GAP 0.5
#define MIN_BOX_WIDTH 0.6
#define COLUMN_WIDTH 6.65

/* Keeps a box that is exactly at the limit from being lost to rounding. */
#define LIMIT_TOLERANCE (1 - 1e-12)
#define MIN_LABEL_COLUMNS 3
#define UNCUT_ROWS 48
#define ROWS_PAST_LABELS 4
#define TITLE_COLUMNS 120
#define TOOLTIP_COLUMNS 400
/* So that the least change beyond noise can be told from none. */
#define FAINTEST_CHANGE 0.2

#define STYLE                                                                         \
	"text{font:11px 'DejaVu Sans Mono',Menlo,Consolas,monospace;fill:#16181d}"    \
	"g text{pointer-events:none}g:hover rect{stroke:#16181d}"                     \
	".paper{fill:#fff}.title{font-size:15px;font-weight:bold}.note{fill:#555b66}" \
	"@media(prefers-color-scheme:dark){svg{background:#16181d}"                   \
	".paper{fill:#16181d}.title{fill:#e6e8ec}"                                    \
	".note{fill:#a4abb8}g rect{fill-opacity:.88}g:hover rect{stroke:#fff}}"

/* @text is printable. */
static void put_escaped(FILE *out, const char *text)
{
	for (; *text; text++) {
		if (strchr("<>&", *text))
			fprintf(out, "&#%d;", *text);
		else
			fputc(*text, out);
	}
}

static void put_truncated(FILE *out, const char *text, int columns)
{
	AUTO_FREE char *truncated = picture_truncate(text, columns);

	put_escaped(out, truncated);
}

static void put_line(FILE *out, const char *class, double x, int y, const char *text, int columns)
{
	fprintf(out, "<text class=\"%s\" x=\"%g\" y=\"%d\">", class, x, y + BASELINE);
	put_truncated(out, text, columns);
	fputs("</text>\n", out);
}

static void put_note(FILE *out, double x, int y, const char *text)
{
	put_line(out, "note", x, y, text, (int)((WIDTH - x) / COLUMN_WIDTH));
}

static enum category box_category(const struct picture *picture, const struct flame_box *box)
{
	if (!picture->sides.before && box->of_waker)
		return picture_waker_category(box->display_name);
	if (!picture->sides.before)
		return box->display_name ? picture_category(box->display_name) : CATEGORY_OTHER;
	/* Being narrow is what put them in this box, which biases their change. */
	if (box->role == FLAME_PRUNED || box->total.within_noise || box->total.points == 0)
		return CATEGORY_UNCHANGED;
	return box->total.points > 0 ? CATEGORY_GREW : CATEGORY_SHRANK;
}

static uint32_t box_colour(const struct picture *picture, const struct flame_box *box)
{
	enum category category = box_category(picture, box);
	const struct change *change = &box->total;

	if (category != CATEGORY_GREW && category != CATEGORY_SHRANK)
		return category < CATEGORY_OTHER || category >= CATEGORY_WAKER ?
			       picture_function_colour(box->display_name, category) :
			       picture_palette_entry(category)->colour;

	double part =
		fabs(change->points) / change_bound(&picture->sides, change->before, change->after);

	return picture_blend(picture_palette_entry(CATEGORY_UNCHANGED)->colour,
			     picture_palette_entry(category)->colour,
			     FAINTEST_CHANGE + (1 - FAINTEST_CHANGE) * part);
}

static void put_figures(FILE *out, const struct comparison *sides, const struct change *change)
{
	AUTO_FREE char *after = picture_format_tally(sides->after, change->after);

	if (!sides->before) {
		fputs(after, out);
		return;
	}

	AUTO_FREE char *before = picture_format_tally(sides->before, change->before);

	fprintf(out, "%s before, %s after: %+.2f%%%s", before, after, change->points,
		change->within_noise && change->points != 0 ? ", within noise" : "");
}

static char *box_name(const struct picture *picture, const struct flame_box *box)
{
	if (box->display_name)
		return wording_name(box->display_name,
				    picture->options.full_names || box->role == FLAME_COMMAND);
	return xstrdup(box->role == FLAME_ALL ? "all" : "[...]");
}

static int label_columns(const struct flame_box *box)
{
	return (int)((box->width * GRAPH_WIDTH - LABEL_INSET - 1) / COLUMN_WIDTH);
}

static void put_box(FILE *out, const struct picture *picture, const struct flame_box *box, int y)
{
	AUTO_FREE char *name = box_name(picture, box);
	AUTO_FREE char *dso = text_printable(box->display_name ? box->display_name->dso : "");
	double x = MARGIN + box->left * GRAPH_WIDTH, width = box->width * GRAPH_WIDTH;
	int columns = label_columns(box);

	fputs("<g><title>", out);
	put_truncated(out, name, TOOLTIP_COLUMNS);
	fputc('\n', out);
	put_figures(out, &picture->sides, &box->total);
	fputs(*dso ? "\n" : "", out);
	put_truncated(out, dso, TOOLTIP_COLUMNS);
	fprintf(out,
		"</title><rect x=\"%.2f\" y=\"%d\" width=\"%.2f\" height=\"%d\" fill=\"#%06x\"/>",
		x, y, fmax(width - BOX_GAP, width / 2), ROW_HEIGHT - 1, box_colour(picture, box));
	if (columns >= MIN_LABEL_COLUMNS) {
		AUTO_FREE char *label = picture_truncate_name(name, columns);

		fprintf(out, "<text x=\"%.1f\" y=\"%d\">", x + LABEL_INSET, y + BASELINE);
		put_escaped(out, label);
		fputs("</text>", out);
	}
	fputs("</g>\n", out);
}

static void put_legend(FILE *out, const struct picture *picture, const struct flame_box *boxes,
		       int y)
{
	bool used[CATEGORY_COUNT] = {};
	double x = MARGIN;

	array_for_each(box, boxes)
		used[box_category(picture, box)] = true;
	for (enum category category = 0; category < CATEGORY_COUNT; category++) {
		const struct palette_entry *entry = picture_palette_entry(category);

		if (!used[category])
			continue;
		fprintf(out, "<rect x=\"%g\" y=\"%d\" width=\"%d\" height=\"%d\" fill=\"#%06x\"/>",
			x, y + 2, SWATCH_SIZE, SWATCH_SIZE, entry->colour);
		x += SWATCH_SIZE + COLUMN_WIDTH;
		put_note(out, x, y, entry->name);
		x += (double)(strlen(entry->name) + 2) * COLUMN_WIDTH;
	}

	AUTO_FREE char *key =
		xasprintf("%s%s",
			  picture->options.inverted ? "Callers hang below what they call." :
						      "Functions stand on their callers.",
			  picture->sides.before ? " Width is before and after together." : "");

	put_note(out, x + 2 * COLUMN_WIDTH, y, key);
}

static struct flame_box *lay_out(const struct picture *picture)
{
	const struct picture_options *options = &picture->options;
	const struct selection *selection = picture->sides.after;
	enum call_order order = options->inverted ? ORDER_CALLEE : ORDER_CALLER;
	double min_width = MIN_BOX_WIDTH / GRAPH_WIDTH;

	/* The limit is a share of the total, and the graph is as wide as what the filter kept. */
	if (options->has_percent_limit)
		min_width = options->percent_limit /
			    (percent_of(selection->kept.weight, selection->total.weight) ?: 100) *
			    LIMIT_TOLERANCE;
	return picture->sides.before ? flame_lay_out_changes(&picture->sides, order, min_width) :
				       flame_lay_out(selection, order, min_width);
}

static int count_rows(const struct flame_box *boxes, int min_columns)
{
	int rows = 1;

	array_for_each(box, boxes) {
		if (label_columns(box) >= min_columns)
			rows = MAX(rows, (int)box->depth + 1);
	}
	return rows;
}

/* One thin tower would otherwise make the first screen, or the first five, all but blank. */
static int rows_worth_drawing(const struct flame_box *boxes)
{
	return MAX(count_rows(boxes, MIN_LABEL_COLUMNS) + ROWS_PAST_LABELS, UNCUT_ROWS);
}

void svg_write(FILE *out, const struct picture *picture)
{
	AUTO_ARRFREE struct flame_box *boxes = lay_out(picture);
	AUTO_FREE char *title = picture_title(picture);
	AUTO_FREE char *caption = picture_caption(picture);
	AUTO_ARRFREE const char **lines = NULL;
	int all_rows = count_rows(boxes, 0);
	int rows = picture->options.has_percent_limit ? all_rows :
							MIN(all_rows, rows_worth_drawing(boxes));

	for (char *rest = caption, *line; *(line = strsep(&rest, "\n"));)
		arrput(lines, line);
	if (rows < all_rows)
		arrput(lines,
		       "Thin towers are cut at the last row. With --percent-limit they are whole.");

	int legend_top = TITLE_HEIGHT + (int)arrlen(lines) * ROW_HEIGHT + LABEL_INSET;
	int top = legend_top + LEGEND_HEIGHT, height = top + rows * ROW_HEIGHT + MARGIN;

	fprintf(out,
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		"<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" "
		"viewBox=\"0 0 %d %d\">\n<style>" STYLE "</style>\n"
		"<rect class=\"paper\" width=\"100%%\" height=\"100%%\"/>\n",
		WIDTH, height, WIDTH, height);
	put_line(out, "title", MARGIN, MARGIN, title, TITLE_COLUMNS);
	for (int i = 0; i < arrlen(lines); i++)
		put_note(out, MARGIN, TITLE_HEIGHT + i * ROW_HEIGHT, lines[i]);
	if (boxes)
		put_legend(out, picture, boxes, legend_top);
	else
		put_line(out, "title", MARGIN, top, PICTURE_EMPTY_MESSAGE, TITLE_COLUMNS);
	array_for_each(box, boxes) {
		int row = picture->options.inverted ? (int)box->depth : rows - 1 - (int)box->depth;

		if ((int)box->depth < rows)
			put_box(out, picture, box, top + row * ROW_HEIGHT);
	}
	fputs("</svg>\n", out);
}
