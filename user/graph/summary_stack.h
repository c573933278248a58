/* Reading one stack as a person would: whose time is this, and what was it doing? */
#pragma once

#include "graph/summary.h"
#include "graph/summary_roles.h"

#define NO_NAME UINT32_MAX

struct stack_reader {
	const struct selection *selection;
	/* By frame id. */
	const struct code_role *roles;
	const display_name_id *functions;
};

enum wait_kind {
	WAIT_NONE,
	WAIT_IN_WORK,
	WAIT_FOR_LOCK,
	WAIT_IDLE,
};

/* A sample, and the place that it is charged to. */
struct charge {
	uint32_t sample;
	struct tally tally;
	enum place_kind kind;
	display_name_id name;
	/* NO_NAME unless it waits. */
	display_name_id blocking_call;
	/* Positions in the stack: the place's frame, and the kernel's first or else the end. */
	uint32_t position, kernel;
	enum wait_kind wait;
	/* In a subtree, its own function is too small to be shown as a part. */
	bool is_minor;
};

/* What a charged sample was running; the names may be NO_NAME. See struct summary_part. */
struct charge_detail {
	display_name_id call, leaf, unnamed_in;
	bool in_kernel, leaf_is_program;
	/* The frame whose line stands for the place. */
	frame_id frame;
};

struct charge charge_running(const struct stack_reader *reader, uint32_t sample);
struct charge charge_waiting(const struct stack_reader *reader, uint32_t sample);

enum summary_layer charge_layer(const struct stack_reader *reader, const struct charge *charge);
struct charge_detail charge_detail(const struct stack_reader *reader, const struct charge *charge);

/* Whether a frame may stand in the path to a place of @owner's. */
static inline bool is_on_path(struct code_role role, enum code_owner owner)
{
	return code_role_is_shown(role) && role.owner >= owner;
}
