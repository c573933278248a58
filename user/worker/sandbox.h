/* What a helper process does to itself before it reads anything. */
#pragma once

/* Has this process killed when the one that started it ends. Returns 0 on success. */
int sandbox_tie_to_recorder(void);

/*
 * Becomes nobody where it may, gives up all capabilities for good, limits its memory, and ties its
 * life to the recorder's.
 */
int sandbox_drop_privileges(void);

/* Leaves only the system calls for memory, for descriptors already open and for the socket. */
int sandbox_restrict_system_calls(void);
