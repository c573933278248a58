/* How x86-64 instructions form addresses, and its layout of thread-local variables. */
#pragma once

#include "arch/data_flow.h"

extern const struct data_flow_arch x86_data_flow;
