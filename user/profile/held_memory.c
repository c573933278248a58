#include "profile/held_memory.h"

#include <string.h>

#include "base/containers.h"
#include "profile/facts.h"

struct process_name {
	uint64_t host;
	int64_t pid;
};

struct held_row {
	uint32_t row;
	int64_t bytes;
};

struct latest_window {
	struct process_name key;
	uint64_t end_ns;
	/* Which of the merged profiles it is. */
	size_t merge;
	struct held_row *rows;
};

int memory_find_column(const struct profile *profile, const char *name)
{
	int column = profile_find_type(profile, name);

	if (column < 0 ||
	    strcmp(profile_string(profile, profile->types[column].unit), UNIT_BYTES) != 0)
		return -1;
	return column;
}

bool memory_is_column(const struct profile *profile, size_t column)
{
	return memory_find_column(profile, SAMPLE_TYPE_HELD) == (int)column ||
	       memory_find_column(profile, SAMPLE_TYPE_TOUCHED) == (int)column;
}

void latest_windows_deinit(struct latest_windows *latest)
{
	map_for_each(window, latest->by_process)
		arrfree(window->rows);
	hmfree(latest->by_process);
}

static void take_away(struct profile *into, struct held_row held)
{
	profile_row_values(into, held.row)[memory_find_column(into, SAMPLE_TYPE_HELD)] -=
		held.bytes;
}

/* @rows is NULL where @from is @into. */
static void add_window(struct profile *into, const struct profile *from, const uint32_t *rows,
		       size_t merge)
{
	struct latest_windows *latest = &into->latest_windows;
	int held = memory_find_column(from, SAMPLE_TYPE_HELD);
	int touched = memory_find_column(from, SAMPLE_TYPE_TOUCHED);
	int samples = profile_find_type(from, SAMPLE_TYPE_SAMPLES);
	const char *host = profile_fact(from, FACT_HOST) ?: "";
	struct process_name name = { stbds_hash_string((char *)host, 0) };
	uint64_t end_ns = (uint64_t)from->start_ns + (uint64_t)from->duration_ns;

	for (uint32_t i = 0; held >= 0 && i < from->samples.count; i++) {
		const int64_t *values = profile_sample_values(from, i);
		const struct label *pid =
			profile_find_label(from, profile_sample(from, i)->labels, LABEL_PID);
		struct held_row row = { rows ? rows[i] : i, values[held] };

		/* A sample of another kind, such as CPU time, says nothing of memory. */
		if (!pid || (!row.bytes && samples >= 0 && values[samples] &&
			     (touched < 0 || !values[touched])))
			continue;
		name.pid = pid->number;
		if (hmgeti(latest->by_process, name) < 0)
			hmputs(latest->by_process, ((struct latest_window){ name, end_ns, merge }));

		struct latest_window *window = hmgetp(latest->by_process, name);

		if (end_ns < window->end_ns) {
			take_away(into, row);
			continue;
		}
		if (window->merge != merge) {
			array_for_each(earlier, window->rows)
				take_away(into, *earlier);
			arrclear(window->rows);
			window->end_ns = end_ns;
			window->merge = merge;
		}
		arrput(window->rows, row);
	}
}

void latest_windows_prepare(struct profile *into)
{
	if (!TAKE_LEAVING(into->latest_windows.knows_own, true))
		add_window(into, into, NULL, SIZE_MAX);
}

void latest_windows_keep(struct profile *into, const struct profile *from, const uint32_t *rows)
{
	add_window(into, from, rows, into->merges);
}
