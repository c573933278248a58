/*
 * The runtimes whose own frames are shown, one to a line. The columns are:
 * - the name of its two files, bpf/runtime/NAME.h and user/runtime/NAME.c, and of their functions;
 * - room for its struct NAME_cursor, in bytes of each CPU's working memory;
 * - the mapping that marks its frames in a profile;
 * - its language, for people;
 * - its colour in pictures.
 */
#pragma once

/* clang-format off */
#define FOR_EACH_RUNTIME(X) \
	X(go, 64, "[go]", "Go", 0x7fd5ea) \
	X(java, 976, "[java]", "Java", 0x7fd18b) \
	X(node, 1352, "[js]", "JavaScript", 0xe8d44d) \
	X(php, 464, "[php]", "PHP", 0x8fa3e8) \
	X(python, 968, "[python]", "Python", 0xc39aeb) \
	X(ruby, 984, "[ruby]", "Ruby", 0xf08c9a)
/* clang-format on */

enum runtime_kind {
#define RUNTIME_KIND(name, ...) RUNTIME_##name,
	FOR_EACH_RUNTIME(RUNTIME_KIND)
#undef RUNTIME_KIND
	RUNTIME_KINDS
};
