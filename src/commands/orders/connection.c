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

bool retry_deadline_check(struct retry_deadline *deadline, const struct runtime *runtime,
                          struct slice user, rekey_error *error) {
    double now = clock_now();
    if (deadline->time == 0)
        deadline->time = now + runtime->limits.retry_seconds;
    return now < deadline->time ||
           FAIL_AS(error, REKEY_TRY_LATER,
                   "another writer keeps changing the user %s (try again later)",
                   quoted(user).text);
}
