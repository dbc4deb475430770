/* The command line, parsed. Every option is defined once, in options.c; parsing, help, the manual
 * page and completion all follow from that table. */
#pragma once

#include "commands/stores.h"
#include "rewrite/columns.h"

enum option_id {
    OPTIONS_END,
    OPTION_STORE,
    OPTION_EXPECT_STORE,
    OPTION_KIND,
    OPTION_NULL,
    OPTION_SCOPED,
    OPTION_ID,
    OPTION_SCOPE,
    OPTION_SCOPE_IS,
    OPTION_MATCH,
    OPTION_NO_CREATE,
    OPTION_UUID,
    OPTION_OUTPUT,
    OPTION_OUT_DIR,
    OPTION_JOB,
    OPTION_INPUT,
    OPTION_IGNORE,
    OPTION_FILES,
    OPTION_DROP,
    OPTION_KEEP,
    OPTION_DELIMITER,
    OPTION_NO_HEADER,
    OPTION_SKIP_FOOTER,
    OPTION_ENCODING,
    OPTION_NO_QUOTES,
    OPTION_BACKSLASH,
    OPTION_EXPECT_ROWS,
    OPTION_ALLOW,
    OPTION_MAX_REJECTS,
    OPTION_DRY_RUN,
    OPTION_RESUME,
    OPTION_SHARD,
    OPTION_WORK_DIR,
    OPTION_REPORT,
    OPTION_METRICS,
    OPTION_SHA256,
    OPTION_QUIET,
    OPTION_THREADS,
    OPTION_CONCURRENCY,
    OPTION_RATE,
    OPTION_READ_RATE,
    OPTION_RETRY_FOR,
    OPTION_REVERSE,
    OPTION_UNDO,
    OPTION_WORKERS,
    OPTION_PROCESSES,
    OPTION_KEYS,
    OPTION_TABLE,
    OPTION_USER,
    OPTION_ORDER,
    OPTION_TIME,
    OPTION_TIME_FORMAT,
    OPTION_TIMEZONE,
    OPTION_RAW_IDS,
    OPTION_SKIP_GUESTS,
    OPTION_OVERWRITE,
    OPTION_LATEST,
    OPTION_REPAIR,
    OPTION_JSON,
    OPTION_COUNT_ALL,
    OPTION_FORMAT,
    OPTION_SALVAGE,
    OPTION_HELP,
    OPTION_COUNT
};

struct arguments {
    struct words operands;
    struct runtime runtime;
    struct store_choice store;
    struct run_options run;
    struct destination destination;
    struct column_options columns;
    struct words kinds, nulls, scoped;
    bool help;

    const char *uuid_column;
    bool undo, json, count_all, for_dynamodb;

    unsigned workers, processes, keys;

    const char *table, *user_column, *order_column, *timezone;
    struct words time_columns, time_formats;
    bool raw_ids, skip_guests, overwrite, repair;
    unsigned latest;

    const char *job_file, *input;
    struct words ignore, files;
    const struct job *job; /* once its file is read */

    bool given[OPTION_COUNT]; /* here, and not just inherited */
    bool fixed[OPTION_COUNT]; /* by the command line, which a job file cannot overrule */
};

/* For the lists of commands. */
#define STORE_OPTIONS OPTION_STORE, OPTION_EXPECT_STORE
#define COLUMN_OPTIONS                                                                       \
    OPTION_SCOPE, OPTION_SCOPE_IS, OPTION_MATCH, OPTION_NO_CREATE, OPTION_DROP, OPTION_KEEP, \
        OPTION_ALLOW, OPTION_REVERSE
#define READING_OPTIONS                                                                        \
    OPTION_DELIMITER, OPTION_NO_HEADER, OPTION_SKIP_FOOTER, OPTION_ENCODING, OPTION_NO_QUOTES, \
        OPTION_BACKSLASH, OPTION_EXPECT_ROWS

#define REPORT_OPTIONS OPTION_WORK_DIR, OPTION_REPORT, OPTION_METRICS, OPTION_QUIET
#define READ_PACING_OPTIONS OPTION_CONCURRENCY, OPTION_READ_RATE, OPTION_RETRY_FOR
#define PACING_OPTIONS OPTION_RATE, READ_PACING_OPTIONS

#define JOB_OPTIONS                                                                            \
    OPTION_INPUT, OPTION_OUT_DIR, OPTION_IGNORE, STORE_OPTIONS, OPTION_DRY_RUN, OPTION_RESUME, \
        OPTION_SHARD, REPORT_OPTIONS, OPTION_SHA256, PACING_OPTIONS

struct option_type {
    /* Returns false for a value that is not as `expected` says. NULL for a list of words. */
    bool (*parse)(const char *text, void *field);
    const char *expected;
    bool is_path; /* in a job file, it starts from that file's folder */
};

struct option_spec {
    const char *name;
    const char *value; /* what help calls it; NULL for a flag */
    const char *help;
    const struct option_type *type;
    size_t offset; /* of its field in struct arguments */
    char letter;
};

extern const struct option_spec OPTIONS[OPTION_COUNT];

/* `words[0]` is the command's name. `allowed` ends in OPTIONS_END. Fills in the defaults. Call
 * arguments_free() even after a failure. */
MUST_USE bool arguments_parse(struct arguments *arguments, int count, char **words,
                              const enum option_id *allowed, rekey_error *error);

/* Takes one value, which is borrowed. For a flag it may be NULL. */
MUST_USE bool arguments_set(struct arguments *arguments, enum option_id id, const char *value,
                            rekey_error *error);

/* Of what one value alone cannot show. */
MUST_USE bool arguments_check(const struct arguments *arguments, rekey_error *error);

/* A copy that borrows the values, and in which each option can be given anew. */
struct arguments arguments_inherit(const struct arguments *arguments);

void arguments_free(struct arguments *arguments);
