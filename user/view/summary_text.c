#include "view/summary_text.h"

#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/containers.h"
#include "base/text.h"
#include "profile/facts.h"
#include "view/memory_notes.h"
#include "view/period_wording.h"
#include "view/summary_line.h"
#include "view/summary_steps.h"
#include "view/wording.h"

#define MOST_PLACES 6
#define MOST_CAVEATS 4
/* What would be printed as 0.0%. */
#define LEAST_SHOWN_PERCENT 0.05
/* Of what is not idle. */
#define LEAST_PLACE_PERCENT 1
/* Beside a section this many times as heavy, one gets only its first place. */
#define DWARFED_TIMES 20

struct page {
	struct listing *listing;
	const struct summary *summary;
	const struct selection *selection;
	/* The columns before a place's name. */
	int indent;
};

static struct listing_line *add_line(const struct page *page, enum colour colour, const char *text)
{
	if (wording_width(text) <= SUMMARY_COLUMNS)
		return listing_add(page->listing, colour, "%s", text);
	return listing_add(page->listing, colour, "%.*s" ELLIPSIS,
			   line_fitting_bytes(text, SUMMARY_COLUMNS - strlen(ELLIPSIS)), text);
}

static void add_heading(const struct page *page, const char *text)
{
	add_line(page, COLOUR_NONE, "");
	add_line(page, COLOUR_BOLD, text);
}

static double share(const struct page *page, struct tally tally)
{
	return percent_of(tally.weight, page->selection->total.weight);
}

static void add_totals(const struct page *page)
{
	const struct summary *summary = page->summary;
	const struct selection *selection = page->selection;
	const char *program = profile_fact(selection->source, FACT_PROGRAM);
	AUTO_FREE char *cpu =
		wording_weight(selection, summary->sections[SECTION_RUNNING].tally.weight);
	AUTO_FREE char *kept = wording_weight(selection, selection->kept.weight);
	AUTO_FREE char *line = xasprintf("%.40s%s", program ?: "", program ? ": " : "");

	if (selection->source->duration_ns > 0)
		text_append(&line, "%.3f s of wall time, ",
			    (double)selection->source->duration_ns / NS_PER_SECOND);
	if (summary->has_cpu_time)
		text_append(&line, "%s of CPU time", cpu);
	else if (summary->has_waits && selection_is_time(selection))
		text_append(&line, "%s of waiting", kept);
	else
		text_append(&line, "%s %s", kept, selection->event);
	if (summary_cores(summary) > 0)
		text_append(&line, ", %.2f cores used", summary_cores(summary));
	if (selection->count_column >= 0 && (size_t)selection->count_column != selection->column)
		text_append(&line, ", %" PRId64 " sample%s", selection->kept.count,
			    selection->kept.count == 1 ? "" : "s");

	AUTO_FREE char *printable = text_printable(line);

	add_line(page, COLOUR_BOLD, printable);
	if (selection->kept.weight != selection->whole.weight)
		listing_add(
			page->listing, COLOUR_NONE, "  The filter keeps %.1f%%; shares are of %s",
			percent_of(selection->kept.weight, selection->whole.weight),
			selection->total.weight == selection->whole.weight ? "everything" : "that");
}

static void add_groups(const struct page *page, const char *title,
		       const struct summary_group *groups)
{
	AUTO_FREE char *line = xasprintf("  %-11s", title);

	array_for_each(group, groups) {
		AUTO_FREE char *item = line_name(group->name);
		size_t others = arrlenu(groups) - (group - groups);

		text_append(&item, " %.0f%%", share(page, group->tally));
		if (group->processes && page->summary->processes > 1)
			text_append(&item, " (%u process%s)", group->processes,
				    group->processes == 1 ? "" : "es");
		if (group > groups &&
		    (percent_of(group->tally.weight, page->selection->kept.weight) < 1 ||
		     wording_width(line) + wording_width(item) > SUMMARY_COLUMNS - 16)) {
			text_append(&line, ", %zu more", others);
			break;
		}
		text_append(&line, "%s%s", group > groups ? ", " : " ", item);
	}
	if (groups)
		add_line(page, COLOUR_NONE, line);
}

static void add_split(const struct page *page, const char *title, const char *const *names,
		      const struct tally *tallies, size_t count)
{
	AUTO_FREE char *line = xasprintf("  %-11s", title);
	bool any = false;

	for (size_t i = 0; i < count; i++) {
		if (share(page, tallies[i]) < LEAST_SHOWN_PERCENT)
			continue;
		text_append(&line, "%s%s %.1f%%", any ? ", " : " ", names[i],
			    share(page, tallies[i]));
		any = true;
	}
	if (any)
		add_line(page, COLOUR_NONE, line);
}

