/* Each item leaves a mark in a sorter: the size of the user's ID, that ID, a letter for its kind,
 * and then a user's count or an order's ID. So a user's marks lie together, and repeats adjoin. */
#include "commands/orders/tally.h"

#include "commands/orders/record.h"

enum {
    MARK_USER = 'u',
    MARK_ORDER = 'o'
};

struct mark {
    struct slice user;
    char kind;
    struct slice rest;
};

bool tally_start(struct tally *tally, const struct run *run, size_t memory, rekey_error *error) {
    *tally = (struct tally){0};
    return sorter_create(run->runtime->work_dir, memory, run->runtime->stop, &tally->marks, error);
}

bool tally_add(void *context, const json_t *item, rekey_error *error) {
    struct tally *tally = context;
    struct slice user = attribute_string(item, "pk");
    if (!user.size || !(item_is_user(item) || item_is_order(item)))
        return true;
    struct buffer *mark = &tally->mark;
    buffer_clear(mark);
    append_counted(mark, user);
    buffer_append(mark, &(char){item_is_user(item) ? MARK_USER : MARK_ORDER}, 1);
    if (item_is_user(item)) {
        int64_t count;
        if (!count_from(json_object_get(item, ORDERS_COUNT), &count))
            count = NOT_A_COUNT;
        buffer_append(mark, &count, sizeof count);
    } else {
        rekey_uuid room;
        buffer_append_slice(mark, order_id_of(item, &room));
    }
    return buffer_check(mark, error) && sorter_add(tally->marks, buffer_slice(mark), error);
}

static struct mark read_mark(struct slice bytes) {
    struct slice user = take_counted(&bytes);
    return (struct mark){user, bytes.data[0], slice_from(bytes, 1)};
}

static void count_mark(struct tally *tally, struct mark mark, struct user_totals *totals) {
    if (mark.kind == MARK_USER) {
        totals->registered = true;
        memcpy(&totals->count, mark.rest.data, sizeof totals->count);
        return;
    }
    struct buffer *previous_order = &tally->mark;
    bool repeats =
        totals->orders++ && mark.rest.size && slice_equal(mark.rest, buffer_slice(previous_order));
    if (repeats && !totals->repeats++)
        buffer_append_slice(&tally->repeated_order, mark.rest);
    previous_order->size = 0;
    buffer_append_slice(previous_order, mark.rest);
}

bool tally_next(struct tally *tally, struct user_totals *totals, rekey_error *error) {
    *totals = (struct user_totals){0};
    buffer_clear(&tally->user);
    buffer_clear(&tally->repeated_order);
    if (!tally->counting && !sorter_next(tally->marks, &tally->next_mark, error))
        return false;
    tally->counting = true;
    if (tally->next_mark.data)
        buffer_append_slice(&tally->user, read_mark(tally->next_mark).user);
    while (tally->next_mark.data) {
        struct mark mark = read_mark(tally->next_mark);
        if (!slice_equal(mark.user, buffer_slice(&tally->user)))
            break;
        count_mark(tally, mark, totals);
        if (!sorter_next(tally->marks, &tally->next_mark, error))
            return false;
    }
    return buffer_check(&tally->user, error) && buffer_check(&tally->mark, error) &&
           buffer_check(&tally->repeated_order, error);
}

void tally_free(struct tally *tally) {
    sorter_free(tally->marks);
    buffer_free(&tally->mark);
    buffer_free(&tally->user);
    buffer_free(&tally->repeated_order);
    *tally = (struct tally){0};
}
