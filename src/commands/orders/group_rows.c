/* Joins the rows of each order, or drops the repeats of each user, and sorts the outcome by user.
 *
 * Of an order's parts (see overlap.h), one that repeats an earlier one is skipped. */
#include "commands/orders/loading.h"

#include "base/json.h"
#include "commands/orders/incomplete.h"
#include "commands/orders/overlap.h"

#include <xxhash.h>

enum {
    /* The names of the keys, an order key without its ID, and the name and frame of `rows`. A
     * user's count and key need less. */
    ITEM_OVERHEAD = 48
};

struct group {
    struct loading *loading;
    struct incomplete_orders incomplete;
    struct buffer user, order, rows, part, record;
    uint64_t position;
    struct entry_facts facts; /* the size is that of `rows` */
    uint32_t part_size;
    const char *cause; /* once there is a fault, each row is refused as it comes */
    struct buffer fault;
    bool is_real;      /* more than a suspicion */
    int64_t last_time; /* of the rows that have one */
    uint64_t last_time_at;

    struct overlap overlap;
    uint64_t repeated_parts, joined_parts;
};

static struct entry entry_of(const struct group *group) {
    struct entry entry = {buffer_slice(&group->user), buffer_slice(&group->order), group->position,
                          group->facts, buffer_slice(&group->rows)};
    entry.facts.size += (uint32_t)(ITEM_OVERHEAD + entry.user.size + entry.order.size);
    return entry;
}

static bool belongs(const struct group *group, const struct entry *row) {
    return loading_key(group->loading) == BY_ORDER
               ? slice_equal(row->order, buffer_slice(&group->order))
               : slice_equal(row->user, buffer_slice(&group->user));
}

static bool check_memory(const struct group *group, rekey_error *error) {
    return buffer_check(&group->user, error) && buffer_check(&group->order, error) &&
           buffer_check(&group->rows, error) && buffer_check(&group->part, error) &&
           buffer_check(&group->fault, error) && buffer_check(&group->record, error);
}

/* ---- Faults ---- */

/* Gives where to explain it. */
static struct buffer *add_fault(struct group *group, const char *cause) {
    group->cause = cause;
    return &group->fault;
}

static struct refusal refusal_of(const struct group *group) {
    return (struct refusal){group->cause, buffer_slice(&group->fault)};
}

static void check_size(struct group *group, uint32_t size) {
    if (!group->cause &&
        size + ITEM_OVERHEAD + group->user.size + group->order.size > ITEM_MAX_BYTES)
        buffer_printf(add_fault(group, "too large"),
                      "the %s passes 400 KB, the most that DynamoDB keeps in an item (empty a "
                      "long column, as with translate --drop)",
                      group->order.size ? "order" : "user");
}

static void take_time(struct group *group, const struct entry *row) {
    if (group->facts.time != NO_TIME && row->facts.time != group->last_time)
        overlap_see_other_time(&group->overlap, group->last_time_at, row->position);
    if (row->facts.time < group->facts.time)
        group->facts.time = row->facts.time;
    group->last_time = row->facts.time;
    group->last_time_at = row->position;
}

/* Takes in the row's facts, or else finds the group's fault. */
static void check_row(struct group *group, const struct entry *row) {
    if (row->facts.state != ENTRY_GOOD) {
        buffer_printf(add_fault(group, "order has a bad row"), "the bad row on ");
        loading_append_position(group->loading, row->position, &group->fault);
        buffer_printf(&group->fault,
                      " %s to this order, which is loaded whole or not at all (mend that row)",
                      row->facts.state == ENTRY_BAD ? "belongs" : "may belong");
        return;
    }
    if (!group->user.size)
        buffer_append_slice(&group->user, row->user);
    if (row->facts.time != NO_TIME)
        take_time(group, row);
    if (row->user.size && !slice_equal(row->user, buffer_slice(&group->user)))
        buffer_printf(add_fault(group, "order has two users"),
                      "the order's rows name two users, %s and %s (mend one)",
                      quoted(buffer_slice(&group->user)).text, quoted(row->user).text);
    check_size(group, group->part_size += row->facts.size);
}

