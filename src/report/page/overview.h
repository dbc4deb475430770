/* The page for many reports: one verdict on them all, the nights, the totals, and each run. */
#pragma once

#include "report/page/digest.h"

/* `runs` are in order of time. */
void overview_write(struct buffer *page, const struct digest *runs, size_t count);
