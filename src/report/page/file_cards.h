/* The files of one run, each with its rows, columns and checksums. */
#pragma once

#include "report/page/digest.h"

void file_cards_write(struct buffer *page, const struct digest *run);
