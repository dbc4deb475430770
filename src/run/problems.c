#include "run/problems.h"

void problems_say(struct problems *problems) {
    if (++problems->count <= problems->said_max && !problems->line.failed)
        runtime_say(problems->runtime, "%s", buffer_string(&problems->line));
    buffer_clear(&problems->line);
}

bool problems_add(struct problems *problems, rekey_error *error) {
    bool ok = buffer_check(&problems->line, error) &&
              spool_append(&problems->log, buffer_slice(&problems->line), error) &&
              spool_append(&problems->log, SLICE("\n"), error);
    problems_say(problems);
    return ok;
}

void problems_free(struct problems *problems) {
    buffer_free(&problems->line);
    spool_free(&problems->log);
}
