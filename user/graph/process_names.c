#include "graph/process_names.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/containers.h"

struct command_of_pid {
	int64_t key;
	string_id value;
};

static int64_t number_of(const struct profile *profile, label_set_id set, const char *key)
{
	const struct label *label = profile_find_label(profile, set, key);

	return label ? label->number : 0;
}

/* `perf script` prints only the tid by default. */
static int64_t pid_of(const struct profile *profile, label_set_id set)
{
	return number_of(profile, set, LABEL_PID) ?: number_of(profile, set, LABEL_TID);
}

/* For processes that the profile does not list: the main thread's name, or else any thread's. */
static struct command_of_pid *find_commands(const struct profile *profile)
{
	struct command_of_pid *commands = NULL;

	for (label_set_id set = 0; set < profile->label_sets.count; set++) {
		const struct label *comm = profile_find_label(profile, set, LABEL_COMM);
		int64_t pid = pid_of(profile, set);

		if (comm &&
		    (pid == number_of(profile, set, LABEL_TID) || hmgeti(commands, pid) < 0))
			hmput(commands, pid, comm->text);
	}
	return commands;
}

/* By sample, the end of its last tick, which tells apart the processes that had its pid. */
static int64_t *find_times_ns(const struct profile *profile)
{
	int64_t *times = xcalloc(profile->samples.count + 1, sizeof(*times));

	array_for_each(event, profile->timeline.events)
		times[event->sample] =
			MAX(times[event->sample],
			    timeline_event_end_ms(event) * (int64_t)NS_PER_MILLISECOND);
	return times;
}

display_name_id *process_names_create(const struct selection *selection)
{
	const struct profile *profile = selection->profile;
	display_name_id *names = xcalloc(profile->samples.count + 1, sizeof(*names));
	struct command_of_pid *commands = find_commands(profile);
	AUTO_FREE int64_t *times_ns = find_times_ns(profile);

	for (uint32_t sample = 0; sample < profile->samples.count; sample++) {
		label_set_id labels = profile_sample(profile, sample)->labels;
		int64_t pid = pid_of(profile, labels);

		if (!pid) {
			names[sample] =
				name_table_add_label(selection->name_table, labels, LABEL_COMM);
			continue;
		}

		const struct profile_process *process =
			processes_find(profile, pid, times_ns[sample]);
		string_id listed = process ? process->command_line ?: process->command : 0;
		const char *command = profile_string(profile, listed ?: hmget(commands, pid));
		AUTO_FREE char *text =
			xasprintf("%" PRId64 "%s%s", pid, *command ? ":" : "", command);

		names[sample] = name_table_add_text(selection->name_table, text);
	}
	hmfree(commands);
	return names;
}
