/* A whole store on its way into one private file: what `backup` and `export` share. */
#pragma once

#include "commands/stores.h"
#include "run/findings.h"

struct dump {
    struct run *run;
    struct rekey_store *store;
    struct findings findings; /* one for each item that is left out */
    struct output *output;
    struct output_block block;
    uint64_t counts[KINDS_MAX]; /* of the mappings written */
};

/* Appends the mappings to the block, and counts them. It need not write the last block. */
typedef bool dump_writer(struct dump *dump, rekey_error *error);

/* A `path` of "-" is standard output. `label` is what the report calls the counts. */
MUST_USE bool dump_store(struct run *run, const struct store_choice *choice, const char *path,
                         dump_writer *write, const char *label, rekey_error *error);
