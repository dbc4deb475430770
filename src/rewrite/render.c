#include "rewrite/render.h"

enum {
    SHORT_STRIDE = 16,
    STRIDE = 96
};

_Static_assert(STRIDE <= CSV_PADDING, "a stride may run past the end of the chunk");

/* Whole strides need no call, and seldom a second turn. What is too much gets written over. */
static char *copy_in_strides(char *to, const char *from, size_t size) {
    memcpy(to, from, SHORT_STRIDE);
    for (size_t done = SHORT_STRIDE; done < size; done += STRIDE)
        memcpy(to + done, from + done, STRIDE);
    return to + size;
}

HOT_LOOP void batch_render(const struct batch *batch, struct buffer *output) {
    const struct span *const spans = batch->spans.items, *const end = batch_spans_end(batch);
    struct slice chunk = buffer_slice(&batch->chunk->bytes);
    size_t room = chunk.size + STRIDE;
    for (const struct span *span = spans; span < end; span++)
        room += span_rendered_size(span);
    if (!buffer_reserve(output, room))
        return;

    char *next = output->data + output->size;
    uint32_t copied = 0;
    for (const struct span *span = spans; span < end; copied = span++->end) {
        next = copy_in_strides(next, chunk.data + copied, span->start - copied);
        if (span->type == SPAN_TEXT)
            next = mempcpy(next, span->text, span->text_size);
        if (span->type != SPAN_ID)
            continue;
        bool adds_quotes = span->in_quotes && !span->is_part;
        *next = '"';
        next += adds_quotes;
        uuid_write_text(&batch->mappings.items[span->mapping].uuid, next);
        next[UUID_TEXT_SIZE] = '"';
        next += UUID_TEXT_SIZE + adds_quotes;
    }
    next = mempcpy(next, chunk.data + copied, chunk.size - copied);
    output->size = (size_t)(next - output->data);
}
