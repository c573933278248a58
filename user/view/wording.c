#include "view/wording.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <wchar.h>

#include "base/clock.h"
#include "base/text.h"
#include "format/folded.h"
#include "graph/short_name.h"
#include "profile/facts.h"
#include "profile/labels.h"
#include "profile/quality.h"

#define HOT_PERCENT 5
#define WARM_PERCENT 0.5

char *wording_name(const struct display_name *display_name, bool full_names)
{
	AUTO_FREE char *shortened = full_names ? NULL : short_name(display_name->text);
	AUTO_FREE char *printable = text_printable(shortened ?: display_name->text);

	return display_name->inlined ? xasprintf("%s (inlined)", printable) : TAKE(printable);
}

char *wording_cell(const struct sort_key *key, const struct display_name *display_name,
		   bool full_names)
{
	if (!sort_key_is_function(key))
		return wording_name(display_name,
				    full_names || key->granularity != GRANULARITY_SOURCE_LINE);

	AUTO_FREE char *name = wording_name(display_name, full_names);

	if (key->scope == KEY_PARENT || key->scope == KEY_WAKER)
		return TAKE(name);
	return xasprintf("[%c] %s", display_name->kind == CODE_KERNEL ? 'k' : '.', name);
}

static char *word_duration(int64_t nanoseconds)
{
	double time = (double)nanoseconds;

	if (fabs(time) >= NS_PER_SECOND)
		return xasprintf("%.3f s", time / NS_PER_SECOND);
	if (fabs(time) >= NS_PER_MILLISECOND)
		return xasprintf("%.2f ms", time / NS_PER_MILLISECOND);
	if (fabs(time) >= NS_PER_MICROSECOND)
		return xasprintf("%.2f us", time / NS_PER_MICROSECOND);
	return xasprintf("%" PRId64 " ns", nanoseconds);
}

char *wording_size(int64_t bytes)
{
	static const char prefixes[] = "KMGTPE";
	double size = (double)bytes / 1024;
	size_t prefix = 0;

	if (fabs(size) < 1)
		return xasprintf("%" PRId64 " B", bytes);
	for (; fabs(size) >= 1024; prefix++)
		size /= 1024;
	return xasprintf("%.2f %cB", size, prefixes[prefix]);
}

static bool has_fractions(const struct selection *selection)
{
	return strcmp(selection->unit, UNIT_MILLIONTHS) == 0;
}

char *wording_weight(const struct selection *selection, int64_t weight)
{
	if (has_fractions(selection))
		return xasprintf("%.15g", (double)weight / MILLION);
	if (selection_is_size(selection))
		return wording_size(weight);
	return selection_is_time(selection) ? word_duration(weight) : xasprintf("%" PRId64, weight);
}

static void print_event(FILE *out, const struct selection *selection)
{
	AUTO_FREE char *event = text_printable(selection->event);
	AUTO_FREE char *unit = text_printable(selection->unit);
	AUTO_FREE char *program =
		text_printable(profile_fact(selection->source, FACT_PROGRAM) ?: "");
	AUTO_FREE char *total = wording_weight(selection, selection->whole.weight);
	AUTO_FREE char *duration = word_duration(selection->source->duration_ns);

	fprintf(out, "Event '%s': %s", event, total);
	if (!selection_is_time(selection) && !selection_is_size(selection) &&
	    !has_fractions(selection) && *unit && strcmp(unit, UNIT_COUNT) != 0)
		fprintf(out, " %s", unit);
	if (selection->count_column >= 0 && (size_t)selection->count_column != selection->column)
		fprintf(out, " in %" PRId64 " sample%s", selection->whole.count,
			selection->whole.count == 1 ? "" : "s");
	if (*program)
		fprintf(out, ", of %s", program);
	if (selection->source->duration_ns)
		fprintf(out, ", over %s", duration);
	fputc('\n', out);
}

