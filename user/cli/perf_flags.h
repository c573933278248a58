/* perf's flags that stacktally lacks or gives another meaning, and what to type in their place. */
#pragma once

#include <stdbool.h>

/* One flag as it was typed. */
struct flag_use {
	/* One of the two is set. */
	char letter;
	const char *name;
	/* Whether the command has an option that is spelled or abbreviated so. */
	bool is_ours;
	/* Its value, or else the next word; NULL at the end. */
	const char *value;
};

/* What to do instead, where @use can only mean what it does to `perf @command`; else NULL. */
const char *perf_flag_advice(const char *command, const struct flag_use *use);
