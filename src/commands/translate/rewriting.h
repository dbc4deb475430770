/* What `translate` and `verify` share: both rewrite files, one to publish and one to compare. */
#pragma once

#include "commands/stores.h"
#include "rewrite/checks/several_shops.h"
#include "rewrite/resolve.h"
#include "run/driver.h"

/* Files that have their IDs in the same columns: all of a command's, or one table's in a job. */
struct file_group {
    struct id_columns ids;
    size_t first, count; /* in the run's list */
};

static inline struct file_range file_group_files(const struct run *run,
                                                 const struct file_group *group) {
    struct run_file *begin = file_list_all(&run->list).begin + group->first;
    return (struct file_range){begin, begin + group->count};
}

/* Set `run`, and start the rest from REWRITING_INIT. */
struct rewriting {
    struct run *run;
    struct rekey_store *store;
    const char *store_location;
    struct shops_of_run shops;
    const struct file_group *group; /* under way */
    struct reversal *reversal;      /* of that group, if it goes in reverse */

    pthread_mutex_t mutex;              /* guards the counts */
    struct id_counts counts[KINDS_MAX]; /* by the kinds' numbers */
    bool has_ids[ID_COLUMNS_MAX];       /* of the group's ID columns */
};

#define REWRITING_INIT(of_run) \
    { .run = (of_run), .shops = SHOPS_OF_RUN_INIT, .mutex = PTHREAD_MUTEX_INITIALIZER }

/* Opens the store, and finds the kinds of all groups before any file is touched. */
MUST_USE bool rewriting_open(struct rewriting *rewriting, const struct store_choice *choice,
                             struct file_group *groups, size_t count, rekey_error *error);

/* Before the files of a group are worked on. In reverse, this reads them once, and the store. */
MUST_USE bool rewriting_prepare(struct rewriting *rewriting, struct file_range files,
                                rekey_error *error);

/* One file of the group under way. Set the first two, and start the rest from zeros. */
struct file_rewriting {
    struct rewriting *rewriting;
    struct open_file *open;
    struct plan plan;
    struct doubts doubts;
};

/* One worker's chunk. Start from zeros. */
struct chunk_rewriting {
    struct batch batch;
    struct doubt_notes notes;
};

/* Makes the plan, puts it into the report, and checks the first rows. */
MUST_USE bool rewriting_start_file(struct file_rewriting *file, rekey_error *error);

/* On many chunks at once: finds the IDs and lists their mappings. */
MUST_USE bool rewriting_inspect(struct file_rewriting *file, struct chunk_rewriting *work,
                                const struct csv_chunk *chunk, rekey_error *error);

/* In the order of the file: afterwards the batch's bad rows are final, and counted. */
MUST_USE bool rewriting_admit(struct file_rewriting *file, struct chunk_rewriting *work,
                              rekey_error *error);

/* Also after a failure. Passes on `ok`, and keeps its error if that is false. */
MUST_USE bool rewriting_end_file(struct file_rewriting *file, bool ok, rekey_error *error);

void chunk_rewriting_free(struct chunk_rewriting *work);

/* Once the mappings are settled. Thread-safe. */
void rewriting_count(struct rewriting *rewriting, const struct batch *batch);

/* Reports the counts, and closes the store. Passes on `ok`, and keeps its error if that is false.
 */
MUST_USE bool rewriting_close(struct rewriting *rewriting, const struct file_group *groups,
                              size_t count, bool ok, rekey_error *error);
