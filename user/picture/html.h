/* One page that needs nothing else: the files of picture/page/, followed by the samples. */
#pragma once

#include "picture/picture.h"

void html_write(FILE *out, const struct picture *picture);
