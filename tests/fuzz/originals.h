/*
 * Fuzzing of what is too large to be an input, or is ruined by any shift: a program, or a process's
 * memory. The target is given real ones with --original=PATH, and an input is the number of one and
 * new content for the parts of it that the parser depends on. So an input means nothing without
 * the same originals. originals.c has libFuzzer's entry points, and a target the two hooks.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Reads one, and tells of its bytes with original_add_part(). Returns the parser's context. */
void *original_load(const char *path);

/* Returns a digest of what the parser found in it, or 0 if that is nothing. */
uint64_t original_parse(void *context);

/*
 * Parts may overlap. Of a large one only those bytes are fuzzed that change the digest. @address
 * is what pointers to @bytes hold, as far as it is known.
 */
void original_add_part(char *bytes, size_t size, uint64_t address);

struct original_file {
	char *bytes;
	size_t size;
};

/* Reads a file, and adds it as a part. */
struct original_file original_add_file(const char *path);

/* Makes @file the content of the memfd @fd. */
void original_write(struct original_file file, int fd);

uint64_t digest_bytes(uint64_t digest, const void *bytes, size_t size);
/* @text may be NULL. */
uint64_t digest_text(uint64_t digest, const char *text);
