/*
 * The syntax of single lines of `perf script` text. Nothing there is quoted and any field may be
 * left out, so fields are told by their shape, and failing that by the width perf pads them to.
 */
#pragma once

#include "format/span.h"

struct perf_header {
	/* Each is empty where the line lacks it. */
	struct span comm, event;
	/* The comm and the ids together, where all that could be a comm, as "pool 12345" could. */
	struct span numbered_comm;
	/* Its number takes less room than perf pads an id to. */
	bool narrow_id;
	/* What follows the fields here: a payload, the sampled address, branches. */
	struct span rest;
	bool has_pid, has_tid, has_time, has_period;
	int64_t pid, tid;
	double seconds;
	/* UINT64_MAX where it does not fit. */
	uint64_t period;
};

struct perf_place {
	uint64_t address;
	struct span symbol, file;
	bool inlined;
};

struct perf_source_line {
	struct span file;
	uint64_t line;
	bool inlined;
};

struct perf_branch {
	struct perf_place from, to;
	bool taken;
};

/* Any line yields a header, if only a comm. The caller judges it by the fields found. */
struct perf_header perf_parse_header(struct span line);

/* Whether @word, in @text, is padded as perf pads an address. */
bool perf_is_address_column(struct span text, struct span word);

/* A line of a call chain: "1169 leaf+0x20 (/bin/app)". */
bool perf_parse_frame(struct span line, struct perf_place *place);

/* The same at the end of a header, in a sample with no call chain. */
bool perf_parse_sampled_place(struct span rest, struct perf_place *place);

/* The line that `-F +srcline` puts under a frame. */
bool perf_parse_source_line(struct span line, struct perf_source_line *source);

/* Removes the branch records from the end of @line and returns them. */
struct span perf_split_branches(struct span *line);

/* Takes the first of @branches. False after the last. */
bool perf_next_branch(struct span *branches, struct perf_branch *branch);

/* Whether the event's periods are nanoseconds. */
bool perf_event_is_clock(const char *event);
