#include "commands/orders/auditing.h"

#include "base/clock.h"
#include "io/stream.h"

#include <stdarg.h>

enum {
    LINE_MAX_BYTES = 8 * KIB /* room for three of the longest keys */
};

bool auditing_wait_until(const struct auditing *auditing, double moment, rekey_error *error) {
    const struct stop *stop = auditing->run->runtime->stop;
    while (clock_now() < moment && !stop_raised(stop))
        clock_sleep(STOP_POLL_SECONDS);
    return stop_check(stop, error);
}

bool auditing_print(struct auditing *auditing, rekey_error *error, const char *format, ...) {
    char line[LINE_MAX_BYTES], escaped[4 * LINE_MAX_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    text_escape(slice_of(line), escaped, sizeof escaped);
    pthread_mutex_lock(&auditing->mutex);
    bool ok = stream_write(auditing->output, slice_of(escaped), error) &&
              stream_write(auditing->output, SLICE("\n"), error);
    pthread_mutex_unlock(&auditing->mutex);
    return ok;
}

/* A record is the size of the order's ID, that ID, the kind, the size of the user's ID, that ID,
 * and the sort key. */

static void append_counted(struct buffer *record, struct slice text) {
    buffer_append(record, &(uint16_t){(uint16_t)text.size}, sizeof(uint16_t));
    buffer_append_slice(record, text);
}

static struct slice take_counted(struct slice *record) {
    uint16_t size;
    memcpy(&size, record->data, sizeof size);
    struct slice text = {record->data + sizeof size, size};
    *record = slice_from(*record, sizeof size + size);
    return text;
}

bool auditing_add_sighting(struct auditing *auditing, struct sighting sighting,
                           rekey_error *error) {
    struct buffer *record = &auditing->record;
    buffer_clear(record);
    append_counted(record, sighting.order);
    buffer_append(record, &(char){(char)sighting.kind}, 1);
    append_counted(record, sighting.user);
    buffer_append_slice(record, sighting.sort_key);
    auditing->by_order_count++;
    return buffer_check(record, error) &&
           sorter_add(auditing->by_order, buffer_slice(record), error);
}

struct sighting sighting_from(struct slice record) {
    struct sighting sighting = {.order = take_counted(&record)};
    sighting.kind = (enum sighting_kind)record.data[0];
    record = slice_from(record, 1);
    sighting.user = take_counted(&record);
    sighting.sort_key = record;
    return sighting;
}
