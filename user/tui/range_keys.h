/* The keys that choose a range of time on the report's strip. */
#pragma once

#include "tui/report_screen.h"

/* Takes keys until Enter or Esc. The rows follow the range. */
void range_keys_run(struct report_screen *view);
/* False if no range was chosen. */
bool range_keys_clear(struct report_screen *view);
