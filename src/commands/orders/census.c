/* Each item leaves a mark in a sorter: the size of the user's ID, that ID, a letter for its kind,
 * and then a user's count or an order's ID. So a user's marks lie together, and repeats adjoin. */
#include "commands/orders/census.h"

enum {
    MARK_USER = 'u',
    MARK_ORDER = 'o'
};

struct mark {
    struct slice user;
    char kind;
    struct slice rest;
};

bool census_start(struct census *census, const struct run *run, size_t memory, rekey_error *error) {
    *census = (struct census){0};
    return sorter_create(run->runtime->work_dir, memory, run->runtime->stop, &census->marks, error);
}

bool census_add(void *context, const json_t *item, rekey_error *error) {
    struct census *census = context;
    struct slice user = attribute_string(item, "pk");
    if (!user.size || !(item_is_user(item) || item_is_order(item)))
        return true;
    struct buffer *mark = &census->mark;
    buffer_clear(mark);
    buffer_append(mark, &(uint32_t){(uint32_t)user.size}, sizeof(uint32_t));
    buffer_append_slice(mark, user);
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
    return buffer_check(mark, error) && sorter_add(census->marks, buffer_slice(mark), error);
}

static struct mark read_mark(struct slice bytes) {
    uint32_t size;
    memcpy(&size, bytes.data, sizeof size);
    bytes = slice_from(bytes, sizeof size);
    return (struct mark){slice_head(bytes, size), bytes.data[size], slice_from(bytes, size + 1)};
}

static void count_mark(struct census *census, struct mark mark, struct user_totals *totals) {
    if (mark.kind == MARK_USER) {
        totals->registered = true;
        memcpy(&totals->count, mark.rest.data, sizeof totals->count);
        return;
    }
    struct buffer *previous_order = &census->mark;
    bool repeats =
        totals->orders++ && mark.rest.size && slice_equal(mark.rest, buffer_slice(previous_order));
    if (repeats && !totals->repeats++)
        buffer_append_slice(&census->repeated_order, mark.rest);
    previous_order->size = 0;
    buffer_append_slice(previous_order, mark.rest);
}

bool census_next(struct census *census, struct user_totals *totals, rekey_error *error) {
    *totals = (struct user_totals){0};
    buffer_clear(&census->user);
    buffer_clear(&census->repeated_order);
    if (!census->counting && !sorter_next(census->marks, &census->next_mark, error))
        return false;
    census->counting = true;
    if (census->next_mark.data)
        buffer_append_slice(&census->user, read_mark(census->next_mark).user);
    while (census->next_mark.data) {
        struct mark mark = read_mark(census->next_mark);
        if (!slice_equal(mark.user, buffer_slice(&census->user)))
            break;
        count_mark(census, mark, totals);
        if (!sorter_next(census->marks, &census->next_mark, error))
            return false;
    }
    return buffer_check(&census->user, error) && buffer_check(&census->mark, error) &&
           buffer_check(&census->repeated_order, error);
}

void census_free(struct census *census) {
    sorter_free(census->marks);
    buffer_free(&census->mark);
    buffer_free(&census->user);
    buffer_free(&census->repeated_order);
    *census = (struct census){0};
}
