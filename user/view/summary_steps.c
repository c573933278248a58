#include "view/summary_steps.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/containers.h"
#include "base/text.h"
#include "profile/facts.h"
#include "view/advice.h"
#include "view/memory_notes.h"

#define LEAST_LOST_PERCENT 1
#define LEAST_FINDING_PERCENT 5
#define FEW_SAMPLES 100
#define MOSTLY_WAITING_CORES 0.5
#define CROWDED_PERCENT 25
#define MOST_STEPS 2

/* A whole machine may just have had little to do. */
static bool mostly_waits(const struct summary *summary)
{
	const struct selection *selection = summary->selection;

	return !summary->has_waits && summary->has_cpu_time &&
	       profile_fact(selection->source, FACT_FORMAT) &&
	       (profile_fact(selection->source, FACT_PROGRAM) || summary->processes == 1) &&
	       !summary->diagnosis.quality.lost &&
	       !profile_count(selection->source, COUNT_GAP_NS) &&
	       (double)selection->whole.weight <
		       MOSTLY_WAITING_CORES * (double)selection->source->duration_ns;
}

/* What the recorder left out on purpose. */
static void add_omissions(struct summary_steps *steps, const struct summary *summary)
{
	const struct profile *profile = summary->selection->source;
	const struct quality *quality = &summary->diagnosis.quality;
	double unwalked = quality_percent(quality, quality->unwalked);
	double gaps =
		percent_of((int64_t)profile_count(profile, COUNT_GAP_NS), profile->duration_ns);
	uint64_t short_ns = profile_count(profile, COUNT_SHORT_WAIT_NS);

	if (gaps >= LEAST_LOST_PERCENT)
		arrput(steps->caveats,
		       xasprintf(
			       "The event came too often to count, and was off for %.0f%% of the time.",
			       gaps));
	if (unwalked >= LEAST_FINDING_PERCENT)
		arrput(steps->caveats,
		       xasprintf(
			       "%.0f%% has no stack, to keep within --max-overhead, and is under " FRAME_NAME_THINNED
			       ".",
			       unwalked));
	if (percent_of((int64_t)short_ns, MAX(summary->sections[SECTION_BLOCKED].tally.weight,
					      1)) >= LEAST_FINDING_PERCENT)
		arrput(steps->caveats,
		       xasprintf("%.3f s of waits were shorter than --min-block, and are left out.",
				 (double)short_ns / NS_PER_SECOND));
}

/* A thinned sample only repeats a walked one. */
static int64_t independent_samples(const struct summary *summary)
{
	const struct quality *quality = &summary->diagnosis.quality;
	double thinned = (double)quality->thinned / (double)MAX(quality->recorded.samples, 1);

	return llround((double)summary->selection->kept.count * (1 - MIN(thinned, 1)));
}

static void add_caveats(struct summary_steps *steps, const struct summary *summary)
{
	const struct selection *selection = summary->selection;
	int64_t samples = independent_samples(summary);
	int64_t runnable = summary->sections[SECTION_RUNNABLE].tally.weight;
	int64_t busy = selection->kept.weight - summary->sections[SECTION_IDLE].tally.weight;

	if (mostly_waits(summary))
		arrput(steps->caveats,
		       xstrdup("It was off the CPU for most of the time, and waits were not recorded."));
	if (percent_of(runnable, busy) >= CROWDED_PERCENT)
		arrput(steps->caveats,
		       xasprintf("%.0f%% of the time that was not idle went to waiting for a CPU: "
				 "the machine is crowded, or a quota throttles.",
				 percent_of(runnable, busy)));
	/* Two standard errors of a share of one half. */
	if (samples > 0 && samples < FEW_SAMPLES && summary->has_cpu_time && !summary->has_waits)
		arrput(steps->caveats,
		       xasprintf("With %" PRId64 " sample%s, a share may be off by %.0f points. "
				 "Record for longer, or raise -F.",
				 samples, samples == 1 ? "" : "s", 100 / sqrt((double)samples)));
	if (selection->is_memory && !strcmp(selection->event, SAMPLE_TYPE_HELD))
		memory_notes_add_endings(selection->source, &steps->caveats);
	if (selection->is_memory)
		memory_notes_add_losses(selection->source, false, &steps->caveats);
	add_omissions(steps, summary);
	array_for_each(finding, summary->diagnosis.findings) {
		if (finding->percent <
		    (finding->kind == FINDING_LOST ? LEAST_LOST_PERCENT : LEAST_FINDING_PERCENT))
			continue;

		AUTO_FREE char *advice =
			advice_for(selection->source, &summary->diagnosis, finding);

		arrput(steps->caveats, xasprintf("%.0f%% %s: %s", finding->percent,
						 finding_kind_name(finding->kind), advice));
	}
}

static void add_step(struct summary_steps *steps, const char *command, const char *value,
		     const char *arguments, const char *purpose)
{
	AUTO_FREE char *quoted = value ? text_shell_quoted(value) : NULL;
	AUTO_FREE char *line = xasprintf("stacktally %s%s%s%s%s", command, quoted ? " " : "",
					 quoted ?: "", *arguments ? " " : "", arguments);
	AUTO_FREE char *printable = text_printable(line);

	/* A command that cannot be shown as it is would do something else. */
	if (arrlenu(steps->next) < MOST_STEPS && !strcmp(line, printable))
		arrput(steps->next, ((struct next_step){ TAKE(line), purpose }));
}

static const struct summary_place *first_place(const struct summary *summary)
{
	const struct summary_section *running = &summary->sections[SECTION_RUNNING];
	const struct summary_section *blocked = &summary->sections[SECTION_BLOCKED];

	return (blocked->tally.weight > running->tally.weight ? blocked : running)->places;
}

static void add_next_steps(struct summary_steps *steps, const struct summary *summary,
			   const char *arguments)
{
	const struct summary_place *place = first_place(summary);
	bool is_function = place && place->kind <= PLACE_SUBTREE;
	const struct display_name *lead = place && place->lead ? place->lead->name : NULL;

	if (mostly_waits(summary))
		add_step(steps, "record --wall ...", NULL, "",
			 "the same recording, with its waits");
	if (is_function && place->line && !lead)
		add_step(steps, "annotate -S", place->name->text, arguments,
			 summary->selection->is_memory ? "its bytes, line by line" :
							 "its time, line by line");
	/* An activity is no function. */
	if (lead && lead->frame)
		add_step(steps, "calls -S", lead->text, arguments, "all its callers and callees");
	else if (is_function)
		add_step(steps, "calls -S", place->name->text, arguments,
			 "all its callers and callees");
	if (place && place->command && !summary_has_one_command(summary))
		add_step(steps, "summary --comms", place->command->text, arguments,
			 "that command alone");
	if (summary->selection->kept.weight)
		add_step(steps, "report", NULL, arguments, "the whole call graph");
}

struct summary_steps summary_steps_create(const struct summary *summary, const char *arguments)
{
	struct summary_steps steps = {};

	add_caveats(&steps, summary);
	if (arguments)
		add_next_steps(&steps, summary, arguments);
	return steps;
}

void summary_steps_deinit(struct summary_steps *steps)
{
	array_for_each(caveat, steps->caveats)
		free(*caveat);
	array_for_each(step, steps->next)
		free(step->command);
	arrfree(steps->caveats);
	arrfree(steps->next);
}
