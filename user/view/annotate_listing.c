#include "view/annotate_listing.h"

#include <inttypes.h>
#include <string.h>

#include "base/containers.h"
#include "base/text.h"
#include "graph/short_name.h"
#include "view/wording.h"

#define FIGURE_WIDTH 10
#define TAB_WIDTH 8
#define LONGEST_SOURCE_LINE 1000
/* Before the first sampled line of a file and after the last. */
#define MARGIN_LINES 6

struct builder {
	const struct annotation *annotation;
	const struct annotate_style *style;
	struct listing listing;
};

static char *format_title(const struct annotation *annotation, const struct annotate_style *style)
{
	const struct selection *selection = annotation->selection;
	int64_t total = selection->total.weight;
	AUTO_FREE char *name = wording_name(annotation->function, style->full_names);
	AUTO_FREE char *dso = text_printable(annotation->function->dso);
	AUTO_FREE char *weight = wording_weight(selection, annotation->tally.children.weight);
	AUTO_FREE char *inlined = xasprintf(", in inlined calls %.2f%%",
					    percent_of(annotation->inlined.weight, total));

	return xasprintf("%s  %s  Children %.2f%% (%s), Self %.2f%%%s", name, dso,
			 percent_of(annotation->tally.children.weight, total), weight,
			 percent_of(annotation->tally.self.weight, total),
			 annotation->inlined.weight ? inlined : "");
}

static struct builder start_builder(const struct annotation *annotation,
				    const struct annotate_style *style, const char *subject)
{
	const char *figures = style->value == VALUE_COUNT  ? "samples" :
			      style->value == VALUE_PERIOD ? "weights" :
			      style->of_total		   ? "shares of the total" :
							     "shares of the function";

	return (struct builder){ annotation,
				 style,
				 { format_title(annotation, style),
				   xasprintf("%*s%*s  %s (%s)", FIGURE_WIDTH, "Children",
					     FIGURE_WIDTH, "Self", subject, figures),
				   2 * FIGURE_WIDTH + 2 } };
}

static char *format_figure(const struct builder *builder, struct tally tally)
{
	const struct annotation *annotation = builder->annotation;
	struct tally whole = builder->style->of_total ? annotation->selection->total :
							annotation->tally.children;

	if (!tally.weight)
		return xstrdup("");
	if (builder->style->value == VALUE_PERIOD)
		return wording_weight(annotation->selection, tally.weight);
	if (builder->style->value == VALUE_COUNT)
		return xasprintf("%" PRId64, tally.count);
	return xasprintf("%.2f%%", percent_of(tally.weight, whole.weight));
}

static void set_figures(const struct builder *builder, struct listing_line *line,
			const struct annotated_tally *tally)
{
	AUTO_FREE char *children = format_figure(builder, tally->children);
	AUTO_FREE char *self = format_figure(builder, tally->self);

	line->figures = xasprintf(" %*s %*s  ", FIGURE_WIDTH - 1, children, FIGURE_WIDTH - 1, self);
	line->figures_colour = wording_heat(
		percent_of(tally->children.weight, builder->annotation->tally.children.weight));
	line->is_context = !tally->children.weight;
}

/* With tabs expanded. "" where it is not at hand. */
static char *format_source(struct source_place place, bool keep_indent)
{
	const char *text = source_place_text(place) ?: "";
	char *expanded = xcalloc(LONGEST_SOURCE_LINE + TAB_WIDTH, 1);
	size_t length = 0;

	for (text += keep_indent ? 0 : strspn(text, " \t"); *text && length < LONGEST_SOURCE_LINE;
	     text++) {
		do
			expanded[length++] = *text == '\t' ? ' ' : *text;
		while (*text == '\t' && length % TAB_WIDTH);
	}
	return expanded;
}

/* "file.c:12  its text  in name (inlined)", of which each part may be missing. */
static char *format_location(const struct builder *builder, const char *inlined,
			     struct source_place place)
{
	AUTO_FREE char *shortened =
		inlined && !builder->style->full_names ? short_name(inlined) : NULL;
	AUTO_FREE char *text = format_source(place, false);

	return xasprintf("%s:%u%s%s%s%s%s", place.file ? basename(place.file->path) : "?",
			 place.line, *text ? "  " : "", text, inlined ? "  in " : "",
			 shortened	 ?:
				 inlined ?:
					   "",
			 inlined ? " (inlined)" : "");
}

