/* Draws the report screen. */
#pragma once

#include "tui/report_screen.h"

void report_screen_draw(struct report_screen *view);
