/* Whose code a function is, and what it does, as far as its name and files tell. */
#pragma once

#include "graph/selection.h"

/* In the order of who is likelier to be able to change the code. */
enum code_owner {
	OWNER_KERNEL,
	OWNER_LIBC,
	/* The native code of an interpreter or a virtual machine. */
	OWNER_RUNTIME,
	OWNER_STANDARD_LIBRARY,
	OWNER_DEPENDENCY,
	OWNER_PROGRAM,
};

struct code_role {
	uint8_t owner;
	bool named : 1;
	/* Start-up code, an interpreter's loop, the scheduler, a reserved frame: never an answer.
	 */
	bool plumbing : 1;
	bool script : 1;
	bool inlined : 1;
	/* A closure, a comprehension or a decorator's wrapper. */
	bool anonymous : 1;
	bool system_call : 1;
	/* From 1, for code_role_activity(). */
	uint8_t activity;
	/* Bits of enum wait_hint, where they were asked for. */
	uint8_t hints;
};

enum wait_hint {
	/* It only passes a wait on, as WaitLatch does. */
	HINT_WAITS = 1 << 0,
	HINT_LOCK = 1 << 1,
	/* It waits for an event or a message, which is how both idle and busy threads wait. */
	HINT_EVENT = 1 << 2,
	/* It is named as a thread's outer loop is. */
	HINT_LOOP = 1 << 3,
	/* Whoever waits in it has nothing to do. */
	HINT_IDLE = 1 << 4,
	HINT_SLEEP = 1 << 5,
	/* It reads input, and what it reads is the reply to a request of its own. */
	HINT_INPUT = 1 << 6,
	HINT_REPLY = 1 << 7,
};

/* By frame id, for the caller to free. */
struct code_role *code_roles_create(const struct selection *selection, bool with_hints);

/* Such as "garbage collection". */
const char *code_role_activity(struct code_role role);

/* "read" for "__x64_sys_read", and NULL for a function that is no system call's entry. */
const char *system_call_name(const char *function);

static inline bool code_role_is_shown(struct code_role role)
{
	return role.named && !role.plumbing;
}
