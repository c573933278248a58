/* What is missing from a profile, and why. */
#pragma once

#include "profile/quality.h"

#define CAUSE_STRIPPED "stripped"
#define CAUSE_NO_FILE "no_file"
#define CAUSE_JIT "jit"
#define CAUSE_INTERPRETED "interpreted"
#define CAUSE_SCRIPT_NAME "script_name"
#define CAUSE_KERNEL_HIDDEN "kernel_hidden"
#define CAUSE_KERNEL_CODE "kernel_code"

enum finding_kind {
	FINDING_LOST,
	FINDING_TRUNCATED,
	FINDING_UNNAMED,
	FINDING_INCOMPLETE,
	FINDING_KINDS,
};

struct finding {
	enum finding_kind kind;
	char *cause;
	struct portion size;
	/* Of all samples taken, if these were lost; otherwise of the recorded weight. */
	double percent;
	/* For unnamed samples, the file with over half of them, or "". */
	const char *file;
};

struct diagnosis {
	struct quality quality;
	/* The file in which over half of the truncated stacks end, or "". */
	const char *truncated_in;
	/* The file that calls most of the unnamed JIT code, or else its thread's name, or "". */
	const char *jit_runtime;
	/* An stb_ds array, by kind and then largest first. */
	struct finding *findings;
};

/* It points into @profile. */
struct diagnosis diagnosis_create(const struct profile *profile);
void diagnosis_deinit(struct diagnosis *diagnosis);
