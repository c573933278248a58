#include "record/process_table.h"

#include <errno.h>
#include <signal.h>

#include "base/clock.h"
#include "base/containers.h"
#include "profile/facts.h"
#include "profile/quality.h"

/* In a window. */
#define MOST_UNSAMPLED (1U << 16)
#define MOST_COMMAND_LINE_BYTES (32U << 20)
#define FEWEST_CHECKED 1024

struct living_process {
	uint32_t key;
	uint32_t parent_pid;
	uint64_t kernel_start_ns;
	/* Since the epoch. */
	int64_t start_ns, end_ns;
	char comm[COMM_SIZE + 1];
	char *command_line;
	/* The window that has it, counted from 1. */
	uint64_t window;
	/* The drain that told of its end, or 0. */
	uint64_t last_drain;
};

void process_table_deinit(struct process_table *table)
{
	map_for_each(process, table->living)
		free(process->command_line);
	hmfree(table->living);
}

static bool is_in_window(const struct process_table *table, const struct living_process *process)
{
	return process->window == table->windows + 1;
}

static string_id add_command_line(struct process_table *table, struct profile *window,
				  const char *line)
{
	size_t length = strlen(line);
	string_id known = interner_find(&window->strings, line, length);

	if (known != INTERNER_MISSING)
		return known;
	if (table->command_line_bytes + length > MOST_COMMAND_LINE_BYTES)
		return 0;
	table->command_line_bytes += length;
	return profile_add_string(window, line);
}

static void write_process(struct process_table *table, struct living_process *process,
			  struct profile *window)
{
	struct profile_process entry = { process->key, process->parent_pid, process->start_ns,
					 process->end_ns,
					 profile_add_string(window, process->comm) };

	if (process->command_line)
		entry.command_line = add_command_line(table, window, process->command_line);
	/* Or it would keep the line that it had before its exec. */
	if (process->command_line && !entry.command_line) {
		entry.command_line = entry.command;
		table->omitted += process->end_ns != 0;
	}
	processes_add(window, entry);
	process->window = table->windows + 1;
}

/* NULL where its pid has gone to a later process. */
static struct living_process *parent_of(struct process_table *table,
					const struct living_process *process)
{
	struct living_process *parent = hmgetp_null(table->living, process->parent_pid);

	return parent && parent->kernel_start_ns <= process->kernel_start_ns ? parent : NULL;
}

static void add_with_ancestors(struct process_table *table, struct living_process *process,
			       struct profile *window)
{
	for (; process && !is_in_window(table, process); process = parent_of(table, process))
		write_process(table, process, window);
}

/* To the millisecond, as samples are, so that none seems to come before its process. */
static int64_t epoch_time_ns(const struct drain *drain, uint64_t kernel_ns)
{
	return (kernel_ns + drain->epoch_offset_ns) / NS_PER_MILLISECOND * NS_PER_MILLISECOND;
}

/* Only the first news has the parent, since an orphan gets another. */
static struct living_process *find_or_add(struct process_table *table, const struct drain *drain,
					  const struct process_record *record)
{
	struct living_process *known = hmgetp_null(table->living, record->pid);

	if (known && known->kernel_start_ns == record->start_ns)
		return known;
	if (known)
		free(known->command_line);
	hmputs(table->living,
	       ((struct living_process){ record->pid, record->parent_pid, record->start_ns,
					 epoch_time_ns(drain, record->start_ns) }));
	return hmgetp(table->living, record->pid);
}

static void take_news(struct process_table *table, const struct drain *drain,
		      struct process_news *news, struct profile *window)
{
	const struct process_record *record = &news->record;
	struct living_process *process = find_or_add(table, drain, record);
	const struct living_process *parent = parent_of(table, process);

	memcpy(process->comm, record->comm, COMM_SIZE);
	if (record->change == PROCESS_EXITED) {
		process->end_ns = epoch_time_ns(drain, record->now_ns);
		process->last_drain = table->drains;
	} else {
		if (record->change == PROCESS_FORKED && parent && parent->command_line)
			news->command_line = xstrdup(parent->command_line);
		if (process->command_line && !news->command_line)
			news->command_line = xstrdup(process->comm);
		free(process->command_line);
		process->command_line = TAKE(news->command_line);
	}
	if (is_in_window(table, process)) {
		write_process(table, process, window);
	} else if (record->change != PROCESS_LISTED &&
		   epoch_time_ns(drain, record->now_ns) + (int64_t)NS_PER_MILLISECOND >
			   window->start_ns &&
		   table->unsampled < MOST_UNSAMPLED) {
		table->unsampled++;
		add_with_ancestors(table, process, window);
	}
}

/* One that leaves the scope, or whose end the kernel did not show, would stay for ever. */
static void find_missed_ends(struct process_table *table)
{
	if (hmlenu(table->living) < 2 * MAX(table->checked_size, FEWEST_CHECKED))
		return;
	table->checked_size = 0;
	map_for_each(process, table->living) {
		if (!process->last_drain && kill((pid_t)process->key, 0) && errno == ESRCH)
			process->last_drain = table->drains;
		table->checked_size += !process->last_drain;
	}
}

/* A process is still sampled as it exits, which may be in the next generation. */
static void forget_ended(struct process_table *table)
{
	for (size_t i = hmlenu(table->living); i--;) {
		struct living_process *process = &table->living[i];

		if (!process->last_drain || process->last_drain == table->drains)
			continue;
		table->omitted += !process->window && table->unsampled == MOST_UNSAMPLED;
		free(process->command_line);
		(void)hmdel(table->living, process->key);
	}
}

void process_table_add_drain(struct process_table *table, struct drain *drain,
			     struct profile *window)
{
	table->drains++;
	array_for_each(news, drain->processes)
		take_news(table, drain, news, window);
	array_for_each(count, drain->counts) {
		if (count->samples)
			add_with_ancestors(table, hmgetp_null(table->living, count->key.pid),
					   window);
	}
	forget_ended(table);
	find_missed_ends(table);
	if (table->omitted)
		profile_add_count(window, COUNT_OMITTED_PROCESSES, TAKE_LEAVING(table->omitted, 0));
	if (drain->missed_process_changes)
		profile_add_count(window, COUNT_MISSED_PROCESS_CHANGES,
				  drain->missed_process_changes);
}

void process_table_end_window(struct process_table *table)
{
	table->windows++;
	table->unsampled = table->command_line_bytes = 0;
}
