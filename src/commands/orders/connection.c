#include "commands/orders/connection.h"

#include "base/clock.h"
#include "base/json.h"

bool orders_connect(struct run *run, const char *table, struct dynamodb **client,
                    struct table_facts *facts, rekey_error *error) {
    bool ok = run_add_section(run, "table", json_escaped(table), error) &&
              orders_table_open(table, TABLE_EXISTING, run->runtime, client, facts, error);
    meter_watch(&run->meter, *client);
    return ok;
}

void orders_disconnect(struct run *run, struct dynamodb *client) {
    meter_watch(&run->meter, NULL);
    dynamodb_close(client);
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
