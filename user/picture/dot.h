/* The call graph of one profile, in Graphviz's language. */
#pragma once

#include "picture/picture.h"

void dot_write(FILE *out, const struct picture *picture);
