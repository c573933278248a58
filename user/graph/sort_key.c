#include "graph/sort_key.h"

#include <errno.h>
#include <string.h>

#include "base/log.h"
#include "base/memory.h"

#define LABEL_KEY_PREFIX "label:"

static const struct sort_key known_keys[] = {
	{ LABEL_COMM, "Command", KEY_LABEL },
	{ LABEL_PID, "Pid", KEY_LABEL },
	{ LABEL_TID, "Tid", KEY_LABEL },
	{ "process", "Process", KEY_PROCESS },
	{ LABEL_CGROUP, "Cgroup", KEY_LABEL },
	{ LABEL_CONTAINER, "Container", KEY_LABEL },
	{ LABEL_POD, "Pod", KEY_LABEL },
	{ LABEL_STATE, "State", KEY_LABEL },
	{ LABEL_LOCK, "Lock", KEY_LABEL },
	{ "waker", "Waker", KEY_WAKER, GRANULARITY_FUNCTION },
	{ "caller", "Entry Point", KEY_ENTRY_POINT, GRANULARITY_FUNCTION },
	{ "parent", "Parent Symbol", KEY_PARENT, GRANULARITY_FUNCTION },
	{ "dso", "Shared Object", KEY_FRAME, GRANULARITY_DSO },
	{ "sym", "Symbol", KEY_FRAME, GRANULARITY_FUNCTION },
	{ "srcline", "Source:Line", KEY_FRAME, GRANULARITY_SOURCE_LINE },
	{ "srcfile", "Source File", KEY_FRAME, GRANULARITY_SOURCE_FILE },
	{ "symbol_from", "Source Symbol", KEY_EDGE_FROM, GRANULARITY_FUNCTION },
	{ "symbol_to", "Target Symbol", KEY_EDGE_TO, GRANULARITY_FUNCTION },
	{ "dso_from", "Source Shared Object", KEY_EDGE_FROM, GRANULARITY_DSO },
	{ "dso_to", "Target Shared Object", KEY_EDGE_TO, GRANULARITY_DSO },
};

_Static_assert(ARRAY_SIZE(known_keys) <= MAX_SORT_KEYS, "each key can be given once");

static const struct sort_key *key_of_label(const char *label, struct arena *arena)
{
	struct sort_key *key = arena_allocate(arena, sizeof(*key));
	char *name = arena_allocate(arena, sizeof(LABEL_KEY_PREFIX) + strlen(label));
	char *heading = stpcpy(name, LABEL_KEY_PREFIX);

	stpcpy(heading, label);
	*key = (struct sort_key){ name, heading, KEY_LABEL };
	return key;
}

static int append_key(struct sort_keys *keys, const struct sort_key *key)
{
	if (sort_keys_find(keys, key->name) >= 0)
		return 0;
	if (keys->count == MAX_SORT_KEYS)
		return log_failure(EINVAL, "there is room for %d sort keys", MAX_SORT_KEYS);
	keys->keys[keys->count++] = key;
	return 0;
}

static int add_key(struct sort_keys *keys, const char *name, struct arena *arena)
{
	bool inclusive = strcasecmp(name, "inclusive") == 0;
	size_t prefix = strlen(LABEL_KEY_PREFIX);

	if (strncasecmp(name, LABEL_KEY_PREFIX, prefix) == 0 && name[prefix])
		return append_key(keys, key_of_label(name + prefix, arena));
	keys->wants_children |= inclusive;
	if (inclusive || strcasecmp(name, "symbol") == 0)
		name = "sym";
	for (const struct sort_key *key = known_keys; key < known_keys + ARRAY_SIZE(known_keys);
	     key++) {
		if (strcasecmp(name, key->name) == 0)
			return append_key(keys, key);
	}
	return log_failure(
		EINVAL,
		"there is no sort key '%s'\n"
		"  The keys are comm, pid, tid, cgroup, container, pod, state, dso, sym, srcline,\n"
		"  srcfile, inclusive, caller, parent, symbol_from, symbol_to, dso_from, dso_to,\n"
		"  process, lock, waker and label:NAME.",
		name);
}

int sort_keys_parse(struct sort_keys *keys, const char *text, struct arena *arena)
{
	AUTO_FREE char *copy = xstrdup(text);
	char *rest = NULL;

	for (char *name = strtok_r(copy, ", \t", &rest); name;
	     name = strtok_r(NULL, ", \t", &rest)) {
		if (add_key(keys, name, arena))
			return -EINVAL;
	}
	return keys->count ? 0 : add_key(keys, text, arena);
}

void sort_keys_add(struct sort_keys *keys, const char *names)
{
	sort_keys_parse(keys, names, NULL);
}

bool sort_keys_have_scope(const struct sort_keys *keys, enum key_scope scope)
{
	for (size_t i = 0; i < keys->count; i++) {
		if (keys->keys[i]->scope == scope)
			return true;
	}
	return false;
}

bool sort_keys_have_edges(const struct sort_keys *keys)
{
	return sort_keys_have_scope(keys, KEY_EDGE_FROM) || sort_keys_have_scope(keys, KEY_EDGE_TO);
}

int sort_keys_find(const struct sort_keys *keys, const char *name)
{
	for (size_t i = 0; i < keys->count; i++) {
		if (strcmp(keys->keys[i]->name, name) == 0)
			return (int)i;
	}
	return -1;
}

const char *sort_key_label(const struct sort_key *key)
{
	const char *colon = strchr(key->name, ':');

	return colon ? colon + 1 : key->name;
}

bool sort_key_is_function(const struct sort_key *key)
{
	return key->scope > KEY_PROCESS && key->granularity == GRANULARITY_FUNCTION;
}
