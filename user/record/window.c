#include "record/window.h"

#include <sys/utsname.h>

#include "base/containers.h"
#include "base/text.h"
#include "capture/host.h"
#include "profile/facts.h"
#include "profile/labels.h"
#include "record/memory_window.h"

static const char *const truncation_causes[WALK_ENDINGS] = {
	[WALK_TOO_DEEP] = CAUSE_USER_TOO_DEEP,
	[WALK_NO_FRAME_POINTER] = CAUSE_NO_FRAME_POINTER,
	[WALK_BAD_FRAME] = CAUSE_BAD_FRAME,
	[WALK_UNREADABLE] = CAUSE_UNREADABLE,
	[WALK_32_BIT] = CAUSE_32_BIT,
	[WALK_COPY_REFUSED] = CAUSE_COPY_REFUSED,
	[WALK_COPY_TOO_SHORT] = CAUSE_COPY_TOO_SHORT,
	[WALK_TOO_MANY_FILES] = CAUSE_TOO_MANY_FILES,
	[WALK_UNCHECKED] = CAUSE_UNCHECKED,
	[WALK_UNSAFE_IN_NMI] = CAUSE_UNSAFE_IN_NMI,
	[WALK_KERNEL_TOO_DEEP] = CAUSE_KERNEL_TOO_DEEP,
	[WALK_WOKE_EARLY] = CAUSE_WOKE_EARLY,
	[WALK_FILE_STALLED] = CAUSE_FILE_STALLED,
	[WALK_TABLE_TIMEOUT] = CAUSE_TABLE_TIMEOUT,
};

static const char *weight_name(const struct record_options *options, const struct event *event)
{
	if (mode_has_waits(options->mode))
		return options->mode == MODE_WALL ? SAMPLE_TYPE_WALL : SAMPLE_TYPE_OFF_CPU;
	return event_is_clock(event) ? SAMPLE_TYPE_CPU : event->name;
}

static void add_event_type(struct profile *profile, const struct record_options *options,
			   const struct event *event)
{
	size_t namesakes = 0;

	for (size_t i = 0; i < options->event_count; i++)
		namesakes += !strcmp(options->events[i].name, event->name);

	AUTO_FREE char *name = xasprintf("%s%s", weight_name(options, event),
					 namesakes > 1 ? event_modes(event) : "");

	profile_add_type(profile, name, event_is_clock(event) ? UNIT_NANOSECONDS : UNIT_COUNT);
}

static char *list_events(const struct record_options *options)
{
	char *list = NULL;

	for (size_t i = 0; i < options->event_count; i++) {
		const struct event *event = &options->events[i];

		text_append(&list, "%s%s%s", list ? "," : "",
			    options->mode == MODE_EVENT ? event->name : weight_name(options, event),
			    event_modes(event));
	}
	return list;
}

static void add_facts(struct profile *profile, const struct record_options *options)
{
	AUTO_FREE char *event_name =
		options->mode == MODE_MEMORY ? xstrdup("memory") : list_events(options);
	AUTO_FREE char *format = xasprintf("%d", FORMAT_VERSION);
	AUTO_FREE char *cpus = xasprintf("%zu", host_online_cpus());
	struct utsname host;

	uname(&host);
	profile_set_fact(profile, FACT_FORMAT, format);
	profile_set_fact(profile, FACT_VERSION, STACKTALLY_VERSION);
	if (options->program)
		profile_set_fact(profile, FACT_PROGRAM, options->program);
	profile_set_fact(profile, FACT_HOST, host.nodename);
	profile_set_fact(profile, FACT_KERNEL, host.release);
	profile_set_fact(profile, FACT_CPUS, cpus);
	profile_set_fact(profile, FACT_EVENT, event_name);
	profile_set_fact(profile, FACT_CALL_GRAPH,
			 options->method == WALK_BY_TABLES ? "dwarf" : "fp");
}

struct profile *window_create(const struct record_options *options)
{
	struct profile *profile = profile_create();

	profile_add_type(profile, SAMPLE_TYPE_SAMPLES, UNIT_COUNT);
	/* The second type comes with memory_window_complete(). */
	if (options->mode == MODE_MEMORY)
		profile_add_type(profile, SAMPLE_TYPE_TOUCHED, UNIT_BYTES);
	for (size_t i = 0; i < options->event_count && options->mode != MODE_MEMORY; i++)
		add_event_type(profile, options, &options->events[i]);
	for (size_t i = 0; i < options->event_count; i++) {
		if (options->events[i].branch_filter)
			profile_add_type(profile, SAMPLE_TYPE_BRANCHES, UNIT_COUNT);
	}
	profile->default_type = COLUMN_WEIGHT;
	profile->period_type = profile->types[COLUMN_WEIGHT];
	profile->period = options->mode == MODE_OFF_CPU ? 0 : options->events[0].period;
	add_facts(profile, options);
	return profile;
}

static size_t weight_column(const struct profile *profile, label_set_id labels)
{
	if (profile_type_count(profile) == COLUMN_WEIGHT + 1)
		return COLUMN_WEIGHT;

	const struct label *event = profile_find_label(profile, labels, LABEL_EVENT);

	for (size_t column = COLUMN_WEIGHT; event && column < profile_type_count(profile);
	     column++) {
		if (profile->types[column].name == event->text)
			return column;
	}
	return COLUMN_WEIGHT;
}

uint32_t window_add_sample(struct profile *profile, const frame_id *frames, label_set_id labels,
			   uint64_t samples, uint64_t weight)
{
	stack_id stack = profile_add_stack(profile, frames, arrlenu(frames));
	uint32_t row = profile_add_row(profile, stack, labels);
	int64_t *values = profile_row_values(profile, row);

	values[COLUMN_SAMPLES] += samples;
	values[weight_column(profile, labels)] += weight;
	return row;
}

