/* In a file that is translated already, \d+ finds the digits of the UUIDs, and each run of them
 * would get a UUID of its own. */
#include "rewrite/checks/checks.h"

#include <ctype.h>

static bool start(struct inquiry *inquiry, rekey_error *error) {
    (void)error;
    bool any = false;
    for (size_t i = 0; i < inquiry->subject->id_count; i++)
        any |= subject_has_pattern(inquiry->subject, i);
    inquiry->closed = !any;
    return true;
}

static bool fits_uuid(struct slice bytes, size_t at) {
    return at < bytes.size && (bytes.data[at] == '-' || isxdigit((uint8_t)bytes.data[at]));
}

static bool is_within_uuid(struct slice bytes, const struct span *span) {
    if (span->end - span->start >= UUID_TEXT_SIZE ||
        !(fits_uuid(bytes, span->start - 1U) || fits_uuid(bytes, span->end)))
        return false;
    size_t earliest = span->start - size_min(span->start, UUID_TEXT_SIZE - 1);
    return uuid_search(slice_from(slice_head(bytes, span->start + UUID_TEXT_SIZE), earliest)).data;
}

static bool inspect(struct inquiry *inquiry, const struct exhibit *exhibit, rekey_error *error) {
    const struct subject *subject = inquiry->subject;
    const struct batch *batch = exhibit->batch;
    for (const struct span *span = batch->spans.items; span < batch_spans_end(batch); span++)
        if (span->type == SPAN_ID && span->is_part &&
            is_within_uuid(buffer_slice(&exhibit->chunk->bytes), span))
            return inquiry_raise(
                inquiry, error, csv_row_line(exhibit->chunk, batch_row_of(batch, span)),
                "in column '%s', the pattern takes a part of a UUID for an ID; unless the file is "
                "translated already, narrow the pattern of --match",
                column_shown(subject, subject->layout->wanted.items[span->id_index]).text);
    return true;
}

const struct check WITHIN_UUID_CHECK = {
    .name = "within-uuid",
    .help = "a pattern takes a part of a UUID for an ID",
    .needs_plan = true,
    .start = start,
    .inspect = inspect,
};
