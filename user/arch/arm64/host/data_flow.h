/* How arm64's instructions form addresses, and where its thread-local variables are. */
#pragma once

#include "arch/data_flow.h"

extern const struct data_flow_arch arm64_data_flow;
