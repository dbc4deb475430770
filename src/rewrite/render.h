/* Writes a chunk out again, with its spans replaced. */
#pragma once

#include "rewrite/batch.h"

/* Appends the chunk. The batch's mappings must have their UUIDs by now. */
void batch_render(const struct batch *batch, struct buffer *output);

/* The bytes that take a span's place. */
static inline size_t span_rendered_size(const struct span *span) {
    if (span->type != SPAN_ID)
        return span->type == SPAN_TEXT ? span->text_size : 0;
    return span->in_quotes && !span->is_part ? UUID_TEXT_SIZE + 2 : UUID_TEXT_SIZE;
}
