/* A scan of a live table only raises suspicions. Each suspect is then read on its own, until two
 * readings in a row agree: a single one could have caught a transaction half applied. */
#include "commands/orders/audit.h"

#include "base/text.h"
#include "base/threads.h"
#include "commands/orders/census.h"
#include "commands/orders/job.h"
#include "commands/orders/owners.h"
#include "commands/orders/partition.h"
#include "io/stream.h"

#include <inttypes.h>

#define TABLE_CENSUS_BYTES (32 * MIB)
#define USER_CENSUS_BYTES MIB
#define COPY_REMEDY "(delete the wrong copy, then repair)"

enum {
    SUSPECTS_AT_ONCE = 8 /* each may hold a page of items */
};

struct audit_counts {
    uint64_t users, orders, wrong_counts, repaired, orders_without_user, orders_stored_twice;
};

struct auditing {
    struct run *run;
    const char *table;
    bool repair;
    struct dynamodb *client;
    struct owners owners;

    pthread_mutex_t mutex; /* guards the rest */
    struct census census;
    struct stream *output;
    struct audit_counts counts;
    bool finished;
    rekey_error failure;
};

struct suspect {
    struct auditing *auditing;
    struct buffer user;

    /* The last reading. */
    struct census census;
    struct tally tally;
    json_t *orders_count;

    bool repaired;
};

static bool count_is_wrong(struct tally tally) {
    return tally.registered && tally.count != (int64_t)tally.orders;
}

static bool has_fault(struct tally tally) {
    return count_is_wrong(tally) || tally.repeats || (!tally.registered && tally.orders);
}

/* ---- Confirming and repairing ---- */

static bool see_item(void *context, const json_t *item, rekey_error *error) {
    struct suspect *suspect = context;
    if (item_is_user(item) && !suspect->orders_count)
        suspect->orders_count = json_incref(json_object_get(item, ORDERS_COUNT));
    return census_add(&suspect->census, item, error);
}

static void forget_reading(struct suspect *suspect) {
    census_free(&suspect->census);
    json_decref(suspect->orders_count);
    suspect->orders_count = NULL;
}

static bool read_suspect(struct suspect *suspect, rekey_error *error) {
    struct auditing *auditing = suspect->auditing;
    struct partition_query query = {buffer_slice(&suspect->user), .projection = KEYS_AND_COUNT};
    forget_reading(suspect);
    return census_start(&suspect->census, auditing->run, USER_CENSUS_BYTES, error) &&
           partition_read(auditing->client, query, (struct item_visitor){see_item, suspect},
                          error) &&
           census_next(&suspect->census, &suspect->tally, error);
}

static bool tallies_agree(struct tally a, struct tally b) {
    return a.registered == b.registered && a.count == b.count && a.orders == b.orders &&
           a.repeats == b.repeats;
}

static bool try_repair(struct suspect *suspect, rekey_error *error) {
    struct dynamodb *client = suspect->auditing->client;
    json_t *update = count_update(client, buffer_slice(&suspect->user), suspect->orders_count,
                                  (int64_t)suspect->tally.orders);
    struct dynamodb_message message = {"UpdateItem", update, .write_units = 1,
                                       .tolerated = {CONDITION_FAILED}};
    struct dynamodb_reply reply;
    bool ok = dynamodb_call(client, message, &reply, error);
    suspect->repaired = ok && !reply.refusal;
    json_decref(reply.json);
    return ok;
}

static bool examine(struct suspect *suspect, rekey_error *error) {
    struct auditing *auditing = suspect->auditing;
    struct patience patience = {0};
    suspect->repaired = false;
    if (!read_suspect(suspect, error))
        return false;
    do {
        struct tally before = suspect->tally;
        if (!read_suspect(suspect, error))
            return false;
        if (!tallies_agree(before, suspect->tally))
            continue;
        if (!auditing->repair || !count_is_wrong(suspect->tally))
            return true;
        if (!try_repair(suspect, error))
            return false;
    } while (!suspect->repaired && patience_check(&patience, auditing->run->runtime,
                                                  buffer_slice(&suspect->user), error));
    return suspect->repaired;
}

