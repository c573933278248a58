/* Telling a file's format from its first bytes. */
#pragma once

#include "format/input.h"
#include "profile/profile.h"

/* Reads @input with the reader that fits it, or words what the file is instead. */
int detect_and_read(struct input *input, struct profile *profile);
