/* One page that needs nothing else: the files of view/page/, followed by the samples. */
#pragma once

#include "view/picture.h"

void html_write(FILE *out, const struct picture *picture);