static void print_other_events(FILE *out, const struct selection *selection)
{
	const struct profile *profile = selection->source;
	AUTO_FREE bool *is_event = xcalloc(profile_type_count(profile), sizeof(*is_event));
	bool any = false;

	for (label_set_id set = 0; set < profile->label_sets.count; set++) {
		int column = label_event_column(profile, set);

		if (column >= 0)
			is_event[column] = true;
	}
	for (size_t column = 0; column < profile_type_count(profile); column++) {
		if (!is_event[column] || column == selection->column)
			continue;

		AUTO_FREE char *name =
			text_printable(profile_string(profile, profile->types[column].name));

		fprintf(out, "%s%s", any ? ", " : "Other sample types: ", name);
		any = true;
	}
	if (any)
		fputs(" (--sample-type)\n", out);
}

static void print_quality(FILE *out, const struct selection *selection)
{
	struct quality quality = profile_quality(selection->source);
	bool of_others_too = !selection->is_memory && selection->count_column >= 0 &&
			     quality.recorded.samples != (uint64_t)selection->whole.count;
	const char *title = of_others_too ? "Samples of all events: " : "Samples: ";
	const struct {
		const char *name;
		uint64_t samples;
		double percent;
	} flaws[] = {
		{ "lost", quality.lost, quality_lost_percent(&quality, quality.lost) },
		{ quality.weighs_time ? "of the time truncated" : "truncated",
		  quality.truncated.samples, quality_percent(&quality, quality.truncated) },
		{ quality.weighs_time ? "of the time unnamed" : "unnamed", quality.unnamed.samples,
		  quality_percent(&quality, quality.unnamed) },
	};
	bool any = false;

	for (size_t i = 0; i < ARRAY_SIZE(flaws); i++) {
		if (!flaws[i].samples)
			continue;
		fprintf(out, "%s%.2f%% %s (%" PRIu64 ")", any ? ", " : title, flaws[i].percent,
			flaws[i].name, flaws[i].samples);
		any = true;
	}
	if (any)
		fputc('\n', out);
}

static char *word_summary(const struct selection *selection, bool names_other_events)
{
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (!out)
		out_of_memory();
	print_event(out, selection);
	if (names_other_events)
		print_other_events(out, selection);
	print_quality(out, selection);
	if (selection->kept.weight != selection->whole.weight) {
		AUTO_FREE char *kept = wording_weight(selection, selection->kept.weight);

		fprintf(out, "The filter keeps %.2f%% (%s); shares are of %s\n",
			percent_of(selection->kept.weight, selection->whole.weight), kept,
			selection->total.weight == selection->whole.weight ? "everything" : "that");
	}
	if (fclose(out))
		out_of_memory();
	return text;
}

char *wording_summary(const struct selection *selection)
{
	return word_summary(selection, true);
}

static void print_as_comments(const struct terminal *terminal, const char *prefix, char *lines)
{
	for (const char *line; *(line = strsep(&lines, "\n"));)
		fprintf(terminal->stream, "# %s%s\n", prefix, line);
}

void wording_print_summary(const struct terminal *terminal, const char *prefix,
			   const struct selection *selection)
{
	AUTO_FREE char *summary = wording_summary(selection);

	print_as_comments(terminal, prefix, summary);
}

void wording_print_side_summary(const struct terminal *terminal, const struct selection *selection)
{
	AUTO_FREE char *summary = word_summary(selection, false);

	print_as_comments(terminal, "", summary);
}

int wording_width(const char *text)
{
	int width = 0;

	for (; *text && isascii(*text); text++)
		width++;
	if (!*text)
		return width;

	size_t length = strlen(text) + 1;
	AUTO_FREE wchar_t *wide = xcalloc(length, sizeof(*wide));

	mbstowcs(wide, text, length);
	for (const wchar_t *character = wide; *character; character++)
		width += abs(wcwidth(*character));
	return width;
}

enum colour wording_heat(double percent)
{
	if (percent >= HOT_PERCENT)
		return COLOUR_RED;
	return percent >= WARM_PERCENT ? COLOUR_GREEN : COLOUR_NONE;
}
