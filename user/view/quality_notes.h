/* What the recorder left out, in the words that `info` and the closing lines share. */
#pragma once

#include "graph/diagnosis.h"

/* What follows a percentage of this @kind: " of the time", or nothing. */
const char *quality_share_basis(const struct quality *quality, enum finding_kind kind);
double quality_thinned_percent(const struct quality *quality);

/* Each is for the caller to free, and NULL where there is nothing to say. */
char *quality_note_short_waits(const struct profile *profile);
char *quality_note_thinning(const struct quality *quality);
char *quality_note_gaps(const struct profile *profile);
char *quality_note_lost_times(const struct profile *profile);
