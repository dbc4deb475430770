/* Suspects are read in rounds, with a pause between them. One whose fault is the same in two rounds
 * is confirmed; one who has none is cleared. */
#include "commands/orders/auditing.h"

#include "base/clock.h"
#include "base/threads.h"
#include "commands/orders/partition.h"

#include <inttypes.h>

#define USER_TALLY_BYTES MIB
#define SUSPECTS_BYTES (4 * MIB)

enum {
    SUSPECTS_AT_ONCE = 8 /* each may hold a page of items */
};

/* A record of the suspects is their last totals, and then the user's ID. */
struct round {
    struct auditing *auditing;
    bool is_first;
    struct retry_deadline deadline;

    pthread_mutex_t mutex; /* guards the rest */
    struct sorter *suspects, *next_suspects;
    uint64_t next_count;
    struct buffer record;
    bool finished;
    rekey_error failure;
};

struct suspect {
    struct auditing *auditing;
    struct buffer user;
    struct user_totals earlier;

    /* The last reading. */
    struct tally tally;
    struct user_totals totals;
    struct counters counters;
};

static bool count_is_wrong(struct user_totals totals) {
    return totals.registered && totals.count != (int64_t)totals.orders;
}

static bool has_fault(struct user_totals totals) {
    return count_is_wrong(totals) || totals.repeats || (!totals.registered && totals.orders);
}

static int64_t count_error(struct user_totals totals) {
    return !totals.registered            ? 0
           : totals.count == NOT_A_COUNT ? NOT_A_COUNT
                                         : totals.count - (int64_t)totals.orders;
}

/* Sound writers may have added orders in between. */
static bool faults_agree(struct user_totals a, struct user_totals b) {
    return a.registered == b.registered && count_error(a) == count_error(b) &&
           a.repeats == b.repeats;
}

static bool keep_suspect(struct round *round, struct slice user, struct user_totals totals,
                         rekey_error *error) {
    pthread_mutex_lock(&round->mutex);
    buffer_clear(&round->record);
    buffer_append(&round->record, &totals, sizeof totals);
    buffer_append_slice(&round->record, user);
    round->next_count++;
    bool ok = buffer_check(&round->record, error) &&
              sorter_add(round->next_suspects, buffer_slice(&round->record), error);
    pthread_mutex_unlock(&round->mutex);
    return ok;
}

/* ---- One suspect ---- */

static bool see_item(void *context, const json_t *item, rekey_error *error) {
    struct suspect *suspect = context;
    if (item_is_user(item))
        counters_read(&suspect->counters, item);
    return tally_add(&suspect->tally, item, error);
}

static void forget_reading(struct suspect *suspect) {
    tally_free(&suspect->tally);
    counters_clear(&suspect->counters);
}

static bool read_suspect(struct suspect *suspect, rekey_error *error) {
    struct auditing *auditing = suspect->auditing;
    struct partition_query query = {buffer_slice(&suspect->user), .projection = KEYS_AND_COUNT};
    forget_reading(suspect);
    return tally_start(&suspect->tally, auditing->run, USER_TALLY_BYTES, error) &&
           partition_read(auditing->client, query, (struct item_visitor){see_item, suspect},
                          error) &&
           tally_next(&suspect->tally, &suspect->totals, error);
}

static bool try_repair(struct suspect *suspect, bool *repaired, rekey_error *error) {
    struct dynamodb *client = suspect->auditing->client;
    json_t *update = counters_set_count(client, buffer_slice(&suspect->user), &suspect->counters,
                                        (int64_t)suspect->totals.orders);
    struct dynamodb_message message = {"UpdateItem", update, .write_units = 1,
                                       .tolerated = {CONDITION_FAILED}};
    struct dynamodb_reply reply;
    bool ok = dynamodb_call(client, message, &reply, error);
    *repaired = ok && !reply.refusal;
    json_decref(reply.json);
    return ok;
}

static bool print_faults(struct suspect *suspect, bool repaired, rekey_error *error) {
    struct auditing *auditing = suspect->auditing;
    struct user_totals totals = suspect->totals;
    const char *user = buffer_string(&suspect->user);
    uint64_t without_user = totals.registered ? 0 : totals.orders;
    auditing->counts[AUDIT_WRONG_COUNTS] += count_is_wrong(totals);
    auditing->counts[AUDIT_REPAIRED] += repaired;
    auditing->counts[AUDIT_WITHOUT_USER] += without_user;
    auditing->counts[AUDIT_STORED_TWICE] += totals.repeats;
    char count[24] = "no count", among[64] = "";
    if (totals.count != NOT_A_COUNT)
        snprintf(count, sizeof count, "%" PRId64, totals.count);
    if (totals.repeats > 1)
        snprintf(among, sizeof among, ", among %" PRIu64 " such copies", totals.repeats);
    return (!count_is_wrong(totals) ||
            auditing_print(auditing, error,
                           "%s: " ORDERS_COUNT " is %s, but should be %" PRIu64 " (%s)", user,
                           count, totals.orders, repaired ? "repaired" : "add --repair")) &&
           (!without_user ||
            auditing_print(auditing, error,
                           "%s: %" PRIu64 " order%s without a user (load the user, then repair)",
                           user, without_user, plural(without_user))) &&
           (!totals.repeats ||
            auditing_print(auditing, error,
                           "%s: order %s is stored twice%s (delete the wrong copy, then repair)",
                           user, quoted(buffer_slice(&suspect->tally.repeated_order)).text, among));
}

