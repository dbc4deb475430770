/* Joins the rows of each order, or drops the repeats of each user, and sorts the outcome by user.
 */
#include "commands/orders/loading.h"

#include "base/text.h"

#include <inttypes.h>

enum {
    /* The names of the keys, an order key without its ID, and the name and frame of `rows`. A
     * user's count and key need less. */
    ITEM_OVERHEAD = 48
};

struct group {
    struct loading *loading;
    struct buffer user, order, rows, record;
    uint64_t line;
    struct entry_facts facts;
    struct buffer fault; /* once there is one, each row is refused as it comes */
    bool is_real;        /* more than a suspicion */
};

static struct entry entry_of(const struct group *group) {
    struct entry entry = {buffer_slice(&group->user), buffer_slice(&group->order), group->line,
                          group->facts, buffer_slice(&group->rows)};
    entry.facts.size += (uint32_t)(ITEM_OVERHEAD + entry.user.size + entry.order.size);
    return entry;
}

static bool belongs(const struct group *group, const struct entry *row) {
    return loading_key(group->loading) == BY_ORDER
               ? slice_equal(row->order, buffer_slice(&group->order))
               : slice_equal(row->user, buffer_slice(&group->user));
}

static void start_group(struct group *group, const struct entry *row) {
    group->user.size = group->order.size = group->rows.size = group->fault.size = 0;
    buffer_append_slice(&group->user, row->user);
    buffer_append_slice(&group->order, row->order);
    group->line = row->line;
    group->facts = (struct entry_facts){.time = NO_TIME};
    group->is_real = false;
}

static bool check_memory(const struct group *group, rekey_error *error) {
    return buffer_check(&group->user, error) && buffer_check(&group->order, error) &&
           buffer_check(&group->rows, error) && buffer_check(&group->fault, error) &&
           buffer_check(&group->record, error);
}

/* Takes in the row's facts, or else finds the group's fault. */
static void weigh_row(struct group *group, const struct entry *row) {
    if (!group->user.size)
        buffer_append_slice(&group->user, row->user);
    group->facts.size += row->facts.size;
    if (row->facts.time < group->facts.time)
        group->facts.time = row->facts.time;

    if (row->facts.state != ENTRY_GOOD)
        buffer_printf(&group->fault,
                      "the bad row on line %" PRIu64 " %s to this order, which is loaded whole or "
                      "not at all (mend that row)",
                      row->line, row->facts.state == ENTRY_BAD ? "belongs" : "may belong");
    else if (row->user.size && !slice_equal(row->user, buffer_slice(&group->user)))
        buffer_printf(&group->fault, "the order's rows name two users, %s and %s (mend one)",
                      quoted(buffer_slice(&group->user)).text, quoted(row->user).text);
    else if (entry_of(group).facts.size > ITEM_MAX_BYTES)
        buffer_printf(&group->fault,
                      "the %s passes 400 KB, the most that DynamoDB keeps in an item (empty a "
                      "long column, as with translate --drop)",
                      group->order.size ? "order" : "user");
}

static bool add_row(struct group *group, const struct entry *row, rekey_error *error) {
    group->is_real |= row->facts.state != ENTRY_SUSPECT;
    if (!group->fault.size)
        weigh_row(group, row);
    if (row->facts.state == ENTRY_GOOD)
        buffer_append_slice(&group->rows, row->rows);
    if (!check_memory(group, error))
        return false;
    if (!group->fault.size)
        return true;
    struct slice rows = buffer_slice(&group->rows);
    group->rows.size = 0;
    return loading_refuse(group->loading, rows, buffer_slice(&group->fault), error);
}

static bool add_repeat_of_user(struct group *group, const struct entry *repeat,
                               rekey_error *error) {
    if (slice_equal(row_first(buffer_slice(&group->rows)).text, row_first(repeat->rows).text)) {
        group->loading->open->file->rows.skipped++;
        return true;
    }
    char reason[128];
    snprintf(reason, sizeof reason,
             "the user is also on line %" PRIu64 ", with other values; that row counts (keep one)",
             group->line);
    return loading_refuse(group->loading, repeat->rows, slice_of(reason), error);
}

static const char *what_is_lacking(const struct entry *entry) {
    if (!entry->user.size)
        return "the order names no user (give guests' orders a user of their own)";
    return entry->facts.time == NO_TIME ? "the order has no time (fill it in on one row)" : NULL;
}

static bool finish_group(struct group *group, rekey_error *error) {
    if (!group->is_real)
        return true;
    struct entry entry = entry_of(group);
    const char *fault = group->fault.size ? buffer_string(&group->fault) : what_is_lacking(&entry);
    if (fault)
        return loading_reject(group->loading, &entry, fault, error);
    group->record.size = 0;
    entry_append(&group->record, BY_USER, &entry);
    return check_memory(group, error) &&
           sorter_add(group->loading->entries, buffer_slice(&group->record), error);
}

static bool take_record(struct group *group, struct slice record, rekey_error *error) {
    enum entry_key key = loading_key(group->loading);
    struct entry row = entry_take(&record, key);
    if (!belongs(group, &row)) {
        if (!finish_group(group, error))
            return false;
        start_group(group, &row);
    } else if (key == BY_USER && !group->fault.size) {
        return add_repeat_of_user(group, &row, error);
    }
    return add_row(group, &row, error);
}

bool loading_group(struct loading *loading, rekey_error *error) {
    struct group group = {.loading = loading};
    struct slice record;
    bool ok;
    do
        ok = sorter_next(loading->rows, &record, error) &&
             (record.data ? take_record(&group, record, error) : finish_group(&group, error));
    while (ok && record.data);
    buffer_free(&group.user);
    buffer_free(&group.order);
    buffer_free(&group.rows);
    buffer_free(&group.record);
    buffer_free(&group.fault);
    return ok;
}
