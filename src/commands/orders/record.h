/* The fields of a record for a sorter. Each take_ function moves past its field. */
#pragma once

#include "base/buffer.h"

static inline void take_value(struct slice *record, void *value, size_t size) {
    memcpy(value, record->data, size);
    *record = slice_from(*record, size);
}

/* The size goes first, so records that start with the same bytes sort together. */
static inline void append_counted(struct buffer *record, struct slice bytes) {
    uint32_t size = (uint32_t)bytes.size;
    buffer_append(record, &size, sizeof size);
    buffer_append_slice(record, bytes);
}

static inline struct slice take_counted(struct slice *record) {
    uint32_t size;
    take_value(record, &size, sizeof size);
    struct slice bytes = slice_head(*record, size);
    *record = slice_from(*record, size);
    return bytes;
}