/* ---- Findings ---- */

struct escaped_user {
    char text[4 * 2048 + 16]; /* the longest key, with every byte escaped */
};

static struct escaped_user escaped_user(struct slice user) {
    struct escaped_user escaped;
    text_escape(user, escaped.text, sizeof escaped.text);
    return escaped;
}

static void describe_faults(const struct suspect *suspect, struct audit_counts *counts,
                            struct buffer *lines) {
    struct tally tally = suspect->tally;
    const struct escaped_user escaped = escaped_user(buffer_slice(&suspect->user));
    const char *user = escaped.text;
    if (count_is_wrong(tally)) {
        counts->wrong_counts++;
        counts->repaired += suspect->repaired;
        if (tally.count == NOT_A_COUNT)
            buffer_printf(lines, "%s: " ORDERS_COUNT " is no count", user);
        else
            buffer_printf(lines, "%s: " ORDERS_COUNT " is %" PRId64, user, tally.count);
        buffer_printf(lines, ", but should be %" PRIu64 " (%s)\n", tally.orders,
                      suspect->repaired ? "repaired" : "add --repair");
    }
    if (!tally.registered && tally.orders) {
        counts->orders_without_user += tally.orders;
        buffer_printf(lines,
                      "%s: %" PRIu64 " order%s without a user (load the user, then repair)\n", user,
                      tally.orders, plural(tally.orders));
    }
    if (tally.repeats) {
        counts->orders_stored_twice += tally.repeats;
        buffer_printf(lines, "%s: order %s is stored twice", user,
                      quoted(buffer_slice(&suspect->census.repeated_order)).text);
        if (tally.repeats > 1)
            buffer_printf(lines, ", among %" PRIu64 " such copies", tally.repeats);
        buffer_printf(lines, " " COPY_REMEDY "\n");
    }
}

static bool print_faults(struct suspect *suspect, rekey_error *error) {
    struct auditing *auditing = suspect->auditing;
    struct buffer lines = {0};
    pthread_mutex_lock(&auditing->mutex);
    describe_faults(suspect, &auditing->counts, &lines);
    bool ok =
        buffer_check(&lines, error) && stream_write(auditing->output, buffer_slice(&lines), error);
    pthread_mutex_unlock(&auditing->mutex);
    buffer_free(&lines);
    return ok;
}

/* ---- One order under two users. No other thread runs by now. ---- */

static bool is_stored(struct dynamodb *client, struct order_copy copy, bool *stored,
                      rekey_error *error) {
    struct dynamodb_reply reply;
    if (!dynamodb_call(client, item_request(client, item_key(copy.user, copy.sort_key)), &reply,
                       error))
        return false;
    *stored = json_object_get(reply.json, "Item") != NULL;
    json_decref(reply.json);
    return true;
}

/* The first is read twice, since an order that moves would be seen in each place in turn. */
static bool examine_copies(void *context, struct order_copy first, struct order_copy second,
                           rekey_error *error) {
    struct auditing *auditing = context;
    const struct order_copy readings[] = {first, second, first};
    for (size_t i = 0; i < COUNT_OF(readings); i++) {
        bool stored;
        if (!is_stored(auditing->client, readings[i], &stored, error))
            return false;
        if (!stored)
            return true;
    }
    auditing->counts.orders_stored_twice++;
    struct buffer line = {0};
    buffer_printf(&line, "%s: order %s is also stored for user %s " COPY_REMEDY "\n",
                  escaped_user(first.user).text, quoted(first.order).text,
                  escaped_user(second.user).text);
    bool ok =
        buffer_check(&line, error) && stream_write(auditing->output, buffer_slice(&line), error);
    buffer_free(&line);
    return ok;
}

/* ---- The whole table ---- */