static void add_pages(const struct page *page)
{
	const struct selection *selection = page->selection;
	AUTO_FREE char *anonymous = wording_size(
		memory_total(selection->profile, selection->event, LABEL_PAGE, PAGE_ANONYMOUS));
	AUTO_FREE char *file = wording_size(
		memory_total(selection->profile, selection->event, LABEL_PAGE, PAGE_FILE));
	AUTO_FREE char *touched =
		wording_size(memory_total(selection->profile, SAMPLE_TYPE_TOUCHED, NULL, NULL));
	AUTO_FREE char *line =
		xasprintf("  %-11s %s anonymous, %s of files", "Pages:", anonymous, file);

	if (!strcmp(selection->event, SAMPLE_TYPE_HELD))
		text_append(&line, "; %s were touched in all", touched);
	add_line(page, COLOUR_NONE, line);
}

static void add_what_ran(const struct page *page)
{
	static const char *const layers[] = { "user (the program)", "user (libraries)", "runtime",
					      "kernel" };
	static const char *const states[] = { "running", "waiting in the middle of work", "idle",
					      "waiting for a CPU" };
	const struct summary *summary = page->summary;
	struct tally sections[SECTION_COUNT];

	for (enum section_kind kind = 0; kind < SECTION_COUNT; kind++)
		sections[kind] = summary->sections[kind].tally;
	add_totals(page);
	add_groups(page, "Containers:", summary->containers);
	add_groups(page, "Commands:", summary->commands);
	if (summary->has_waits)
		add_split(page, "Threads:", states, sections, SECTION_COUNT);
	if (page->selection->is_memory)
		add_pages(page);
	else
		add_split(page, "Code:", layers, summary->layers, LAYER_COUNT);
}

/* "in libz.so.1, under deflate", or "write (in the kernel)". */
static void append_part(char **text, const struct summary_part *part)
{
	if (part->unnamed_in)
		line_append_name(text, part->name ? "in " : "in unnamed code of ",
				 part->unnamed_in);
	if (part->name)
		line_append_name(text, part->unnamed_in ? ", under " : "", part->name);
	else if (!part->unnamed_in)
		text_append(text, part->mostly_kernel ? "the kernel" : "its own code");
	if (part->name && part->mostly_kernel)
		text_append(text, " (in the kernel)");
}

static void add_headline(const struct page *page, const struct summary_place *place)
{
	const struct summary_part *lead = place->lead;
	AUTO_FREE char *line = xasprintf("  %5.1f%%  ", share(page, place->tally));
	AUTO_FREE char *weight = wording_weight(page->selection, place->tally.weight);
	AUTO_FREE char *file = text_printable(basename(place->file));

	if (page->summary->has_waits || page->selection->is_memory)
		text_append(&line, "%9s  ", weight);
	if (lead && lead->name) {
		append_part(&line, lead);
		text_append(&line, ", from ");
	} else if (lead) {
		line_append_name(&line, "in ", lead->unnamed_in);
		text_append(&line, ", under ");
	}
	line_append_name(&line, place->kind == PLACE_FILE ? "code in " : "", place->name);
	if (place->kind == PLACE_SUBTREE)
		text_append(&line, " and the many functions below it");
	if (place->blocking_call)
		line_append_name(&line,
				 place->waits_for_lock ? " waits for a lock, in " : " waits in ",
				 place->blocking_call);
	if (place->line)
		text_append(&file, ":%u", place->line);
	if (*file)
		line_append_fitting(&line, "   ", file);
	if (place->blocking_call && place->threads > 1) {
		AUTO_FREE char *threads = xasprintf("%u threads", place->threads);

		line_append_fitting(&line, "   ", threads);
	}
	if (place->command && !summary_has_one_command(page->summary)) {
		AUTO_FREE char *command = NULL;

		line_append_name(&command, "[", place->command);
		text_append(&command, "]");
		line_append_fitting(&line, "   ", command);
	}

	struct listing_line *added = add_line(page, COLOUR_NONE, line);

	added->weight = place->tally.weight;
	added->function = place->kind <= PLACE_SUBTREE ? place->name : NULL;
}

