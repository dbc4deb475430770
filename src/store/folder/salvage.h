/* How a salvage names what it has to pass over. */
#pragma once

#include "store/types.h"

struct salvage {
    const struct settings *settings;
    const struct store_visitor *visitor;
};

/* Tells the visitor that `what` is lost, somewhere from key `from` to key `to`. Either may be NULL,
 * for the start or the end of the store. */
MUST_USE bool salvage_report_loss(const struct salvage *salvage, const char *what, const char *from,
                                  const char *to, rekey_error *error);
