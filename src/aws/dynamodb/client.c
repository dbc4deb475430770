#include "aws/dynamodb/client_state.h"

#include "base/clock.h"

#include <math.h>
#include <stdlib.h>
#include <sys/resource.h>

/* ---- Keys ---- */

static bool fetch_keys(struct dynamodb *client, rekey_error *error) {
    struct credentials fresh;
    bool ok = client->source.fetch(&client->source, &fresh, error);
    if (ok) {
        client->credentials = fresh;
        dispatcher_set_credentials(client->dispatcher, &fresh);
    }
    client->fetched_at = clock_now();
    client->refresh_at =
        client->fetched_at +
        credentials_refresh_delay(&client->credentials, dispatcher_time(client->dispatcher));
    return ok;
}

bool client_refresh_keys(struct dynamodb *client, rekey_error *error) {
    if (clock_now() < client->refresh_at || pthread_mutex_trylock(&client->refreshing) != 0)
        return true;
    bool ok = clock_now() < client->refresh_at || fetch_keys(client, error) ||
              dispatcher_time(client->dispatcher) < client->credentials.expiry;
    pthread_mutex_unlock(&client->refreshing);
    if (!ok)
        error_prefix(error, "the AWS credentials have expired: ");
    return ok;
}

bool client_hasten_refresh(struct dynamodb *client, double sent_at) {
    if (isinf(client->refresh_at))
        return false;
    if (sent_at > client->fetched_at)
        client->refresh_at = client->fetched_at + 1;
    return true;
}

/* ---- Opening and closing ---- */

static bool take_table_name(struct dynamodb *client, const char *table, rekey_error *error) {
    size_t size =
        strspn(table, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-.");
    if (table[size] || size < 3 || size >= sizeof client->table)
        return FAIL_AS(error, REKEY_USAGE,
                       "\"%s\" is no DynamoDB table name (use 3 to 255 letters, digits, _, - or .)",
                       shown(slice_of(table)).text);
    memcpy(client->table, table, size + 1);
    return true;
}

/* Each request in flight needs a descriptor and, with TLS, some 70 KB of heap. The rest of the
 * program needs both too. */
static size_t affordable_connections(size_t wanted) {
    const size_t most = 512;
    wanted = size_min(wanted, most);
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        wanted = size_min(wanted, files.rlim_cur - files.rlim_cur / 4);
    return size_max(wanted, 1);
}

static bool start_dispatcher(struct dynamodb *client, double write_rate, rekey_error *error) {
    const char *ca_bundle = client->endpoint.ca_bundle.text;
    double patience = fmin(fmax(client->retry_seconds, 2), 30);
    struct transport_options options = {.connections = client->concurrency,
                                        .connect_seconds = fmin(patience, 10),
                                        .total_seconds = patience,
                                        .ca_bundle = *ca_bundle ? ca_bundle : NULL,
                                        .quick_exit = client->stop != NULL};
    return dispatcher_open(&client->endpoint, &options, write_rate, &client->dispatcher, error);
}

bool dynamodb_open(const char *table, const struct runtime *runtime, struct dynamodb **client,
                   rekey_error *error) {
    struct dynamodb *opened = calloc(1, sizeof *opened);
    if (!opened)
        return FAIL_MEMORY(error);
    opened->concurrency = affordable_connections(runtime->limits.concurrency);
    opened->retry_seconds = runtime->limits.retry_seconds;
    opened->rate_given = runtime->limits.write_rate > 0;
    opened->stop = runtime->stop;
    opened->source =
        (struct credentials_source){.profile = &opened->profile, .stop = runtime->stop};
    pthread_mutex_init(&opened->refreshing, NULL);
    if (!take_table_name(opened, table, error) || !profile_load(&opened->profile, error) ||
        !endpoint_find(&opened->profile, &opened->endpoint, error) ||
        !credentials_choose(&opened->source, error) ||
        !start_dispatcher(opened, runtime->limits.write_rate, error) ||
        !fetch_keys(opened, error)) {
        dynamodb_close(opened);
        return false;
    }
    *client = opened;
    return true;
}

void dynamodb_close(struct dynamodb *client) {
    if (!client)
        return;
    dispatcher_close(client->dispatcher);
    profile_free(&client->profile);
    pthread_mutex_destroy(&client->refreshing);
    explicit_bzero(&client->credentials, sizeof client->credentials);
    free(client);
}

/* ---- Facts and settings ---- */

const char *dynamodb_table(const struct dynamodb *client) {
    return client->table;
}

const char *dynamodb_region(const struct dynamodb *client) {
    return client->endpoint.region;
}

void dynamodb_usage(struct dynamodb *client, struct dynamodb_usage *usage) {
    dispatcher_usage(client->dispatcher, usage);
}

double dynamodb_write_rate(struct dynamodb *client) {
    return dispatcher_write_rate(client->dispatcher);
}

void dynamodb_default_write_rate(struct dynamodb *client, double rate) {
    if (!client->rate_given)
        dispatcher_set_write_rate(client->dispatcher, rate);
}

void dynamodb_note_new_table(struct dynamodb *client) {
    client->new_until = clock_now() + 60;
}

/* ---- One request, as a run of one task ---- */

struct call {
    struct dynamodb_patience patience;
    struct dynamodb_message message;
    bool sent;
    struct dynamodb_reply *reply;
};

static bool start_call(void *context, struct dynamodb_task *task, rekey_error *error) {
    struct call *call = context;
    if (call->sent)
        return true;
    call->sent = true;
    return dynamodb_send(task, call->message, error);
}

static bool keep_reply(void *context, struct dynamodb_task *task,
                       const struct dynamodb_reply *reply, rekey_error *error) {
    (void)error;
    struct call *call = context;
    const char *pending = call->patience.pending ? call->patience.pending(reply) : NULL;
    if (pending) {
        dynamodb_retry(task, DYNAMODB_CONFLICT, pending);
    } else {
        *call->reply = *reply;
        json_incref(reply->json);
    }
    return true;
}

bool dynamodb_call_with(struct dynamodb *client, struct dynamodb_patience patience,
                        struct dynamodb_message message, struct dynamodb_reply *reply,
                        rekey_error *error) {
    *reply = (struct dynamodb_reply){0};
    struct call call = {.patience = patience, .message = message, .reply = reply};
    struct dynamodb_work work = {.start = start_call,
                                 .reply = keep_reply,
                                 .context = &call,
                                 .width = 1,
                                 .outlasts_stop = patience.outlasts_stop};
    bool ok = dynamodb_run(client, &work, error);
    if (!call.sent)
        json_decref(message.body);
    return ok;
}

bool dynamodb_call(struct dynamodb *client, struct dynamodb_message message,
                   struct dynamodb_reply *reply, rekey_error *error) {
    return dynamodb_call_with(client, (struct dynamodb_patience){0}, message, reply, error);
}