/* Outermost first, with as many of the inner callers as fit. */
static void add_path(const struct page *page, const struct summary_place *place,
		     const struct summary_path *path)
{
	AUTO_FREE char *line = xasprintf("%*s", page->indent, "");
	AUTO_FREE char *callers = line_name(place->name);

	if (arrlenu(place->paths) == 1 && path->tally.weight >= place->tally.weight * 0.9)
		text_append(&line, "path: ");
	else
		text_append(&line, "path of %.1f%%: ", share(page, path->tally));
	array_for_each(caller, path->callers) {
		AUTO_FREE char *longer = line_name(*caller);

		text_append(&longer, " > %s", callers);
		if (caller > path->callers &&
		    strlen(line) + wording_width(longer) > SUMMARY_COLUMNS)
			break;
		free(callers);
		callers = TAKE(longer);
	}
	text_append(&line, "%s", callers);
	add_line(page, COLOUR_DIM, line);
}

static void add_parts(const struct page *page, const struct summary_place *place)
{
	const struct summary_part *lead = place->lead;
	bool by_leaf = lead || place->kind == PLACE_SUBTREE || place->kind == PLACE_ACTIVITY;
	const struct summary_part *parts =
		by_leaf && !place->blocking_call ? place->leaves : place->calls;
	AUTO_FREE char *line =
		xasprintf("%*s%s", page->indent, "", place->blocking_call ? "through:" : "inside:");
	bool is_news = false;

	array_for_each(part, parts) {
		AUTO_FREE char *item = xasprintf("%.1f%% ", share(page, part->tally));
		struct summary_part shown = *part;

		shown.mostly_kernel &= !place->blocking_call;
		append_part(&item, &shown);
		if (share(page, part->tally) < LEAST_SHOWN_PERCENT ||
		    !line_append_fitting(&line, part > parts ? "; " : " ", item))
			break;
		if (lead)
			is_news |= part->name != lead->name;
		else if (place->blocking_call)
			is_news |= part->name && part->name != place->blocking_call;
		else
			is_news |= part->name || (part->unnamed_in && place->kind != PLACE_FILE);
	}
	if (is_news)
		add_line(page, COLOUR_DIM, line);
}

static void add_section(const struct page *page, enum section_kind kind, size_t most)
{
	const struct summary *summary = page->summary;
	const struct summary_section *section = &summary->sections[kind];
	int64_t busy = summary->sections[SECTION_RUNNING].tally.weight +
		       summary->sections[SECTION_BLOCKED].tally.weight;
	AUTO_FREE char *event = text_printable(page->selection->event);
	AUTO_FREE char *title =
		summary->has_cpu_time ?
			xstrdup("Where the CPU time goes") :
		page->selection->is_memory ?
			xasprintf("Who first touched the memory%s",
				  strcmp(event, SAMPLE_TYPE_HELD) ? "" : " that is still held") :
			xasprintf("Top places by %s", event);
	const char *const titles[] = { title, "Waits in the middle of work",
				       "Idle: waiting for work, or for others to finish" };

	if (section->places)
		add_heading(page, titles[kind]);
	for (size_t i = 0; i < MIN(most, arrlenu(section->places)); i++) {
		const struct summary_place *place = &section->places[i];

		if (i && kind != SECTION_IDLE &&
		    percent_of(place->tally.weight, busy) < LEAST_PLACE_PERCENT)
			break;
		add_headline(page, place);
		if (kind == SECTION_IDLE)
			continue;
		array_for_each(path, place->paths)
			add_path(page, place, path);
		add_parts(page, place);
	}
}

static void add_wakeup(const struct page *page, const struct summary_wakeup *wakeup)
{
	AUTO_FREE char *weight = wording_weight(page->selection, wakeup->tally.weight);
	AUTO_FREE char *line = NULL;

	line_append_name(&line, "  ", wakeup->waiter);
	text_append(&line, " waited %s", weight);
	if (wakeup->lock)
		line_append_name(&line, " on ", wakeup->lock);
	if (!wakeup->wakers)
		text_append(&line, ", with no waker seen");
	array_for_each(waker, wakeup->wakers) {
		double percent = percent_of(waker->tally.weight, wakeup->tally.weight);
		AUTO_FREE char *item = line_name(waker->name);

		text_append(&item, " %.0f%%", percent);
		if (waker == wakeup->wakers)
			text_append(&line, ", %s by %s", wakeup->lock ? "released" : "woken", item);
		else if (percent < LEAST_PLACE_PERCENT || !line_append_fitting(&line, ", ", item))
			break;
	}
	add_line(page, COLOUR_NONE, line);
}

static void add_wakeups(const struct page *page, size_t most)
{
	const struct summary_wakeup *wakeups = page->summary->wakeups;

	if (wakeups)
		add_heading(page, "Who made them wait");
	for (size_t i = 0; i < MIN(most, arrlenu(wakeups)); i++) {
		if (percent_of(wakeups[i].tally.weight, wakeups->tally.weight) >=
		    LEAST_PLACE_PERCENT)
			add_wakeup(page, &wakeups[i]);
	}
}

