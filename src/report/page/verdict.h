/* What a run came to, and what to do about it, in words. */
#pragma once

#include "report/page/digest.h"

/* Fills in the digest's verdict, and starts its details with the advice. */
void verdict_write(struct digest *run);

/* Whether a count above 0 here is something to look at. */
bool verdict_minds(const char *section, const char *key);
