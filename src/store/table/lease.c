#include "store/table/lease.h"

#include "base/clock.h"
#include "base/threads.h"
#include "store/backend.h"
#include "store/table/items.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define LEASE_KEY SLICE(OWN_PREFIX "lease")
#define HOLDER "holder"
#define BEAT "beat"

#define BEAT_SECONDS 1.0
#define SURE_SECONDS 5.0 /* after a beat; the rest of the time is for puts that are under way */
#define LAPSE_SECONDS 15.0
#define LOOK_SECONDS 0.25

struct lease {
    struct dynamodb *client; /* its own, so that it never waits behind the claims */
    rekey_uuid holder;
    _Atomic uint64_t beats;
    _Atomic double sure_until;

    pthread_t thread;
    struct monitor monitor;
    atomic_bool releasing;
};

/* Consumes `item` and `values`. */
static bool put_if(struct lease *lease, json_t *item, const char *condition, json_t *values,
                   struct dynamodb_retries retries, bool *won, rekey_error *error) {
    json_t *body =
        json_pack("{ss so ss so}", "TableName", dynamodb_table(lease->client), "Item", item,
                  "ConditionExpression", condition, "ExpressionAttributeValues", values);
    struct dynamodb_message message = {"PutItem", body, .tolerated = {CONDITION_FAILED}};
    struct dynamodb_reply reply;
    if (!dynamodb_call_with(lease->client, retries, message, &reply, error))
        return false;
    *won = !reply.refusal;
    json_decref(reply.json);
    return true;
}

static json_t *own_values(const struct lease *lease) {
    return json_pack("{s{ss}}", ":me", "S", lease->holder.text);
}

/* Renews the lease. With `stale`, it also takes one that is free, or still has that beat. */
static bool beat(struct lease *lease, const char *stale, double retry_seconds, bool *held,
                 rekey_error *error) {
    struct short_text mark;
    snprintf(mark.text, sizeof mark.text, "%s/%" PRIu64, lease->holder.text, ++lease->beats);
    json_t *item = json_pack("{s{ss} s{ss} s{ss}}", OLD_ID, "S", LEASE_KEY.data, HOLDER, "S",
                             lease->holder.text, BEAT, "S", mark.text);
    json_t *values =
        stale ? json_pack("{s{ss} s{ss}}", ":me", "S", lease->holder.text, ":stale", "S", stale)
              : own_values(lease);
    const char *condition = stale ? HOLDER " = :me OR attribute_not_exists(" BEAT ") OR " BEAT
                                           " = :stale"
                                  : HOLDER " = :me";
    double sent = clock_now();
    if (!put_if(lease, item, condition, values,
                (struct dynamodb_retries){.retry_seconds = retry_seconds}, held, error))
        return false;
    if (*held)
        lease->sure_until = sent + SURE_SECONDS;
    return true;
}

static void *keep_beating(void *context) {
    struct lease *lease = context;
    for (bool held = true; held && !lease->releasing;) {
        monitor_lock(&lease->monitor);
        if (!lease->releasing)
            monitor_wait_for(&lease->monitor, BEAT_SECONDS);
        monitor_unlock(&lease->monitor);
        /* What a failure means is for lease_check() to find out. */
        if (!lease->releasing)
            beat(lease, NULL, BEAT_SECONDS, &held, &(rekey_error){0});
    }
    return NULL;
}

/* A late renewal that succeeds shows that nobody has had the lease in between. */
bool lease_check(struct lease *lease, rekey_error *error) {
    for (bool held; lease && clock_now() >= lease->sure_until;) {
        if (!beat(lease, NULL, 0, &held, error))
            return false;
        if (!held)
            return FAIL_AS(error, REKEY_TRY_LATER,
                           "this run stalled, and another import or restore took its place; when "
                           "that has ended, run this again, and then: rekey verify");
    }
    return true;
}

/* Empty if the lease is free. */
static bool read_beat(struct lease *lease, struct short_text *mark, rekey_error *error) {
    struct dynamodb_reply reply;
    if (!dynamodb_call(lease->client, item_get(lease->client, LEASE_KEY), &reply, error))
        return false;
    const json_t *value = json_object_get(json_object_get(reply.json, "Item"), BEAT);
    snprintf(mark->text, sizeof mark->text, "%s", text_in(value, "S"));
    json_decref(reply.json);
    return true;
}

static bool acquire(struct lease *lease, rekey_error *error) {
    const struct runtime *runtime = dynamodb_runtime(lease->client);
    struct short_text first;
    if (!read_beat(lease, &first, error))
        return false;
    struct short_text mark = first;
    for (double lapse = clock_now() + LAPSE_SECONDS; *mark.text && clock_now() < lapse;) {
        progress_step(runtime->progress, "waiting for an earlier import or restore", 0);
        clock_sleep(LOOK_SECONDS);
        if (!stop_check(runtime->stop, error) || !read_beat(lease, &mark, error))
            return false;
        if (*mark.text && strcmp(mark.text, first.text) != 0)
            return FAIL_LEASED(error);
    }
    progress_step(runtime->progress, NULL, 0);
    bool held;
    return beat(lease, *first.text ? first.text : "none", 0, &held, error) &&
           (held || FAIL_LEASED(error));
}

bool lease_take(struct dynamodb *client, struct lease **taken, rekey_error *error) {
    struct uuid holder;
    if (!uuids_generate(&holder, 1, error))
        return false;
    struct lease *lease = malloc(sizeof *lease);
    if (!lease)
        return FAIL_MEMORY(error);
    *lease = (struct lease){.holder = uuid_text(&holder), .monitor = MONITOR_INIT};
    if (!dynamodb_open(dynamodb_table(client), dynamodb_runtime(client), &lease->client, error) ||
        !acquire(lease, error) || !thread_start(&lease->thread, keep_beating, lease, error)) {
        dynamodb_close(lease->client);
        free(lease);
        return false;
    }
    *taken = lease;
    return true;
}

/* The item is emptied, since rekey needs no right to delete. If that fails, the lease lapses. */
void lease_release(struct lease *lease) {
    if (!lease)
        return;
    monitor_lock(&lease->monitor);
    lease->releasing = true;
    monitor_wake_all(&lease->monitor);
    monitor_unlock(&lease->monitor);
    pthread_join(lease->thread, NULL);
    struct dynamodb_retries retries = {.retry_seconds = BEAT_SECONDS,
                                       .grace_seconds = BEAT_SECONDS};
    put_if(lease, item_key_json(LEASE_KEY), HOLDER " = :me", own_values(lease), retries,
           &(bool){false}, &(rekey_error){0});
    dynamodb_close(lease->client);
    free(lease);
}
