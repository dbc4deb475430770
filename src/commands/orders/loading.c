#include "commands/orders/loading.h"

bool loading_refuse(struct loading *loading, struct slice rows, struct slice reason,
                    rekey_error *error) {
    for (struct row row; row_take(&rows, &row);) {
        buffer_clear(&loading->row);
        buffer_clear(&loading->record);
        row_append(&loading->row, (struct row){row.place, reason});
        entry_append(&loading->record, BY_USER,
                     &(struct entry){.line = row.place.line, .rows = buffer_slice(&loading->row)});
        if (!buffer_check(&loading->row, error) || !buffer_check(&loading->record, error) ||
            !sorter_add(loading->refused, buffer_slice(&loading->record), error))
            return false;
        loading->open->file->rows.rejected++;
    }
    return true;
}

static void settle(struct loading *loading, const struct entry *entry, enum fate fate) {
    struct progress *progress = loading->loader->run->runtime->progress;
    uint64_t count = row_count(entry->rows);
    loading->loader->fates[fate]++;
    progress->created += fate == FATE_CREATED;
    progress->rows += count;
    progress->bytes_done += (uint64_t)((double)count * loading->progress_per_row);
}

void loading_accept(struct loading *loading, const struct entry *entry, enum fate fate) {
    settle(loading, entry, fate);
}

bool loading_reject(struct loading *loading, const struct entry *entry, const char *reason,
                    rekey_error *error) {
    settle(loading, entry, FATE_REJECTED);
    return loading_refuse(loading, entry->rows, slice_of(reason), error);
}

bool loading_leave_alone(struct loading *loading, const struct entry *entry,
                         struct buffer *difference, rekey_error *error) {
    settle(loading, entry, FATE_LEFT_ALONE);
    struct buffer reason = {0};
    bool is_order = loading->loader->request->of_orders;
    buffer_printf(&reason, "the %s is already stored, %s (%s)", is_order ? "order" : "user",
                  buffer_string(difference),
                  is_order ? "--overwrite replaces all of its rows, so give it the whole order"
                           : "to replace it, add --overwrite");
    bool ok = buffer_check(difference, error) && buffer_check(&reason, error) &&
              loading_refuse(loading, entry->rows, buffer_slice(&reason), error);
    buffer_free(&reason);
    return ok;
}

static bool add_reject(struct loading *loading, struct slice record, rekey_error *error) {
    struct row row = row_first(entry_take(&record, BY_USER).rows);
    buffer_clear(&loading->row);
    char *bytes = buffer_extend(&loading->row, row.place.size);
    return buffer_check(&loading->row, error) &&
           spool_read(&loading->input, row.place.offset, bytes, row.place.size, error) &&
           rejects_add(&loading->open->rejects,
                       &(struct bad_row){row.place.line, buffer_slice(&loading->row),
                                         .cause = "not loaded"},
                       row.text, error);
}

bool loading_list_rejects(struct loading *loading, rekey_error *error) {
    for (struct slice record; sorter_next(loading->refused, &record, error);) {
        if (!record.data)
            return true;
        if (!add_reject(loading, record, error))
            break;
    }
    return false;
}