void window_add_event_label(struct profile *profile, const struct record_options *options,
			    const struct count_key *key, struct label **labels)
{
	if (options->event_count > 1 || key->event)
		arrput(*labels,
		       ((struct label){ profile_add_string(profile, LABEL_EVENT),
					profile->types[COLUMN_WEIGHT + key->event].name }));
}

label_set_id window_add_labels(struct profile *profile, const struct count_key *key,
			       const struct source *cgroup, bool with_state, struct label *others)
{
	static const char *const states[STATES] = { "running", "sleeping", "disk", "runnable" };
	AUTO_ARRFREE struct label *labels = NULL;
	char comm[COMM_SIZE + 1] = {};

	array_for_each(label, others)
		arrput(labels, *label);
	memcpy(comm, key->comm, COMM_SIZE);
	label_add_text(profile, &labels, LABEL_COMM, comm);
	label_add_number(profile, &labels, LABEL_PID, key->pid);
	label_add_number(profile, &labels, LABEL_TID, key->tid);
	label_add_number(profile, &labels, LABEL_THINNING, key->thinning ? 1 << key->thinning : 0);
	if (with_state)
		label_add_text(profile, &labels, LABEL_STATE, states[key->state]);
	if (cgroup) {
		label_add_text(profile, &labels, LABEL_CGROUP, cgroup->path);
		label_add_text(profile, &labels, LABEL_CONTAINER, cgroup->container.name);
		label_add_text(profile, &labels, LABEL_POD, cgroup->container.pod);
	}
	return profile_add_label_set(profile, labels, arrlenu(labels));
}

static void add_count_if_any(struct profile *profile, const char *name, uint64_t amount)
{
	if (amount)
		profile_add_count(profile, name, amount);
}

static void add_losses(struct profile *profile, const struct drain *drain)
{
	add_count_if_any(profile, COUNT_LOST CAUSE_MAPS_FULL, drain->lost - drain_missed(drain));
	add_count_if_any(profile, COUNT_LOST CAUSE_THROTTLED, drain->overhead.throttled);
	add_count_if_any(profile, COUNT_LOST CAUSE_SKIPPED, drain->overhead.skipped);
	add_count_if_any(profile, COUNT_LOST CAUSE_NEW_CPU, drain->missed_on_new_cpus);
	add_count_if_any(profile, COUNT_LOST_TIMES, drain->lost_times);
	add_count_if_any(profile, COUNT_MISSED_EXECS, drain->missed_execs);
}

static void add_gaps(struct profile *profile, const struct batch *batch)
{
	uint64_t longest_ns = 0;

	for (size_t i = 0; i < MAX_EVENTS; i++) {
		longest_ns = MAX(longest_ns, batch->gaps_ns[i]);
		if (!batch->gaps_ns[i] || profile_type_count(profile) == COLUMN_WEIGHT + 1)
			continue;

		AUTO_FREE char *name = count_gap_name(profile, COLUMN_WEIGHT + i);

		profile_add_count(profile, name, batch->gaps_ns[i]);
	}
	add_count_if_any(profile, COUNT_GAP_NS, longest_ns);
}

void window_count_cause(struct profile *profile, const char *count, const char *cause,
			struct portion size, bool with_time)
{
	if (!size.samples)
		return;

	AUTO_FREE char *key = xasprintf("%s%s", count, cause);
	AUTO_FREE char *time_key = count_time_name(count, cause);

	profile_add_count(profile, key, size.samples);
	if (with_time)
		profile_add_count(profile, time_key, size.weight);
}

void window_add_counts(struct profile *profile, const struct batch *batch,
		       const struct ending_total endings[static WALK_ENDINGS], bool with_time)
{
	uint64_t walked = endings[WALK_WHOLE].walks, thinned = 0;

	for (int ending = 0; ending < WALK_ENDINGS; ending++) {
		const char *cause = truncation_causes[ending];

		thinned += endings[ending].all.samples - endings[ending].walks;
		if (!cause)
			continue;
		window_count_cause(profile, COUNT_TRUNCATED, cause, endings[ending].all, with_time);
		walked += endings[ending].walks;
	}
	profile_add_count(profile, COUNT_TAKEN, batch->drain.taken);
	profile_add_count(profile, COUNT_WALKED_IN_KERNEL, walked - batch->walked_from_copy);
	profile_add_count(profile, COUNT_WALKED_FROM_COPY, batch->walked_from_copy);
	add_losses(profile, &batch->drain);
	memory_window_add_losses(profile, &batch->drain.memory_losses);
	add_count_if_any(profile, COUNT_THINNED, thinned);
	add_count_if_any(profile, COUNT_OVERHEAD_NS, batch->drain.overhead.spent_ns);
	add_count_if_any(profile, COUNT_OWN_SAMPLES, batch->drain.overhead.own_samples);
	add_gaps(profile, batch);
	if (batch->drain.short_waits) {
		profile_add_count(profile, COUNT_SHORT_WAITS, batch->drain.short_waits);
		profile_add_count(profile, COUNT_SHORT_WAIT_NS, batch->drain.short_wait_ns);
	}
	add_count_if_any(profile, COUNT_TABLES_REFUSED, batch->tables_refused);
}

const char *walk_ending_root(enum walk_ending ending)
{
	switch (ending) {
	case WALK_IN_EXEC:
		return FRAME_NAME_EXEC;
	case WALK_IN_EXIT:
		return FRAME_NAME_EXIT;
	case WALK_OUTSIDE:
		return FRAME_NAME_OUTSIDE;
	default:
		return truncation_causes[ending] ? FRAME_NAME_TRUNCATED : NULL;
	}
}
