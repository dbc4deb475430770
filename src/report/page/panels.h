/* Figures, and the sections of a report as small tables. */
#pragma once

#include "report/page/digest.h"

/* One large figure. */
void panel_tile(struct buffer *page, const char *value, const char *label, enum tone tone);

/* An object of counts, or of objects of counts, under its key in the report. Empty, it is left out.
 */
void panel_write(struct buffer *page, const char *key, json_t *section, bool dry_run);

/* A row of a table: the key in words, and a value of any type. */
void panel_row(struct buffer *page, const char *key, json_t *value);
