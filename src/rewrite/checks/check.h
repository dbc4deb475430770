/* What a check is. Each looks for one way in which a file that can be read is probably misread.
 *
 * Its verdict must not depend on where chunks end. So `inspect` only takes notes on single rows,
 * and `admit` weighs them one by one, in the order of the file. */
#pragma once

#include "rewrite/batch.h"

#include <stdatomic.h>

/* A surveyed file, and how it is to be read. */
struct subject {
    const struct layout *layout;
    size_t id_count;      /* the first of the wanted columns hold IDs */
    struct words allowed; /* the names of the doubts to overrule */

    /* Only where legacy IDs are translated. Without them, just the file's structure is checked. */
    const struct plan *plan;
    const struct settings *settings;
    struct rekey_store *store;  /* only for the first rows, before the file has added to it */
    struct shops_of_run *shops; /* NULL if the run has no other file */

    const struct kind *kind; /* with `settings`, of a crosswalk, which has no plan */
};

/* One check of one file. */
struct inquiry {
    const struct check *check;
    const struct subject *subject;
    void *state; /* starts as zeros. What `admit` changes, `inspect` must not read */
    bool allowed;
    atomic_bool overruled;
    atomic_bool closed; /* there is nothing more to learn */
};

/* One chunk, as a check sees it. */
struct exhibit {
    const struct csv_chunk *chunk;
    const struct batch *batch; /* if the subject has a plan */
    void *notes;               /* this check's buffer or VECTOR, which is empty before `inspect` */
    struct cell_decoder *decoder;
    bool ends_first_rows; /* on which a verdict is due before anything is created */
};

typedef bool check_stage(struct inquiry *inquiry, const struct exhibit *exhibit,
                         rekey_error *error);

/* Any function may be NULL. */
struct check {
    const char *name; /* for --allow */
    const char *help;
    bool needs_plan;
    size_t state_size;
    bool (*start)(struct inquiry *inquiry, rekey_error *error); /* on the header */
    check_stage *inspect;                                       /* on many chunks at once */
    check_stage *admit;                                         /* one at a time, in order */

    /* The first rows are taken one chunk at a time, and then the file is read from its start. With
     * this function a check keeps its state, and what it has learnt; without, it starts afresh. */
    void (*restart)(struct inquiry *inquiry);
    void (*free_state)(void *state);
};

/* For a doubt that has arisen: whether it is allowed, which is then noted. */
bool inquiry_overrule(struct inquiry *inquiry);

/* Fails, unless the doubt is allowed. The message gives the evidence and the remedy. */
MUST_USE PRINTF_LIKE(4) bool inquiry_raise(struct inquiry *inquiry, rekey_error *error,
                                           uint64_t line, const char *format, ...);

static inline struct short_text column_shown(const struct subject *subject, size_t column) {
    return shown(header_name(&subject->layout->header, column));
}

bool subject_has_pattern(const struct subject *subject, size_t index);

/* The kind of the `index`th ID column's cells. It takes any text where there is none to go by. */
const struct kind *subject_kind(const struct subject *subject, size_t index);

/* Whether a row has the header's width, and in its ID columns what look like IDs, or nothing: at
 * least one that is valid, has a digit, and has no space. */
bool row_is_like_data(const struct subject *subject, const struct csv_chunk *chunk,
                      const struct csv_row *row);

/* A name's words in lower case, each between underscores: "Order ID" and "orderId" give
 * "_order_id_". Of a long name, only the start. */
struct short_text name_words(struct slice name);