static bool examine(struct round *round, struct suspect *suspect, rekey_error *error) {
    struct auditing *auditing = round->auditing;
    struct slice user = buffer_slice(&suspect->user);
    struct retry_deadline deadline = round->deadline;
    bool repaired = false;
    do {
        if (!read_suspect(suspect, error))
            return false;
        if (!has_fault(suspect->totals))
            return true;
        if (round->is_first || !faults_agree(suspect->earlier, suspect->totals))
            return retry_deadline_check(&deadline, auditing->run->runtime, user, error) &&
                   keep_suspect(round, user, suspect->totals, error);
        if (!auditing->request->repair || !count_is_wrong(suspect->totals))
            return print_faults(suspect, false, error);
        if (!try_repair(suspect, &repaired, error))
            return false;
    } while (!repaired && retry_deadline_check(&deadline, auditing->run->runtime, user, error));
    return repaired && print_faults(suspect, true, error);
}

/* ---- Rounds ---- */

/* Leaves the user empty if there is none. */
static bool take_suspect(struct round *round, struct suspect *suspect, rekey_error *error) {
    struct slice record = {0};
    buffer_clear(&suspect->user);
    pthread_mutex_lock(&round->mutex);
    bool ok = round->finished || sorter_next(round->suspects, &record, error);
    round->finished = !ok || !record.data;
    if (!round->finished) {
        memcpy(&suspect->earlier, record.data, sizeof suspect->earlier);
        buffer_append_slice(&suspect->user, slice_from(record, sizeof suspect->earlier));
    }
    pthread_mutex_unlock(&round->mutex);
    return ok && buffer_check(&suspect->user, error);
}

static void *examine_suspects(void *context) {
    struct round *round = context;
    struct suspect suspect = {.auditing = round->auditing};
    rekey_error error;
    bool ok;
    while ((ok = take_suspect(round, &suspect, &error)) && suspect.user.size &&
           (ok = examine(round, &suspect, &error)))
        progress_advance(round->auditing->run->runtime->progress, 1);
    if (!ok) {
        pthread_mutex_lock(&round->mutex);
        round->finished = true;
        round->failure = error;
        pthread_mutex_unlock(&round->mutex);
    }
    forget_reading(&suspect);
    buffer_free(&suspect.user);
    return NULL;
}

static bool start_list(struct round *round, rekey_error *error) {
    const struct runtime *runtime = round->auditing->run->runtime;
    sorter_free(round->suspects);
    round->suspects = round->next_suspects;
    round->next_suspects = NULL;
    round->next_count = 0;
    round->finished = false;
    return sorter_create(runtime->work_dir, SUSPECTS_BYTES, runtime->stop, &round->next_suspects,
                         error);
}

static bool list_suspects(struct round *round, rekey_error *error) {
    struct auditing *auditing = round->auditing;
    for (struct user_totals totals; tally_next(&auditing->tally, &totals, error);) {
        if (!auditing->tally.user.size)
            return true;
        auditing->counts[AUDIT_USERS] += totals.registered;
        auditing->counts[AUDIT_ORDERS] += totals.orders;
        if (has_fault(totals) &&
            !keep_suspect(round, buffer_slice(&auditing->tally.user), totals, error))
            break;
    }
    return false;
}

static bool run_round(struct round *round, rekey_error *error) {
    struct auditing *auditing = round->auditing;
    progress_step(auditing->run->runtime->progress,
                  round->is_first ? "reading suspects" : "confirming faults", round->next_count);
    if ((!round->is_first &&
         !auditing_wait_until(auditing, clock_now() + SETTLING_SECONDS, error)) ||
        !start_list(round, error))
        return false;
    threads_share(SUSPECTS_AT_ONCE, examine_suspects, round);
    return error_check_kept(&round->failure, error);
}

bool auditing_check_users(struct auditing *auditing, rekey_error *error) {
    struct round round = {auditing, .mutex = PTHREAD_MUTEX_INITIALIZER};
    bool ok = start_list(&round, error) && list_suspects(&round, error);
    tally_free(&auditing->tally);
    for (size_t done = 0; ok && round.next_count; done++) {
        round.is_first = !done;
        /* A third round means that somebody keeps changing a user. */
        ok = (done != 2 ||
              retry_deadline_check(&round.deadline, auditing->run->runtime, SLICE(""), error)) &&
             run_round(&round, error);
    }
    sorter_free(round.suspects);
    sorter_free(round.next_suspects);
    buffer_free(&round.record);
    return ok;
}
