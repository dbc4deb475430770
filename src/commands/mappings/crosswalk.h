/* The CSV form of mappings, which `export` writes and `import` reads. */
#pragma once

#include "commands/mappings/mapping_list.h"
#include "rewrite/doubts.h"

#define CROSSWALK_HEADER SLICE("kind,old_id,new_id\n")

void crosswalk_append_row(struct buffer *text, const struct kind *kind,
                          const struct mapping *mapping);

/* An export, if it is zeroed; otherwise two columns, of one kind. */
struct crosswalk_form {
    struct slice kind_name;
    const struct kind *kind; /* for the caller to find */
    const char *id_column, *uuid_column;
};

MUST_USE bool crosswalk_form_parse(struct crosswalk_form *form, struct words ids,
                                   const char *uuid_column, rekey_error *error);

/* Finds the columns, in any order and among any others. That of the IDs is the first wanted. */
MUST_USE bool crosswalk_survey(struct reader *reader, const struct crosswalk_form *form,
                               bool no_header, rekey_error *error);

/* The mappings in one chunk. Start from zeros; it can be filled again for another. */
struct crosswalk_part {
    struct triage triage;
    uint64_t respelt;
    VECTOR(struct listed) listed;
    struct arena ids; /* which those borrow */
    struct cell_decoder decoder;
};

/* The subject of `doubts` gives the layout and the settings. */
MUST_USE bool crosswalk_read(struct crosswalk_part *part, const struct crosswalk_form *form,
                             struct doubts *doubts, const struct csv_chunk *chunk,
                             rekey_error *error);

void crosswalk_part_free(struct crosswalk_part *part);
