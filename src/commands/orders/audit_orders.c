/* Takes the sightings of one order after another. Owners that are lacking are many, and are written
 * side by side; all else is rare, and is confirmed on the spot. */
#include "commands/orders/auditing.h"

#include "base/uuid.h"
#include "commands/orders/json_text.h"
#include "commands/orders/partition.h"

struct order_check {
    struct auditing *auditing;
    struct slice next_record;
    struct buffer body;

    /* The order. */
    struct buffer id, owner, expected_user;
    bool in_files, is_missing;
    struct buffer copy; /* the record of the latest */
    size_t users;       /* who have a copy */
    bool owner_has_copy;
};

static struct sighting latest_copy(const struct order_check *check) {
    return sighting_from(buffer_slice(&check->copy));
}

/* ---- Confirming ---- */

/* Consumes `key`. If `user` is not empty, the item must name them. */
static bool is_stored(struct auditing *auditing, json_t *key, struct slice user, bool *stored,
                      rekey_error *error) {
    struct dynamodb_reply reply;
    if (!dynamodb_call(auditing->client, item_request(auditing->client, key), &reply, error))
        return false;
    const json_t *item = json_object_get(reply.json, "Item");
    *stored = item && (!user.size || slice_equal(attribute_string(item, "user"), user));
    json_decref(reply.json);
    return true;
}

/* The first is read twice, since an order that moves would be seen in each place in turn. */
static bool confirm_both(struct auditing *auditing, struct sighting first, struct sighting second,
                         bool *confirmed, rekey_error *error) {
    const struct sighting readings[] = {first, second, first};
    bool ok = auditing_wait_until(auditing, auditing->settled_at, error);
    *confirmed = true;
    for (const struct sighting *at = readings;
         ok && *confirmed && at < readings + COUNT_OF(readings); at++)
        ok = at->kind == SIGHTING_OWNER
                 ? is_stored(auditing, owner_key(at->order), at->user, confirmed, error)
                 : is_stored(auditing, item_key(at->user, at->sort_key), SLICE(""), confirmed,
                             error);
    return ok;
}

/* ---- Copies ---- */

/* Orders from before there were owners may be numbered afresh for each user, unless by UUIDs. */
static bool must_be_unique(const struct order_check *check) {
    return check->owner.size || uuid_from_text(buffer_slice(&check->id), &(struct uuid){0});
}

static bool examine_copies(struct auditing *auditing, struct sighting first, struct sighting second,
                           rekey_error *error) {
    bool confirmed;
    if (!confirm_both(auditing, first, second, &confirmed, error))
        return false;
    auditing->counts[AUDIT_STORED_TWICE] += confirmed;
    return !confirmed ||
           auditing_print(
               auditing, error,
               "%.*s: order %s is also stored for user %.*s (delete the wrong copy, then repair)",
               SLICE_ARGS(first.user), quoted(first.order).text, SLICE_ARGS(second.user));
}

static bool is_within_span(const struct auditing *auditing, struct slice sort_key) {
    if (auditing->first_time > auditing->last_time)
        return false;
    struct slice start = slice_head(sort_key, strlen(ORDER_PREFIX "2017-03-04 00:00:00"));
    struct short_text first = order_key_start(auditing->first_time),
                      last = order_key_start(auditing->last_time);
    return slice_compare(start, (struct slice){first.text, start.size}) >= 0 &&
           slice_compare(start, (struct slice){last.text, start.size}) <= 0;
}

static bool take_copy(struct order_check *check, struct slice record, rekey_error *error) {
    struct auditing *auditing = check->auditing;
    struct sighting copy = sighting_from(record);
    if (!check->in_files && is_within_span(auditing, copy.sort_key)) {
        struct slice name = copy.order.size ? copy.order : copy.sort_key;
        auditing->counts[AUDIT_EXTRA]++;
        if (!auditing_print(auditing, error,
                            "%.*s: extra: stored for user %.*s, but in none of the files",
                            SLICE_ARGS(name), SLICE_ARGS(copy.user)))
            return false;
    }
    if (!copy.order.size || (check->users && slice_equal(copy.user, latest_copy(check).user)))
        return true;
    if (check->users++ && must_be_unique(check) &&
        !examine_copies(auditing, latest_copy(check), copy, error))
        return false;
    check->owner_has_copy |= slice_equal(copy.user, buffer_slice(&check->owner));
    buffer_clear(&check->copy);
    buffer_append_slice(&check->copy, record);
    return buffer_check(&check->copy, error);
}

/* ---- An owner who has not got the order, as when their copy was the one to be deleted ---- */

struct former_owner {
    struct slice order;
    struct counters counters;
    bool has_order;
};

static bool see_item(void *context, const json_t *item, rekey_error *error) {
    (void)error;
    struct former_owner *former = context;
    rekey_uuid room;
    if (item_is_user(item))
        counters_read(&former->counters, item);
    else
        former->has_order |= slice_equal(order_id_of(item, &room), former->order);
    return true;
}

/* As a load takes a claim away: see store_orders.c. */
static bool try_repair(struct order_check *check, const struct counters *former, bool *repaired,
                       rekey_error *error) {
    struct dynamodb *client = check->auditing->client;
    struct sighting copy = latest_copy(check);
    struct buffer *body = &check->body;
    buffer_clear(body);
    buffer_append_slice(body, SLICE("{\"TransactItems\":[{\"Put\":"));
    write_owner(body, client, copy.order, copy.user, buffer_slice(&check->owner));
    buffer_append_slice(body, SLICE("},"));
    write_tree(body, counters_action(client, buffer_slice(&check->owner), former,
                                     (struct counters_change){.is_move = true}));
    buffer_append_slice(body, SLICE("]}"));
    struct dynamodb_message message = {"TransactWriteItems", .write_units = 4,
                                       .tolerated = {TRANSACTION_CANCELLED}};
    return dynamodb_call(client, write_message(message, body), NULL, error) &&
           is_stored(check->auditing, owner_key(copy.order), copy.user, repaired, error);
}

