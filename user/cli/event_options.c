#include "cli/event_options.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "base/containers.h"
#include "cli/command.h"

static void add_text(struct event_arguments *arguments, const char *text, size_t length)
{
	for (; length && isspace((unsigned char)*text); length--)
		text++;
	while (length && isspace((unsigned char)text[length - 1]))
		length--;
	arrput(arguments->texts, xstrndup(text, length));
}

void event_arguments_add(struct argp_state *state, struct event_arguments *arguments,
			 const char *list)
{
	size_t length = strlen(list);
	/* perf's way to have events counted together. Here each is sampled by itself. */
	bool is_group = length > 1 && list[0] == '{' && list[length - 1] == '}';
	AUTO_FREE char *copy = xstrndup(list + is_group, length - 2 * is_group);

	for (const char *next = copy;; next += length + 1) {
		length = event_name_length(next);
		add_text(arguments, next, length);
		if (arrlen(arguments->texts) > MAX_EVENTS)
			argp_error(state, "a recording has at most %d events", MAX_EVENTS);
		if (!next[length])
			return;
	}
}

static void add_event(struct argp_state *state, const char *text, struct record_options *options)
{
	struct event *event = &options->events[options->event_count++];
	int error = event_parse(text, event);

	if (error == -EINVAL)
		exit(EXIT_USAGE);
	if (error) {
		AUTO_FREE char *available = event_list_available();

		argp_error(
			state,
			"there is no event '%s'\n  This machine has: %s, and tracepoints as group:name.\n"
			"  Other forms are r01c2, pmu/event/, uprobe:FILE:SYMBOL, usdt:FILE:PROVIDER:NAME and kprobe:SYMBOL.",
			text, available);
	}
	for (const struct event *other = options->events; other < event; other++) {
		if (!strcmp(other->name, event->name) &&
		    !strcmp(event_modes(other), event_modes(event)))
			argp_error(state, "-e has %s%s twice", event->name, event_modes(event));
	}
}

/* One rate cannot suit both a clock and an event that is counted, so each gets what fits it. */
static void share_rates(struct argp_state *state, const struct event_arguments *arguments,
			struct record_options *options)
{
	bool uses_frequency = false, uses_period = false;

	for (size_t i = 0; i < options->event_count; i++) {
		struct event *event = &options->events[i];
		bool is_alone = options->event_count == 1;
		bool takes_frequency =
			is_alone ? !event_is_traced(event) : !event_comes_one_by_one(event);

		if (takes_frequency && arguments->frequency) {
			event->frequency = arguments->frequency;
			uses_frequency = true;
		} else if ((is_alone || !event_is_clock(event)) && arguments->period) {
			event->period = arguments->period;
			uses_period = true;
		}
	}
	if (arguments->frequency && arguments->period && !(uses_frequency && uses_period))
		argp_error(state, "give -F or -c, not both");
	if (arguments->frequency && !uses_frequency)
		argp_error(state, "%s -c, not -F",
			   options->event_count > 1 ? "these events take" :
			   options->events->probe   ? "a probe takes" :
						      "a tracepoint takes");
	if (arguments->period && !uses_period)
		argp_error(state, "among several events, a clock takes -F, not -c");
}

void event_arguments_add_branches(struct argp_state *state, struct event_arguments *arguments,
				  const char *list)
{
	static const struct {
		const char *name;
		uint64_t bit;
	} filters[] = {
		{ "any", PERF_SAMPLE_BRANCH_ANY },
		{ "any_call", PERF_SAMPLE_BRANCH_ANY_CALL },
		{ "any_ret", PERF_SAMPLE_BRANCH_ANY_RETURN },
		{ "call", PERF_SAMPLE_BRANCH_CALL },
		{ "ind_call", PERF_SAMPLE_BRANCH_IND_CALL },
		{ "ind_jmp", PERF_SAMPLE_BRANCH_IND_JUMP },
		{ "cond", PERF_SAMPLE_BRANCH_COND },
		{ "u", PERF_SAMPLE_BRANCH_USER },
		{ "k", PERF_SAMPLE_BRANCH_KERNEL },
	};
	AUTO_FREE char *copy = xstrdup(list);

	for (char *rest = copy, *word; (word = strsep(&rest, ","));) {
		size_t i = 0;

		word += strspn(word, " ");
		while (i < ARRAY_SIZE(filters) && strcasecmp(word, filters[i].name) != 0)
			i++;
		if (i == ARRAY_SIZE(filters))
			argp_error(state, "-j takes " BRANCH_FILTERS ", not '%s'", word);
		else
			arguments->branch_filter |= filters[i].bit;
	}
}

/* To one event, or each branch would be weighed by a mix of rates. */
static void give_branch_filter(struct argp_state *state, uint64_t filter,
			       struct record_options *options)
{
	if (!(filter & ~PERF_SAMPLE_BRANCH_PLM_ALL))
		filter |= PERF_SAMPLE_BRANCH_ANY;
	for (size_t i = 0; i < options->event_count; i++) {
		if (event_is_hardware(&options->events[i])) {
			options->events[i].branch_filter = filter;
			return;
		}
	}
	argp_error(state, "-b and -j need a hardware event, such as -e " DEFAULT_BRANCH_EVENT);
}

void event_arguments_complete(struct argp_state *state, const struct event_arguments *arguments,
			      struct record_options *options)
{
	if (!arguments->texts)
		add_event(state, arguments->branch_filter ? DEFAULT_BRANCH_EVENT : DEFAULT_EVENT,
			  options);
	array_for_each(text, arguments->texts)
		add_event(state, *text, options);
	share_rates(state, arguments, options);
	if (arguments->branch_filter)
		give_branch_filter(state, arguments->branch_filter, options);
}

void event_arguments_deinit(struct event_arguments *arguments)
{
	array_for_each(text, arguments->texts)
		free(*text);
	arrfree(arguments->texts);
}
