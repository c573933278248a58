/* The flame graph as a still picture. It has no script, so it shows wherever an image does. */
#pragma once

#include "picture/picture.h"

void svg_write(FILE *out, const struct picture *picture);
