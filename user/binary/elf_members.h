/*
 * The programs and libraries in a file: the file itself, or those that start at a page within it,
 * as in an aligned zip archive or behind a launcher. Only these can be mapped in place.
 */
#pragma once

#include "binary/elf_file.h"

/* An stb_ds array of the offsets that each takes up, in rising order. */
struct address_range *elf_members_find(int fd);
