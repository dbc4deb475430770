#include "commands/orders/auditing.h"

#include "base/clock.h"
#include "commands/orders/record.h"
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
    char line[LINE_MAX_BYTES], safe[4 * LINE_MAX_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    text_escape(slice_of(line), safe, sizeof safe);
    pthread_mutex_lock(&auditing->mutex);
    bool ok = stream_write(auditing->output, slice_of(safe), error) &&
              stream_write(auditing->output, SLICE("\n"), error);
    pthread_mutex_unlock(&auditing->mutex);
    return ok;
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