static bool examine_owner(struct order_check *check, rekey_error *error) {
    struct auditing *auditing = check->auditing;
    struct sighting copy = latest_copy(check),
                    owner = {SIGHTING_OWNER, copy.order, .user = buffer_slice(&check->owner)};
    struct former_owner former = {.order = copy.order};
    bool confirmed, repaired = false;
    bool ok = confirm_both(auditing, copy, owner, &confirmed, error) &&
              (!confirmed ||
               partition_read(auditing->client,
                              (struct partition_query){owner.user, .projection = KEYS_AND_COUNT},
                              (struct item_visitor){see_item, &former}, error));
    if (ok && confirmed && auditing->request->repair && !former.has_order)
        ok = try_repair(check, &former.counters, &repaired, error);
    counters_clear(&former.counters);
    if (!ok || !confirmed)
        return ok;
    auditing->counts[repaired ? AUDIT_OWNERS_WRITTEN : AUDIT_WRONG_OWNERS]++;
    return auditing_print(auditing, error, "%.*s: order %s is claimed for user %.*s (%s)",
                          SLICE_ARGS(copy.user), quoted(copy.order).text, SLICE_ARGS(owner.user),
                          repaired                    ? "repaired"
                          : auditing->request->repair ? "repair again"
                                                      : "add --repair");
}

/* ---- One order ---- */

static bool take_sighting(struct order_check *check, struct slice record, rekey_error *error) {
    struct sighting sighting = sighting_from(record);
    progress_advance(check->auditing->run->runtime->progress, 1);
    if (sighting.kind == SIGHTING_COPY)
        return take_copy(check, record, error);
    check->in_files |= sighting.kind != SIGHTING_OWNER;
    check->is_missing |= sighting.kind == SIGHTING_MISSING;
    struct buffer *user = sighting.kind == SIGHTING_OWNER ? &check->owner : &check->expected_user;
    buffer_clear(user);
    buffer_append_slice(user, sighting.user);
    return buffer_check(user, error);
}

static bool gather_order(struct order_check *check, rekey_error *error) {
    check->id.size = check->owner.size = check->users = 0;
    check->in_files = check->is_missing = check->owner_has_copy = false;
    buffer_append_slice(&check->id, sighting_from(check->next_record).order);
    bool ok = buffer_check(&check->id, error);
    while (ok && check->next_record.data &&
           slice_equal(sighting_from(check->next_record).order, buffer_slice(&check->id)))
        ok = take_sighting(check, check->next_record, error) &&
             sorter_next(check->auditing->by_order, &check->next_record, error);
    return ok;
}

static bool print_missing(struct order_check *check, rekey_error *error) {
    struct auditing *auditing = check->auditing;
    struct slice id = buffer_slice(&check->id), expected = buffer_slice(&check->expected_user);
    bool elsewhere = check->users && !slice_equal(latest_copy(check).user, expected);
    if (!elsewhere && !expected.size)
        return true; /* a guest's order is not meant to be stored */
    auditing->counts[elsewhere ? AUDIT_CHANGED : AUDIT_MISSING]++;
    if (elsewhere)
        return auditing_print(auditing, error, "%.*s: changed: stored for user %.*s, not %.*s",
                              SLICE_ARGS(id), SLICE_ARGS(latest_copy(check).user),
                              SLICE_ARGS(expected.size ? expected : SLICE("a guest")));
    return auditing_print(auditing, error, "%.*s: missing: not stored for user %.*s",
                          SLICE_ARGS(id), SLICE_ARGS(expected));
}

/* Goes on until there is an owner to write. */
static bool check_orders(void *context, struct dynamodb_task *task, rekey_error *error) {
    struct order_check *check = context;
    struct auditing *auditing = check->auditing;
    while (check->next_record.data) {
        if (!gather_order(check, error) || (check->is_missing && !print_missing(check, error)))
            return false;
        if (check->users != 1 || check->owner_has_copy)
            continue;
        if (check->owner.size) {
            if (!examine_owner(check, error))
                return false;
        } else if (auditing->request->repair) {
            struct sighting copy = latest_copy(check);
            return dynamodb_send(
                task, write_claim(&check->body, auditing->client, copy.order, copy.user), error);
        } else {
            auditing->counts[AUDIT_WITHOUT_OWNER]++;
        }
    }
    return true;
}

/* If it is refused, the scan has missed a claim that was being made. */
static bool count_owner(void *context, struct dynamodb_task *task,
                        const struct dynamodb_reply *reply, rekey_error *error) {
    (void)task, (void)error;
    struct order_check *check = context;
    check->auditing->counts[AUDIT_OWNERS_WRITTEN] += !reply->refusal || reply->repeated;
    return true;
}

bool auditing_check_orders(struct auditing *auditing, rekey_error *error) {
    struct order_check check = {.auditing = auditing};
    struct dynamodb_work work = {.start = check_orders, .reply = count_owner, .context = &check};
    progress_step(auditing->run->runtime->progress, "checking orders", auditing->by_order_count);
    bool ok = sorter_next(auditing->by_order, &check.next_record, error) &&
              dynamodb_run(auditing->client, &work, error);
    buffer_free(&check.body);
    buffer_free(&check.id);
    buffer_free(&check.owner);
    buffer_free(&check.expected_user);
    buffer_free(&check.copy);
    return ok;
}
