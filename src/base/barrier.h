/* What must succeed after bytes are handed to an output and before anyone can see them. */
#pragma once

#include "base/error.h"

/* A zeroed barrier lets everything through. */
struct barrier {
    bool (*pass)(void *context, rekey_error *error);
    void *context;
};

MUST_USE static inline bool barrier_pass(struct barrier barrier, rekey_error *error) {
    return !barrier.pass || barrier.pass(barrier.context, error);
}
