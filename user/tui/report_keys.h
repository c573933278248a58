/* What the keys do on the report screen. They are perf's where perf has one. */
#pragma once

#include "tui/report_screen.h"

void report_screen_handle_key(struct report_screen *view, int key);