/* ---- Repeats ---- */

/* A lack of memory shows in the group's record. */
static bool rows_are_equal(struct group *group, struct packed_row a, struct packed_row b) {
    const struct columns *columns = loading_columns(group->loading, a);
    if (columns == loading_columns(group->loading, b))
        return slice_equal(a.cells, b.cells);
    struct buffer *text = &group->record;
    text->size = 0;
    buffer_append_slice(text, SLICE("{"));
    columns_write(loading_columns(group->loading, b), b.cells, text);
    buffer_append_slice(text, SLICE("}"));
    json_t *other = json_parse(buffer_slice(text), JSON_ALLOW_NUL);
    text->failed |= !other;
    bool equal = columns_match(columns, a.cells, other, 0, text);
    json_decref(other);
    return equal;
}

static uint64_t start_of(struct slice rows) {
    return packed_row_first(rows).place.position;
}

static bool parts_are_equal(struct group *group, struct slice a, struct slice b) {
    for (struct packed_row in_a, in_b; packed_row_take(&a, &in_a);)
        if (!packed_row_take(&b, &in_b) || !rows_are_equal(group, in_a, in_b))
            return false;
    return !b.size;
}

static bool part_is_repeat(struct group *group) {
    for (struct slice earlier = buffer_slice(&group->rows); earlier.size;)
        if (parts_are_equal(group, packed_part_take(&earlier), buffer_slice(&group->part)))
            return true;
    return false;
}

static void end_part(struct group *group) {
    struct slice part = buffer_slice(&group->part);
    bool follows_another = !group->cause && part.size && group->rows.size;
    if (follows_another && part_is_repeat(group)) {
        loading_skip(group->loading, part);
        group->repeated_parts++;
        group->overlap.repeated_at = start_of(part);
    } else {
        group->joined_parts += follows_another;
        if (follows_another)
            group->overlap.joined_at = start_of(part);
        buffer_append_slice(&group->rows, part);
        check_size(group, group->facts.size += group->part_size);
    }
    group->part.size = group->part_size = 0;
}

static bool add_repeat_of_user(struct group *group, const struct entry *repeat,
                               rekey_error *error) {
    if (rows_are_equal(group, packed_row_first(buffer_slice(&group->part)),
                       packed_row_first(repeat->rows))) {
        loading_skip(group->loading, repeat->rows);
        return check_memory(group, error);
    }
    struct buffer *reason = &group->record;
    reason->size = 0;
    buffer_printf(reason, "the user is also on ");
    loading_append_position(group->loading, group->position, reason);
    buffer_printf(reason, ", with other values; that row counts (keep one)");
    return check_memory(group, error) &&
           loading_refuse(group->loading, repeat->rows,
                          (struct refusal){"user repeated", buffer_slice(reason)}, error);
}

/* ---- Groups ---- */

static void start_group(struct group *group, const struct entry *row) {
    group->user.size = group->order.size = group->rows.size = group->fault.size = 0;
    buffer_append_slice(&group->user, row->user);
    buffer_append_slice(&group->order, row->order);
    group->position = row->position;
    group->facts = (struct entry_facts){.time = NO_TIME};
    group->is_real = false;
    group->cause = incomplete_orders_explain(&group->incomplete, row->order, &group->fault)
                       ? "translate set a row aside"
                       : NULL;
}

static bool add_row(struct group *group, const struct entry *row, rekey_error *error) {
    group->is_real |= row->facts.state != ENTRY_SUSPECT;
    if (group->part.size &&
        position_file(start_of(buffer_slice(&group->part))) != position_file(row->position))
        end_part(group);
    if (!group->cause)
        check_row(group, row);
    buffer_append_slice(&group->part, row->rows);
    if (!group->cause)
        return check_memory(group, error);
    end_part(group);
    struct slice rows = buffer_slice(&group->rows);
    group->rows.size = 0;
    return check_memory(group, error) &&
           loading_refuse(group->loading, rows, refusal_of(group), error);
}

