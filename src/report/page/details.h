/* All that the page says of one run below its verdict. */
#pragma once

#include "report/page/digest.h"

/* Appends to the digest's details. `path` is the report's. */
void details_write(struct digest *run, const char *path);
