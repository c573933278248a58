#include "agent/metrics.h"

#include <string.h>
#include <sys/stat.h>

#include "agent/footprint.h"
#include "base/clock.h"
#include "base/output_file.h"
#include "profile/facts.h"

#define PREFIX "stacktally_"

struct metric {
	/* A counter's ends in _total. */
	const char *name;
	const char *help;
	double value;
};

void metrics_add_window(struct metrics *metrics, const struct profile *window)
{
	struct quality quality = profile_quality(window);

	portion_add(&metrics->samples.recorded, quality.recorded);
	metrics->samples.lost += quality.lost;
	portion_add(&metrics->samples.truncated, quality.truncated);
	portion_add(&metrics->samples.unnamed, quality.unnamed);
	metrics->samples.thinned += quality.thinned;
	metrics->overhead_ns += profile_count(window, COUNT_OVERHEAD_NS);
	metrics->gap_ns += profile_count(window, COUNT_GAP_NS);
	metrics->tables_refused += profile_count(window, COUNT_TABLES_REFUSED);
}

static void print_metrics(FILE *out, const struct metric *metrics, size_t count)
{
	for (const struct metric *metric = metrics; metric < metrics + count; metric++) {
		fprintf(out, "# HELP " PREFIX "%s %s\n", metric->name, metric->help);
		fprintf(out, "# TYPE " PREFIX "%s %s\n", metric->name,
			strstr(metric->name, "_total") ? "counter" : "gauge");
		fprintf(out, PREFIX "%s %.15g\n", metric->name, metric->value);
	}
}

static void print_sampling(FILE *out, const struct metrics *metrics)
{
	const struct quality *samples = &metrics->samples;
	const struct store_health *store = &metrics->store;
	struct footprint footprint = footprint_measure();
	const struct metric list[] = {
		{ "samples_total", "Samples in windows that were written.",
		  store->samples_written },
		{ "samples_lost_total", "Samples taken that will be in no written window.",
		  samples->lost + store->samples_dropped },
		{ "samples_truncated_total", "Samples with an incomplete stack.",
		  samples->truncated.samples },
		{ "samples_unnamed_total", "Samples whose innermost frame has no name.",
		  samples->unnamed.samples },
		{ "samples_thinned_total", "Samples counted but not walked, for the budget.",
		  samples->thinned },
		{ "gap_seconds_total", "Time for which the budget had the event off.",
		  (double)metrics->gap_ns / NS_PER_SECOND },
		{ "bpf_seconds_total", "Time of the BPF programs, on all CPUs.",
		  (double)metrics->overhead_ns / NS_PER_SECOND },
		{ "unwind_tables_refused_total", "Unwind tables that found no room in the kernel.",
		  metrics->tables_refused },
		{ "windows_written_total", "Windows written.", store->written },
		{ "windows_cut_early_total", "Windows ended early to bound memory.",
		  metrics->early_windows },
		{ "windows_deleted_total", "Windows deleted by retention.", store->deleted },
		{ "windows_dropped_total", "Windows that never reached the disk.", store->dropped },
		{ "windows_unwritten", "Windows that wait in memory for the disk.",
		  store->waiting },
		{ "write_failures_total", "Failed attempts to write a window.",
		  store->write_failures },
		{ "last_window_timestamp_seconds", "When the last window that was written ended.",
		  store->last_end_ms / 1e3 },
		{ "disk_bytes", "Size of the windows that are kept.", store->bytes },
		{ "memory_bytes", "Memory of the agent, its helpers and its BPF maps.",
		  footprint.memory_bytes },
		{ "cpu_seconds_total", "CPU time of the agent and its helpers.",
		  (double)footprint.cpu_ns / NS_PER_SECOND },
		{ "open_fds", "Open descriptors.", footprint.descriptors },
	};

	print_metrics(out, list, ARRAY_SIZE(list));
}

static void print_push(FILE *out, const struct push_health *push)
{
	const struct metric list[] = {
		{ "push_failures_total", "Requests that failed.", push->failures },
		{ "push_windows_total", "Windows that the server took whole.", push->pushed },
		{ "push_windows_refused_total", "Windows refused in whole or in part.",
		  push->refused },
		{ "push_windows_expired_total", "Windows deleted before they were pushed.",
		  push->expired },
		{ "push_windows_waiting", "Windows that wait to be pushed.", push->waiting },
	};

	print_metrics(out, list, ARRAY_SIZE(list));
}

int metrics_write(const struct metrics *metrics, const char *path)
{
	struct output_file output;
	int error = output_file_open(&output, path);

	if (error)
		return error;
	/* node_exporter runs as another user. */
	if (output.temporary_path)
		fchmod(fileno(output.stream), 0644);
	print_sampling(output.stream, metrics);
	if (metrics->pushes)
		print_push(output.stream, &metrics->push);
	return output_file_commit(&output);
}
