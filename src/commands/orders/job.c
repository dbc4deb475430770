#include "commands/orders/job.h"

#include "base/clock.h"
#include "base/json.h"

bool orders_job_open(struct run *run, const char *table, struct dynamodb **client,
                     struct table_facts *facts, rekey_error *error) {
    bool ok = run_add_section(run, "table", json_escaped(table), error) &&
              orders_table_open(table, TABLE_EXISTING, run->runtime, client, facts, error);
    run_watch(run, *client);
    return ok;
}

bool orders_job_close(struct run *run, struct dynamodb *client, bool ok, rekey_error *error) {
    rekey_error lesser;
    ok = run_unwatch(run, ok ? error : &lesser) && ok;
    dynamodb_close(client);
    return ok;
}

bool patience_check(struct patience *patience, const struct runtime *runtime, struct slice user,
                    rekey_error *error) {
    double now = clock_now();
    if (patience->deadline == 0)
        patience->deadline = now + runtime->limits.retry_seconds;
    return now < patience->deadline ||
           FAIL_AS(error, REKEY_TRY_LATER,
                   "another writer keeps changing the user %s (try again later)",
                   quoted(user).text);
}