static bool is_in_shard(struct slice user, struct shard shard) {
    return !shard.count || XXH64(user.data, user.size, 0) % shard.count == shard.index;
}

static bool finish_group(struct group *group, rekey_error *error) {
    struct loading *loading = group->loading;
    if (!group->is_real)
        return true;
    end_part(group);
    struct entry entry = entry_of(group);
    if (!group->cause && !entry.user.size && !loading->request->skip_guests)
        buffer_printf(add_fault(group, "order has no user"),
                      "the order names no user (to leave out guests' orders, add --skip-guests)");
    if (!group->cause && entry.user.size && entry.facts.time == NO_TIME)
        buffer_printf(add_fault(group, "order has no time"),
                      "the order has no time (fill it in on one row)");
    if (!check_memory(group, error))
        return false;
    if (group->cause)
        return loading_reject(loading, &entry, refusal_of(group), error);
    if (!overlap_see_order(&group->overlap, loading, entry.rows, error))
        return false;
    bool ours = is_in_shard(entry.user.size ? entry.user : entry.order, loading->request->shard);
    if (!ours || !entry.user.size) {
        loading_skip(loading, entry.rows);
        return !ours || loading_accept(loading, &entry, RESULT_SKIPPED, error);
    }
    group->record.size = 0;
    entry_append(&group->record, BY_USER, &entry);
    loading->entry_count++;
    return check_memory(group, error) &&
           sorter_add(loading->entries, buffer_slice(&group->record), error);
}

static bool take_record(struct group *group, struct slice record, rekey_error *error) {
    enum entry_key key = loading_key(group->loading);
    struct entry row = entry_take(&record, key);
    progress_advance(group->loading->run->runtime->progress, 1);
    if (!belongs(group, &row)) {
        if (!finish_group(group, error))
            return false;
        start_group(group, &row);
    } else if (key == BY_USER && !group->cause) {
        return add_repeat_of_user(group, &row, error);
    }
    return add_row(group, &row, error);
}

/* A file that was moved or piped is known by its header, as is a part that is not loaded. */
static bool is_among_inputs(const void *context, const struct set_aside_note *note) {
    const struct loading *loading = context;
    for (const struct run_file *file = loading->files.begin; file < loading->files.end; file++)
        if (file->target == note->target ||
            loading->inputs_seen[file - loading->files.begin].header_digest == note->header_digest)
            return true;
    return false;
}

bool loading_group_rows(struct loading *loading, rekey_error *error) {
    const struct runtime *runtime = loading->run->runtime;
    struct group group = {.loading = loading};
    struct incomplete_search search = {runtime, loading->request->order_column, is_among_inputs,
                                       loading};
    struct slice record = SLICE("");
    bool ok =
        !loading->request->of_orders || incomplete_orders_find(&group.incomplete, &search, error);
    while (ok && record.data)
        ok = sorter_next(loading->rows, &record, error) &&
             (record.data ? take_record(&group, record, error) : finish_group(&group, error));
    ok = ok && overlap_check(&group.overlap, loading, error);
    if (ok && group.repeated_parts)
        runtime_remark(runtime,
                       "the inputs overlap: %s, a file had just the same rows for an "
                       "order as an earlier one, and they were skipped",
                       counted(group.repeated_parts, "time").text);
    if (ok && group.joined_parts)
        runtime_remark(runtime,
                       "%s, a file had other rows for an order than an earlier one, and they were "
                       "joined as its parts",
                       counted(group.joined_parts, "time").text);
    overlap_free(&group.overlap);
    incomplete_orders_free(&group.incomplete);
    buffer_free(&group.user);
    buffer_free(&group.order);
    buffer_free(&group.rows);
    buffer_free(&group.part);
    buffer_free(&group.record);
    buffer_free(&group.fault);
    return ok;
}
