/* The keys that rows are made by. */
#pragma once

#include "base/arena.h"
#include "graph/display_name.h"

#define MAX_SORT_KEYS 24

enum key_scope {
	/* One value a sample. */
	KEY_LABEL,
	KEY_PROCESS,
	KEY_ENTRY_POINT,
	KEY_PARENT,
	KEY_WAKER,
	/* One value a frame. */
	KEY_FRAME,
	/* One value a call or branch. */
	KEY_EDGE_FROM,
	KEY_EDGE_TO,
};

struct sort_key {
	const char *name;
	const char *heading;
	enum key_scope scope;
	enum granularity granularity;
};

struct sort_keys {
	const struct sort_key *keys[MAX_SORT_KEYS];
	size_t count;
	/* `inclusive` was among them. */
	bool wants_children;
};

/*
 * Appends the comma-separated keys of @text that are not there yet. Those of label:NAME are made in
 * @arena, which must outlive every copy of @keys. Words its own failure.
 */
int sort_keys_parse(struct sort_keys *keys, const char *text, struct arena *arena);
/* The same for @names that the program itself chooses, of which none is a label:NAME. */
void sort_keys_add(struct sort_keys *keys, const char *names);

bool sort_keys_have_scope(const struct sort_keys *keys, enum key_scope scope);
bool sort_keys_have_edges(const struct sort_keys *keys);
/* The position of the key called @name, or -1. */
int sort_keys_find(const struct sort_keys *keys, const char *name);

/* The label of a KEY_LABEL. */
const char *sort_key_label(const struct sort_key *key);

/* Whether its values are function names. */
bool sort_key_is_function(const struct sort_key *key);
