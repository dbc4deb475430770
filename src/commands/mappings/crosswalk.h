/* The CSV form of mappings, which `export` writes and `import` reads. */
#pragma once

#include "commands/mappings/mapping_list.h"
#include "csv/triage.h"

#define CROSSWALK_HEADER SLICE("kind,old_id,new_id\n")

void crosswalk_append_row(struct buffer *text, const struct kind *kind,
                          const struct mapping *mapping);

/* Finds the three columns, in any order and among any others. */
MUST_USE bool crosswalk_survey(struct reader *reader, const struct reader_options *options,
                               rekey_error *error);

/* The mappings in one chunk. Start from zeros; it can be filled again for another. */
struct crosswalk_part {
    struct triage triage;
    uint64_t respelt;
    VECTOR(struct listed) listed;
    struct arena ids; /* which those borrow */
    struct cell_decoder decoder;
};

MUST_USE bool crosswalk_read(struct crosswalk_part *part, const struct settings *settings,
                             const struct layout *layout, const struct csv_chunk *chunk,
                             rekey_error *error);

void crosswalk_part_free(struct crosswalk_part *part);
