#include "commands/overruled.h"

static bool list_once(struct run *run, const char *name, rekey_error *error) {
    pthread_mutex_lock(&run->mutex);
    if (!run->sections)
        run->sections = json_object();
    if (!json_object_get(run->sections, "overruled"))
        json_object_set_new(run->sections, "overruled", json_array());
    json_t *names = json_object_get(run->sections, "overruled");
    /* In order, so that the report does not depend on which file came first. */
    size_t at = 0;
    int order = -1;
    while (at < json_array_size(names) &&
           (order = strcmp(json_string_value(json_array_get(names, at)), name)) < 0)
        at++;
    bool ok = order == 0 || json_array_insert_new(names, at, json_string(name)) == 0;
    pthread_mutex_unlock(&run->mutex);
    return ok || FAIL_MEMORY(error);
}

bool doubts_finish(struct doubts *doubts, struct run *run, bool ok, rekey_error *error) {
    for (size_t doubt = 0; doubt < DOUBT_COUNT; doubt++)
        if (doubts->inquiries[doubt].overruled)
            ok = list_once(run, CHECKS[doubt]->name, KEEP_FIRST(ok, error)) && ok;
    doubts_free(doubts);
    return ok;
}
