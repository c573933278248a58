/* What a walk knows of its thread. Most walks never ask. */
#pragma once

#include "bpf/process.h"

static __always_inline void learn_thread(struct scratch *scratch)
{
	if (!scratch->cursor.knows_thread)
		describe_thread(scratch);
	scratch->cursor.knows_thread = true;
}
