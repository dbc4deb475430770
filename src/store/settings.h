/* What a store knows about itself: its identity, its kinds, and whether it may create IDs.
 *
 * Settings are kept as numbered revisions of one JSON document. A change claims the next number,
 * so racing changes cannot overwrite each other. A `struct settings` never changes once made. */
#pragma once

#include "base/buffer.h"
#include "base/uuid.h"
#include "ids/kind.h"

#include <jansson.h>

/* A document has the lowest format that can express it, so that older releases can go on sharing a
 * table for as long as they would spell its IDs rightly. */
enum {
    SETTINGS_FORMAT_PLAIN = 1,
    SETTINGS_FORMAT_SCOPED = 2,
    SETTINGS_FORMAT_NEWEST = SETTINGS_FORMAT_SCOPED
};

/* As uuids_generate(). */
typedef bool uuid_source(struct uuid *uuids, size_t count, rekey_error *error);

struct settings {
    uint64_t revision; /* from 1 */
    const char *identity;
    const char *region; /* where a DynamoDB table was initialised; NULL in a folder */
    bool frozen;
    const char *awaited; /* in a copy that is unfinished, the digest that it is to have; or NULL */
    struct kind *kinds;
    size_t kind_count;

    json_t *document; /* owns the strings */
    struct slice *nulls;
};

struct null_token {
    const char *kind;
    const char *token;
};

enum freezing {
    FREEZING_UNCHANGED,
    FREEZING_ON,
    FREEZING_OFF
};

struct settings_change {
    const rekey_kind *kinds;
    size_t kind_count;
    const struct null_token *nulls;
    size_t null_count;
    const char *const *scoped; /* names of kinds, which must be new or scoped already */
    size_t scoped_count;
    enum freezing freezing;
    bool finishes_copy;
};

/* Refuses a document that is damaged or of a newer format. */
MUST_USE bool settings_parse(struct slice text, uint64_t revision, struct settings **settings,
                             rekey_error *error);

void settings_free(struct settings *settings);

/* Checks what can be checked of a change without a store. */
MUST_USE bool settings_change_check(const struct settings_change *change, rekey_error *error);

/* Writes the document that follows `current`, or a first one if that is NULL. Leaves `text` empty
 * if the change is already in force. `source` matters only for a first document, and `region` also
 * for the end of a copy. */
MUST_USE bool settings_revise(const struct settings *current, const struct settings_change *change,
                              const char *region, uuid_source *source, struct buffer *text,
                              rekey_error *error);

/* Appends the first document of a copy of this store, which is unfinished. */
MUST_USE bool settings_copy(const struct settings *original, const char *digest,
                            struct buffer *text, rekey_error *error);

/* NULL if there is no such kind. */
const struct kind *settings_kind(const struct settings *settings, struct slice name);