/* Leaves the user empty if there is none. */
static bool next_suspect(struct auditing *auditing, struct buffer *user, rekey_error *error) {
    bool ok = true;
    buffer_clear(user);
    pthread_mutex_lock(&auditing->mutex);
    while (ok && !auditing->finished && !user->size) {
        struct tally tally;
        ok = census_next(&auditing->census, &tally, error);
        auditing->finished = !ok || !auditing->census.user.size;
        auditing->counts.users += tally.registered;
        auditing->counts.orders += tally.orders;
        if (has_fault(tally))
            buffer_append_slice(user, buffer_slice(&auditing->census.user));
    }
    pthread_mutex_unlock(&auditing->mutex);
    return ok && buffer_check(user, error);
}

static void *examine_suspects(void *context) {
    struct auditing *auditing = context;
    struct suspect suspect = {.auditing = auditing};
    rekey_error error;
    bool ok;
    do
        ok = next_suspect(auditing, &suspect.user, &error) &&
             (!suspect.user.size || (examine(&suspect, &error) && print_faults(&suspect, &error)));
    while (ok && suspect.user.size);
    if (!ok) {
        pthread_mutex_lock(&auditing->mutex);
        auditing->finished = true;
        auditing->failure = error;
        pthread_mutex_unlock(&auditing->mutex);
    }
    forget_reading(&suspect);
    buffer_free(&suspect.user);
    return NULL;
}

static bool count_item(void *context, const json_t *item, rekey_error *error) {
    struct auditing *auditing = context;
    auditing->run->runtime->progress->rows++;
    return census_add(&auditing->census, item, error) && owners_add(&auditing->owners, item, error);
}

static bool scan(struct auditing *auditing, rekey_error *error) {
    struct table_scan scan = {count_item, auditing,
                              .parameters =
                                  json_pack("{ss}", "ProjectionExpression", KEYS_AND_COUNT)};
    bool ok = scan.parameters ? table_scan(auditing->client, &scan, error) : FAIL_MEMORY(error);
    json_decref(scan.parameters);
    return ok;
}

static bool audit_table(struct auditing *auditing, rekey_error *error) {
    struct run *run = auditing->run;
    struct table_facts facts;
    if (!orders_job_open(run, auditing->table, &auditing->client, &facts, error) ||
        !census_start(&auditing->census, run, TABLE_CENSUS_BYTES, error) ||
        !owners_start(&auditing->owners, run, error) || !scan(auditing, error) ||
        !stream_open(NULL, (struct barrier){0}, run->runtime->stop, &auditing->output, error))
        return false;
    threads_share(SUSPECTS_AT_ONCE, examine_suspects, auditing);
    *error = auditing->failure;
    bool ok = !auditing->failure.status &&
              owners_visit_shared(&auditing->owners, examine_copies, auditing, error);
    return stream_flush(auditing->output, KEEP_FIRST(ok, error)) && ok;
}

static bool report_counts(struct run *run, struct audit_counts counts, rekey_error *error) {
    run->findings |= counts.wrong_counts > counts.repaired || counts.orders_without_user ||
                     counts.orders_stored_twice;
    json_t *section = json_pack(
        "{sI sI sI sI sI sI}", "users", (json_int_t)counts.users, "orders",
        (json_int_t)counts.orders, "wrong_counts", (json_int_t)counts.wrong_counts, "repaired",
        (json_int_t)counts.repaired, "orders_without_user", (json_int_t)counts.orders_without_user,
        "orders_stored_twice", (json_int_t)counts.orders_stored_twice);
    return run_add_section(run, "audit", section, error);
}

bool audit_files(struct run *run, struct file_range files, const struct load_request *request,
                 rekey_error *error) {
    (void)files;
    struct auditing auditing = {run, request->table, request->repair,
                                .mutex = PTHREAD_MUTEX_INITIALIZER};
    bool ok = audit_table(&auditing, error);
    ok = report_counts(run, auditing.counts, KEEP_FIRST(ok, error)) && ok;
    stream_close(auditing.output);
    census_free(&auditing.census);
    owners_free(&auditing.owners);
    orders_job_close(run, auditing.client);
    return ok;
}

bool audit(struct run *run, const char *table, bool repair, rekey_error *error) {
    return orders_table_check_named(table, error) && run_begin(run, "audit", error) &&
           audit_files(run, (struct file_range){0}, &(struct load_request){table, .repair = repair},
                       error);
}