static struct listing_line *add_source_line(struct builder *builder, struct source_place place)
{
	AUTO_FREE char *text = format_source(place, true);

	return listing_add(&builder->listing, COLOUR_NONE, "%6u%s%s", place.line, *text ? "  " : "",
			   text);
}

/* The unsampled lines of @file between @after and @before. */
static void add_context(struct builder *builder, struct source_file *file, uint32_t after,
			uint32_t before)
{
	for (uint32_t line = after + 1; file && line < before && line <= arrlenu(file->lines);
	     line++)
		add_source_line(builder, (struct source_place){ file, line })->is_context = true;
}

/* @last is the function's own line before it, if any. */
static void add_own_line(struct builder *builder, const struct annotated_line *line,
			 const struct annotated_line *last)
{
	struct source_place place = line->place;
	uint32_t after = place.line - MIN(place.line, MARGIN_LINES + 1);
	bool same_file = last && last->place.file == place.file;

	if (same_file && last->place.line)
		after = last->place.line;
	if (last && !same_file)
		add_context(builder, last->place.file, last->place.line,
			    last->place.line + MARGIN_LINES + 1);
	if (place.file && !same_file)
		listing_add(&builder->listing, COLOUR_BOLD, "%s%s%s", place.file->path,
			    place.file->remark ? ": " : "", place.file->remark ?: "");
	add_context(builder, place.file, after, place.line);

	struct listing_line *added =
		place.file && place.line ?
			add_source_line(builder, place) :
			listing_add(&builder->listing, COLOUR_DIM, "[no source line]");

	set_figures(builder, added, &line->tally);
	added->weight = line->tally.heat;
}

struct listing annotate_source_listing(const struct annotation *annotation,
				       const struct annotate_style *style)
{
	struct builder builder = start_builder(annotation, style, "Source");
	const struct annotated_line *last = NULL;

	array_for_each(line, annotation->lines) {
		if (!line->depth) {
			add_own_line(&builder, line, last);
			last = line;
			continue;
		}

		AUTO_FREE char *place =
			format_location(&builder, line->function->text, line->place);

		set_figures(&builder,
			    listing_add(&builder.listing, COLOUR_DIM, "%*s> %s",
					6 + 2 * (int)line->depth, "", place),
			    &line->tally);
	}
	if (last && last->place.file)
		add_context(&builder, last->place.file, last->place.line,
			    last->place.line + MARGIN_LINES + 1);
	else if (annotation->function->kind == CODE_USER)
		listing_add(
			&builder.listing, COLOUR_NONE,
			"The profile has no source lines for it. With debug information at hand, "
			"`stacktally symbolize` adds them.");
	return builder.listing;
}

static struct listing_line *add_instruction(struct builder *builder,
					    const struct annotated_instruction *instruction)
{
	AUTO_FREE char *text =
		(builder->style->full_names ? xstrdup : short_name)(instruction->text);
	struct listing_line *line = listing_add(&builder->listing, COLOUR_NONE, "%8" PRIx64 ":  %s",
						instruction->address, text);

	line->address = instruction->address;
	line->jump_target = instruction->jump_target;
	return line;
}

struct listing annotate_code_listing(const struct annotation *annotation,
				     const struct annotate_style *style)
{
	struct builder builder = start_builder(annotation, style, "Instructions");
	const struct annotated_instruction *last = NULL;
	const char *location_kind = annotation->function->kind == CODE_USER ? "offset" : "address";

	if (annotation->code_remark)
		listing_add(&builder.listing, COLOUR_BOLD, "No instructions: %s",
			    annotation->code_remark);
	array_for_each(instruction, annotation->instructions) {
		struct source_place place = instruction->place;
		bool follows =
			last && (!last->text || last->offset + last->size == instruction->offset);

		if (last && !follows)
			listing_add(&builder.listing, COLOUR_DIM, "...")->is_context = true;
		if (place.file && !(follows && last->place.file == place.file &&
				    last->place.line == place.line)) {
			AUTO_FREE char *text =
				format_location(&builder, instruction->inlined, place);

			listing_add(&builder.listing, COLOUR_DIM, "; %s", text)->is_context = true;
		}

		struct listing_line *line =
			instruction->text ?
				add_instruction(&builder, instruction) :
				listing_add(&builder.listing, COLOUR_NONE, "%s 0x%" PRIx64,
					    location_kind, instruction->offset);

		set_figures(&builder, line, &instruction->tally);
		line->weight = instruction->tally.heat;
		last = instruction;
	}
	return builder.listing;
}
