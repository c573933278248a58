/* How far a profile can be trusted: what was lost, cut short or left unnamed. */
#pragma once

#include "profile/profile.h"

/* Counts in the profile's facts. Those ending in a dot are followed by a cause. */
#define COUNT_TAKEN "taken"
#define COUNT_LOST "lost."
#define COUNT_TRUNCATED "truncated."
/* Samples whose stacks may be whole, but lack some of their frames. */
#define COUNT_INCOMPLETE "incomplete."
#define COUNT_WALKED_IN_KERNEL "walked.kernel"
#define COUNT_WALKED_FROM_COPY "walked.copy"
/* Samples that the budget had counted but not walked. */
#define COUNT_THINNED "thinned"
/* The BPF programs' time, and the samples of the clock that were left out to make up for it. */
#define COUNT_OVERHEAD_NS "overhead_ns"
#define COUNT_OWN_SAMPLES "own_samples"
/* For how long the budget had an event switched off. */
#define COUNT_GAP_NS "gap_ns"
/* Samples that were counted while the log of their times was full. */
#define COUNT_LOST_TIMES "lost_times"
/* Forks, execs and exits that had no room in the ring, and processes past the profile's limits. */
#define COUNT_MISSED_PROCESS_CHANGES "missed_process_changes"
#define COUNT_OMITTED_PROCESSES "omitted_processes"
/* Not 0 where the others are a period's share of a longer recording's. */
#define COUNT_ESTIMATED "estimated"
#define COUNT_MISSED_EXECS "missed_execs"
/* What --min-block left out. */
#define COUNT_SHORT_WAITS "short_waits"
#define COUNT_SHORT_WAIT_NS "short_wait_ns"
/* Of files, not samples. */
#define COUNT_TABLES_REFUSED "tables_refused"

#define CAUSE_MAPS_FULL "maps_full"
#define CAUSE_THROTTLED "throttled"
#define CAUSE_SKIPPED "skipped"
#define CAUSE_NEW_CPU "new_cpu"
#define CAUSE_USER_TOO_DEEP "too_deep"
#define CAUSE_KERNEL_TOO_DEEP "kernel_too_deep"
#define CAUSE_NO_FRAME_POINTER "no_frame_pointer"
#define CAUSE_BAD_FRAME "bad_frame"
#define CAUSE_UNREADABLE "unreadable"
#define CAUSE_32_BIT "32_bit"
#define CAUSE_COPY_REFUSED "copy_refused"
#define CAUSE_COPY_TOO_SHORT "copy_too_short"
#define CAUSE_TOO_MANY_FILES "too_many_files"
#define CAUSE_UNCHECKED "unchecked"
#define CAUSE_UNSAFE_IN_NMI "unsafe_in_nmi"
#define CAUSE_WOKE_EARLY "woke_early"
#define CAUSE_NAMES_TIMEOUT "names_timeout"
#define CAUSE_FILE_STALLED "file_stalled"
#define CAUSE_NOT_ELF "not_elf"
#define CAUSE_TABLE_TIMEOUT "table_timeout"
#define CAUSE_RUNTIME_LATE "runtime_late"
#define CAUSE_GO_LAYOUT "go_layout"
#define CAUSE_LABELS "labels"

/* A reserved frame, alone in its stack. */
#define FRAME_NAME_THINNED "[thinned]"
/* For how many of these samples each walked one stands, rounded up to a power of two. */
#define LABEL_THINNING "thinning"

/* Waits differ in length, so their shares are of time. Elsewhere @weight equals @samples. */
struct portion {
	uint64_t samples;
	uint64_t weight;
};

struct quality {
	struct portion recorded;
	struct portion truncated;
	/* As unnamed.h has it. */
	struct portion unnamed;
	/* Under [thinned]: no walked stack could stand for them. */
	struct portion unwalked;
	/* In samples. */
	uint64_t lost;
	uint64_t thinned;
	bool weighs_time;
};

/* Where waits have the time of a count by cause, such as "truncated_ns.too_deep". To be freed. */
char *count_time_name(const char *count, const char *cause);

/* Where there are several events, the gaps of the one in @column, as "gap_ns.cycles". To be freed.
 */
char *count_gap_name(const struct profile *profile, size_t column);

struct quality profile_quality(const struct profile *profile);
/* The samples that the timeline lacks: those that were lost, and those whose time was. */
uint64_t profile_missed_in_time(const struct profile *profile);

/* The columns that a portion is read from; -1 where each sample counts as one. */
struct portion_columns {
	int samples;
	int weight;
};

struct portion_columns profile_portion_columns(const struct profile *profile);
struct portion profile_portion(const struct profile *profile, struct portion_columns columns,
			       uint32_t sample);

static inline void portion_add(struct portion *sum, struct portion part)
{
	sum->samples += part.samples;
	sum->weight += part.weight;
}

double quality_percent(const struct quality *quality, struct portion part);
double quality_lost_percent(const struct quality *quality, uint64_t lost);

/* False for [unknown], [kernel] and stand-ins such as "libfoo.so+0x1a40". */
bool frame_is_named(const struct profile *profile, const struct frame *frame);
