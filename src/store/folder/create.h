/* Makes a folder's MAPPINGS_FILE, which appears whole or not at all. */
#pragma once

#include "store/folder/format1.h"

#define DRAFT_FILE "mappings.part"

/* Takes over the settings and mappings of `old`, if its folder has any; otherwise `settings` become
 * revision 1. Finding the file there already is no failure. */
MUST_USE bool create_mappings_file(const struct format1 *old, struct slice settings,
                                   const struct store_options *options, rekey_error *error);
