/* What this process knows of the table, so that an ID costs one put however many threads meet it
 * and however often: the keys with a put in flight, and the latest that were settled. Mappings
 * never change, so none of it can go stale. Thread-safe. */
#pragma once

#include "base/stop.h"
#include "base/threads.h"
#include "store/key_table.h"

struct ledger {
    struct monitor monitor;
    struct buffer flights; /* of `const struct mapping *`; a few for each place in the window */
    struct key_table recent, older;
    size_t generation_bytes; /* the size at which `recent` replaces `older` */
    atomic_uint forgettings; /* how often entries have been dropped */
};

/* With slack for growth, two generations stay under 64 MiB. */
#define LEDGER_INIT ((struct ledger){.monitor = MONITOR_INIT, .generation_bytes = 20 * MIB})

void ledger_free(struct ledger *ledger);

/* Makes those that it remembers MAPPING_FOUND. */
void ledger_recall(struct ledger *ledger, struct mapping *mappings, size_t count);

/* Remembers those that are settled. */
MUST_USE bool ledger_remember(struct ledger *ledger, const struct mapping *mappings, size_t count,
                              rekey_error *error);

/* Sets `mine` if the caller is to put this mapping, and then call ledger_land(). Otherwise it has
 * been settled from memory, or another's put is in flight. */
MUST_USE bool ledger_take_off(struct ledger *ledger, struct mapping *mapping, bool *mine,
                              rekey_error *error);

/* Ends the flight, whatever came of it. Remember a settled mapping first. */
void ledger_land(struct ledger *ledger, const struct mapping *mapping);

/* Waits until no put of this key is in flight. The caller must have none in flight itself. */
MUST_USE bool ledger_await(struct ledger *ledger, const struct mapping *mapping,
                           const struct stop *stop, rekey_error *error);
