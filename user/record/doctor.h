/* Whether this host can record, and what would mend it. */
#pragma once

enum verdict {
	VERDICT_OK,
	/* Recording works, with less detail or for fewer scopes. */
	VERDICT_WARNING,
	VERDICT_FAILURE,
};

struct check {
	const char *subject;
	enum verdict verdict;
	char *finding;
	/* NULL where all is well. */
	const char *remedy;
};

/* Returns an stb_ds array. The last check loads the BPF program, and words its own failure. */
struct check *doctor_run(void);
void doctor_destroy(struct check *checks);
