/* A record is the order's UUID, the size of the user's ID, that ID, and the sort key. */
#include "commands/orders/owners.h"

#include "base/uuid.h"

#define SORTER_BYTES (32 * MIB)

bool owners_start(struct owners *owners, const struct run *run, rekey_error *error) {
    *owners = (struct owners){0};
    return sorter_create(run->runtime->work_dir, SORTER_BYTES, run->runtime->stop, &owners->copies,
                         error);
}

bool owners_add(struct owners *owners, const json_t *item, rekey_error *error) {
    rekey_uuid room;
    if (!item_is_order(item) || order_id_of(item, &room).data != room.text)
        return true;
    struct slice user = attribute_string(item, "pk");
    struct buffer *record = &owners->record;
    buffer_clear(record);
    buffer_append(record, room.text, UUID_TEXT_SIZE);
    buffer_append(record, &user.size, sizeof user.size);
    buffer_append_slice(record, user);
    buffer_append_slice(record, attribute_string(item, "sk"));
    return buffer_check(record, error) && sorter_add(owners->copies, buffer_slice(record), error);
}

static struct order_copy copy_from(struct slice record) {
    size_t user_size;
    memcpy(&user_size, record.data + UUID_TEXT_SIZE, sizeof user_size);
    struct slice keys = slice_from(record, UUID_TEXT_SIZE + sizeof user_size);
    return (struct order_copy){slice_head(record, UUID_TEXT_SIZE), slice_head(keys, user_size),
                               slice_from(keys, user_size)};
}

bool owners_visit_shared(struct owners *owners, owners_visitor *visit, void *context,
                         rekey_error *error) {
    struct order_copy previous = {0};
    for (struct slice record; sorter_next(owners->copies, &record, error);) {
        if (!record.data)
            return true;
        struct order_copy copy = copy_from(record);
        if (slice_equal(copy.order, previous.order) && !slice_equal(copy.user, previous.user) &&
            !visit(context, previous, copy, error))
            break;
        buffer_clear(&owners->record);
        buffer_append_slice(&owners->record, record);
        if (!buffer_check(&owners->record, error))
            break;
        previous = copy_from(buffer_slice(&owners->record));
    }
    return false;
}

void owners_free(struct owners *owners) {
    sorter_free(owners->copies);
    buffer_free(&owners->record);
}
