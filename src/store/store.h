/* The mapping from legacy IDs to UUIDs, in a folder or a DynamoDB table.
 * Every call but store_close() and store_destroy() is thread-safe. */
#pragma once

#include "base/barrier.h"
#include "store/digest.h"
#include "store/types.h"

/* Opens a store, and puts `change` into force; that may be NULL only for STORE_EXISTING. With a
 * change, even an empty one, a folder of an older format is upgraded.
 *
 * A copy that is unfinished is refused, unless the change `finishes_copy`. It is then read whole,
 * and finished if it holds what it should. */
MUST_USE bool store_open(const char *location, enum store_mode mode,
                         const struct settings_change *change, const struct store_options *options,
                         struct rekey_store **store, rekey_error *error);

/* Opens a copy of the store with the settings `original` and mappings of this digest, and takes its
 * lease. Where there is nothing, it begins one. Until store_finish_copy(), nobody else can use it.
 * It may be finished already: see `awaited` in its settings. */
MUST_USE bool store_open_copy(const char *location, const struct settings *original,
                              struct mapping_digest digest, const struct store_options *options,
                              struct rekey_store **store, rekey_error *error);

/* For when every mapping has been claimed. */
MUST_USE bool store_finish_copy(struct rekey_store *store, rekey_error *error);

/* `location` if it names a folder, whether or not that exists; else NULL. Accepts NULL. */
const char *store_folder(const char *location);

/* Fails if writing `path` would destroy a file of the store at `location`. Either may be NULL. */
MUST_USE bool store_check_not_its_file(const char *location, const char *path, rekey_error *error);

/* Provisional mappings may be dropped. Accepts NULL. */
void store_close(struct rekey_store *store);

/* Deletes the store with all its mappings, and closes it. For scratch stores. */
MUST_USE bool store_destroy(struct rekey_store *store, rekey_error *error);

/* The newest settings seen. They and their kinds stay valid until the store is closed. */
const struct settings *store_settings(const struct rekey_store *store);

/* Of a folder's files, or of a table's settings. */
unsigned store_format(const struct rekey_store *store);

/* The client of a DynamoDB store, else NULL. */
struct dynamodb *store_dynamodb(const struct rekey_store *store);

/* Fails for an undeclared kind, with the command that would declare it. */
MUST_USE bool store_kind(struct rekey_store *store, struct slice name, const struct kind **kind,
                         rekey_error *error);

/* Makes each mapping MAPPING_FOUND, or leaves it as it is if a consistent read finds no
 * durable mapping. Keys may repeat. */
MUST_USE bool store_find(struct rekey_store *store, struct mapping *mappings, size_t count,
                         rekey_error *error);

/* Fails, with the reason, if the store is frozen or belongs to another region. */
MUST_USE bool store_may_create(const struct rekey_store *store, rekey_error *error);

/* Whether that fails now. If so, this handle goes on refusing even after a thaw. Not thread-safe.
 */
bool store_keep_refusing(struct rekey_store *store);

/* Takes the sole right to claim UUIDs that were not drawn at random, until the store is closed:
 * two runs that each checked the store first could else give one UUID to two IDs. Fails with
 * REKEY_TRY_LATER if another run has it. That of a killed run is free at once in a folder, and is
 * waited out in a table, where claims and syncs fail once it has been lost. Call it once, before
 * other threads use the store. */
MUST_USE bool store_take_lease(struct rekey_store *store, rekey_error *error);

/* The one write. Gives each mapping the UUID that won its key: its candidate (a random one, for
 * MAPPING_UNKNOWN) or an earlier one. Keys may repeat; at most one of them is MAPPING_CREATED.
 * After a failure some may be stored, and repeating the call is safe. */
MUST_USE bool store_claim(struct rekey_store *store, struct mapping *mappings, size_t count,
                          rekey_error *error);

/* Waits until every claim that has returned is durable, and then fails unless the store is still
 * the one at its location. Callers that overlap share a commit. */
MUST_USE bool store_sync(struct rekey_store *store, rekey_error *error);

/* The same for a service, which cannot afford that on every call. Unless one of these mappings is
 * provisional, it waits for no commit, and looks at the location only once a second. */
MUST_USE bool store_sync_these(struct rekey_store *store, const struct mapping *mappings,
                               size_t count, rekey_error *error);

/* From now on landmarks are picked from claims, and the keeper has seen them by the time that a
 * barrier is passed; under the lease, by the end of any store_sync(). Call it before other threads
 * use the store. */
void store_keep_landmarks(struct rekey_store *store, struct landmark_keeper keeper);

/* store_sync(), for an output to pass before it shows anything. */
struct barrier store_barrier(struct rekey_store *store);

/* Visits every durable mapping once, in bounded memory, and none of rekey's own records. It is a
 * step of the progress, unless the caller has begun one. */
MUST_USE bool store_scan(struct rekey_store *store, const struct store_visitor *visitor,
                         rekey_error *error);

/* The count of each kind, where that is known without a scan; else `known` is false. */
MUST_USE bool store_count(struct rekey_store *store, uint64_t counts[KINDS_MAX], bool *known,
                          rekey_error *error);

/* Scans. An item that is no mapping fails it. */
MUST_USE bool store_digest(struct rekey_store *store, struct mapping_digest *digest,
                           rekey_error *error);