static void add_sections(const struct page *page, size_t most)
{
	const struct summary_section *sections = page->summary->sections;
	bool waits_first =
		sections[SECTION_BLOCKED].tally.weight > sections[SECTION_RUNNING].tally.weight;
	enum section_kind first = waits_first ? SECTION_BLOCKED : SECTION_RUNNING;
	enum section_kind second = waits_first ? SECTION_RUNNING : SECTION_BLOCKED;
	bool dwarfed = sections[second].tally.weight < sections[first].tally.weight / DWARFED_TIMES;

	add_wakeups(page, (most + 1) / 2);
	add_section(page, first, most);
	if (waits_first || percent_of(sections[second].tally.weight,
				      sections[first].tally.weight) >= LEAST_PLACE_PERCENT)
		add_section(page, second, dwarfed ? 1 : (most + 1) / 2);
	add_section(page, SECTION_IDLE, (most + 1) / 2);
}

static void add_period(const struct page *page, const struct period *period, const char *arguments)
{
	AUTO_FREE char *headline = period_headline(page->selection, period);
	AUTO_FREE char *line = xasprintf("  %s", headline);

	array_for_each(cause, period->causes) {
		AUTO_FREE char *text = period_cause_text(cause);

		if (cause == period->causes)
			text_append(&line, "; %s", text);
		else if (!line_append_fitting(&line, ", ", text))
			break;
	}
	add_heading(page, "A period that stands out");
	add_line(page, COLOUR_NONE, line);
	if (!arguments)
		return;

	AUTO_FREE char *command = period_command(page->selection, period->times[period->strongest],
						 "summary", arguments);
	AUTO_FREE char *printable = text_printable(command);

	if (!strcmp(command, printable) && wording_width(command) + 2 <= SUMMARY_COLUMNS)
		listing_add(page->listing, COLOUR_DIM, "  %s", command);
}

/* On two lines at most. */
static void add_caveat(const struct page *page, const char *caveat)
{
	AUTO_FREE char *line = xasprintf("  %s", caveat);
	int length = line_fitting_bytes(line, SUMMARY_COLUMNS);
	const char *space = line[length] ? memrchr(line, ' ', length + 1) : NULL;

	if (!space) {
		add_line(page, COLOUR_NONE, line);
		return;
	}

	AUTO_FREE char *rest = xasprintf("   %s", space);

	listing_add(page->listing, COLOUR_NONE, "%.*s", (int)(space - line), line);
	add_line(page, COLOUR_NONE, rest);
}

static void add_steps(const struct page *page, const struct summary_steps *steps)
{
	bool has_heading = false;

	if (steps->caveats)
		add_heading(page, "What could change the answer");
	for (size_t i = 0; i < MIN(arrlenu(steps->caveats), MOST_CAVEATS); i++)
		add_caveat(page, steps->caveats[i]);
	array_for_each(step, steps->next) {
		AUTO_FREE char *line = xasprintf("  %s", step->command);

		/* Half a command is worse than none. */
		if (wording_width(line) > SUMMARY_COLUMNS)
			continue;
		if (!has_heading)
			add_heading(page, "Next");
		has_heading = true;
		line_append_fitting(&line, "    # ", step->purpose);
		add_line(page, COLOUR_NONE, line);
	}
}

void summary_text_fill(struct listing *listing, const struct summary *summary,
		       const char *arguments)
{
	CLEANUP(summary_steps_deinit)
	struct summary_steps steps = summary_steps_create(summary, arguments);
	const struct page page = { listing, summary, summary->selection,
				   summary->has_waits || summary->selection->is_memory ? 23 : 12 };

	for (size_t most = MOST_PLACES; most; most--) {
		listing_deinit(listing);
		add_what_ran(&page);
		add_sections(&page, most);
		array_for_each(period, summary->periods)
			add_period(&page, period, arguments);
		add_steps(&page, &steps);
		if (arrlenu(listing->lines) <= SUMMARY_LINES)
			break;
	}
}

void summary_text_print(const struct terminal *terminal, const struct summary *summary,
			const char *arguments)
{
	AUTO_LISTING struct listing listing = {};

	summary_text_fill(&listing, summary, arguments);
	array_for_each(line, listing.lines) {
		terminal_print(terminal, line->colour, "%s", line->text);
		fputc('\n', terminal->stream);
	}
}
