/* What a finding means, and what to do about it. */
#pragma once

#include "graph/diagnosis.h"

const char *finding_kind_name(enum finding_kind kind);

/* A sentence of cause and perhaps one of remedy, safe for a terminal, for the caller to free. */
char *advice_for(const struct profile *profile, const struct diagnosis *diagnosis,
		 const struct finding *finding);
