/* The translation of one file's rows. */
#pragma once

#include "commands/forecast.h"
#include "commands/translate/rewriting.h"

/* What the files of one run share. */
struct translation {
    struct rewriting rewriting;
    struct forecast forecast; /* in a dry run */
};

/* Thread-safe. */
MUST_USE bool translate_file(struct translation *translation, struct open_file *open,
                             rekey_error *error);
