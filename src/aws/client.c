#include "aws/client.h"

#include "base/clock.h"

#include <math.h>
#include <stdlib.h>
#include <sys/resource.h>

/* ---- Keys ---- */

static bool fetch_keys(struct aws_client *client, struct fetch_terms terms, rekey_error *error) {
    const struct credentials_source *source = client->options.source;
    struct credentials fresh;
    bool ok = source->fetch(source, terms, &fresh, error);
    if (ok) {
        dispatcher_set_credentials(client->dispatcher, &fresh);
        client->expiry = fresh.expiry;
    }
    explicit_bzero(&fresh, sizeof fresh);
    client->fetched_at = clock_now();
    client->refresh_at =
        client->fetched_at +
        credentials_refresh_delay(client->expiry, dispatcher_time(client->dispatcher), ok);
    client->keys_refused = false;
    return ok;
}

/* When their source has an outage, AWS honours keys past their stated expiry. So only the service
 * can say that they are dead, and until it does, work must not wait long for new ones. */
bool aws_client_refresh_keys(struct aws_client *client, rekey_error *error) {
    if (clock_now() < client->refresh_at || pthread_mutex_trylock(&client->refreshing) != 0)
        return true;
    bool needed = client->keys_refused;
    struct fetch_terms terms = {.retry_seconds = needed ? client->options.terms.retry_seconds : 1,
                                .worked_before = true};
    bool ok = clock_now() < client->refresh_at || fetch_keys(client, terms, error) || !needed;
    pthread_mutex_unlock(&client->refreshing);
    if (!ok)
        error_prefix(error, "the AWS credentials have expired: ");
    return ok;
}

bool aws_client_hasten_refresh(struct aws_client *client, double sent_at) {
    if (isinf(client->refresh_at))
        return false;
    if (sent_at > client->fetched_at) {
        client->keys_refused = true;
        client->refresh_at = client->fetched_at + 1;
    }
    return true;
}

/* ---- Opening and closing ---- */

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

static struct transport_options transport_options_of(const struct aws_client_options *options) {
    const struct aws_settings *settings = options->settings;
    double seconds = fmax(settings->runtime.limits.retry_seconds, 2);
    return (struct transport_options){
        .connections = options->concurrency,
        .connect_seconds = fmin(seconds, options->is_local ? 1 : 10),
        .total_seconds = fmin(seconds, options->is_local ? 5 : 30),
        .large_bodies = options->service->holds_objects,
        .ca_bundle = options->is_local
                         ? NULL
                         : profile_setting(&settings->profile, "AWS_CA_BUNDLE", "ca_bundle"),
        .no_proxy = options->is_local,
        .quick_exit = settings->runtime.stop != NULL};
}

bool aws_client_open(const struct aws_client_options *options, struct aws_client **client,
                     rekey_error *error) {
    struct aws_client *opened = malloc(sizeof *opened);
    if (!opened)
        return FAIL_MEMORY(error);
    *opened = (struct aws_client){.options = *options,
                                  .resolved = options->terms.worked_before,
                                  .answered = options->terms.worked_before,
                                  .refreshing = PTHREAD_MUTEX_INITIALIZER,
                                  .refresh_at = INFINITY};
    opened->options.concurrency = affordable_connections(options->concurrency);
    struct transport_options transport = transport_options_of(&opened->options);
    if (!dispatcher_open(options->service, &transport, &opened->dispatcher, error) ||
        (options->source && !fetch_keys(opened, options->terms, error))) {
        aws_client_close(opened);
        return false;
    }
    *client = opened;
    return true;
}

void aws_client_close(struct aws_client *client) {
    if (!client)
        return;
    dispatcher_close(client->dispatcher);
    pthread_mutex_destroy(&client->refreshing);
    free(client);
}
