/* Reports as one HTML page, which needs no network and runs no script. */
#pragma once

#include "base/vector.h"
#include "report/page/digest.h"

/* A zeroed page is empty. */
struct page {
    VECTOR(struct digest) runs;
    size_t size; /* of their details */
};

/* Takes over the report, and keeps only a little of it, so that any number can be added. `saved` is
 * when its file was written. */
MUST_USE bool page_add(struct page *page, json_t *report, const char *path, double saved,
                       rekey_error *error);

/* Needs at least one report. */
MUST_USE bool page_write(struct page *page, struct buffer *text, rekey_error *error);

void page_free(struct page *page);
