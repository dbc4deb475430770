#include "commands/overruled.h"

bool doubts_finish(struct doubts *doubts, struct run *run, bool ok, rekey_error *error) {
    for (size_t doubt = 0; doubt < DOUBT_COUNT; doubt++)
        if (doubts->inquiries[doubt].overruled)
            ok = run_list_name(run, "overruled", CHECKS[doubt]->name, KEEP_FIRST(ok, error)) && ok;
    doubts_free(doubts);
    return ok;
}
