/* One report, as the page understands it. Any key may be absent or of the wrong type: a number then
 * reads as 0, and a text as "". */
#pragma once

#include "base/json.h"
#include "base/text.h"
#include "base/vector.h"

#include <time.h>

/* From best to worst. Only a night can be missing. */
enum tone {
    TONE_CLEAN,
    TONE_MISSING,
    TONE_FINDINGS,
    TONE_FAILED,
    TONE_COUNT
};

struct tone_style {
    const char *class, *sign, *name;
};

extern const struct tone_style TONES[TONE_COUNT];

/* What one run made of one file. */
struct attempt {
    uint64_t work; /* a hash of what was to be done */
    enum tone tone;
    bool skipped;
    bool nameless; /* a pipe, which is never known to hold the same again */
};

struct digest {
    json_t *report;
    const char *command; /* "" if an old report does not show which */
    time_t started;      /* since the epoch; 0 if unknown */
    double saved;        /* to order the runs of one second */
    bool dry_run;
    enum tone tone;
    VECTOR(struct attempt) attempts;
    bool made_up_for; /* it was not clean, but later runs did better on the same files */
    uint64_t files, files_failed, files_skipped;
    uint64_t rows_read, rows_written; /* of a job, those of its translation */
    struct short_text input;          /* its name, if the run worked on just one */
    struct buffer verdict;            /* a sentence, as HTML */
    struct buffer details;            /* HTML */
};

/* Takes over the report. */
struct digest digest_of(json_t *report, const char *path);

void digest_free(struct digest *digest);

/* Whether the command's name starts so. */
bool digest_is(const struct digest *digest, const char *command);

bool digest_translates(const struct digest *digest);

/* The count under a key in one of the report's sections. */
uint64_t digest_count(const struct digest *digest, const char *section, const char *key);

/* One of the counts in `ids`, over all kinds. */
uint64_t digest_ids(const struct digest *digest, const char *key);

enum tone tone_of_status(const char *status);

static inline double seconds_in(const json_t *object) {
    return json_number_value(json_object_get(object, "seconds"));
}

/* Adds the counts in `counts` to those in the object sums[key], at any depth. */
MUST_USE bool counts_add(json_t *sums, const char *key, json_t *counts);
