#include "aws/dynamodb/table.h"

#include "aws/dynamodb/attributes.h"

#include <stdio.h>
#include <stdlib.h>

/* How long each may go on after the stop, so as to leave no scratch table. */
#define CREATION_SECONDS 60
#define DELETION_SECONDS 10

#define IN_USE "ResourceInUseException"
#define NO_BACKUPS_YET "ContinuousBackupsUnavailableException"
#define NOT_EMULATED "UnknownOperationException"

static json_t *just_the_name(const struct dynamodb *client) {
    return json_pack("{ss}", "TableName", dynamodb_table(client));
}

/* ---- Describing ---- */

static const char *until_usable_or_absent(const struct dynamodb_reply *reply) {
    const char *status = text_in(json_object_get(reply->json, "Table"), "TableStatus");
    if (strcmp(status, "CREATING") == 0)
        return "the table is still being created";
    return strcmp(status, "DELETING") == 0 ? "the table is still being deleted" : NULL;
}

static const char *until_usable(const struct dynamodb_reply *reply) {
    return reply->refusal ? "the new table is not visible yet" : until_usable_or_absent(reply);
}

/* Sets `table` to the description, or to NULL if there is no such table. */
static bool describe(struct dynamodb *client, struct dynamodb_retries retries, json_t **table,
                     rekey_error *error) {
    struct dynamodb_reply reply;
    if (!dynamodb_call_with(client, retries, dynamodb_describe(client), &reply, error))
        return false;
    *table = json_incref(json_object_get(reply.json, "Table"));
    json_decref(reply.json);
    return *table || reply.refusal ||
           FAIL(error, "the reply to DescribeTable describes no table (check the endpoint)");
}

/* The member `wanted` of the list's element whose member `by` is `value`; else "". */
static const char *look_up(const json_t *list, const char *by, const char *value,
                           const char *wanted) {
    for (size_t i = 0; i < json_array_size(list); i++)
        if (strcmp(text_in(json_array_get(list, i), by), value) == 0)
            return text_in(json_array_get(list, i), wanted);
    return "";
}

static bool check_key(const struct dynamodb *client, const json_t *table, const char *role,
                      const char *wanted, rekey_error *error) {
    const char *name =
        look_up(json_object_get(table, "KeySchema"), "KeyType", role, "AttributeName");
    const char *type = look_up(json_object_get(table, "AttributeDefinitions"), "AttributeName",
                               name, "AttributeType");
    if (wanted ? strcmp(name, wanted) == 0 && strcmp(type, "S") == 0 : !*name)
        return true;
    return FAIL(error,
                "table %s has the wrong key schema: its %s key is %s%s%s, but must be %s%s (check "
                "the table's name)",
                dynamodb_table(client), role, *name ? name : "absent", *name ? " of type " : "",
                type, wanted ? wanted : "absent", wanted ? " of type S" : "");
}

static void add_region(struct table_facts *facts, const char *name) {
    for (size_t i = 0; i < facts->region_count; i++)
        if (strcmp(facts->regions[i], name) == 0)
            return;
    if (*name && facts->region_count < COUNT_OF(facts->regions))
        snprintf(facts->regions[facts->region_count++], sizeof *facts->regions, "%s", name);
}

static int compare_regions(const void *a, const void *b) {
    return strcmp(a, b);
}

static void take_regions(const char *own, const json_t *replicas, struct table_facts *facts) {
    facts->region_count = 0;
    add_region(facts, own);
    for (size_t i = 0; i < json_array_size(replicas); i++)
        add_region(facts, text_in(json_array_get(replicas, i), "RegionName"));
    qsort(facts->regions, facts->region_count, sizeof *facts->regions, compare_regions);
}

static bool take_facts(struct dynamodb *client, const json_t *table,
                       const struct table_shape *shape, struct table_facts *facts,
                       rekey_error *error) {
    facts->strongly_consistent = strcmp(text_in(table, "MultiRegionConsistency"), "STRONG") == 0;
    facts->created_at = json_number_value(json_object_get(table, "CreationDateTime"));
    take_regions(dynamodb_region(client), json_object_get(table, "Replicas"), facts);
    dynamodb_follow_capacity(client, table);
    return check_key(client, table, "HASH", shape->hash_key, error) &&
           check_key(client, table, "RANGE", shape->range_key, error);
}

/* ---- Creating ---- */

static json_t *key_list(const struct table_shape *shape, const char *member, const char *for_hash,
                        const char *for_range) {
    if (!shape->range_key)
        return json_pack("[{ssss}]", "AttributeName", shape->hash_key, member, for_hash);
    return json_pack("[{ssss}{ssss}]", "AttributeName", shape->hash_key, member, for_hash,
                     "AttributeName", shape->range_key, member, for_range);
}

/* `created` is false if another got there first. */
static bool create(struct dynamodb *client, const struct table_shape *shape, bool protected,
                   bool *created, rekey_error *error) {
    json_t *body = json_pack("{ss so so ss sb}", "TableName", dynamodb_table(client), "KeySchema",
                             key_list(shape, "KeyType", "HASH", "RANGE"), "AttributeDefinitions",
                             key_list(shape, "AttributeType", "S", "S"), "BillingMode",
                             "PAY_PER_REQUEST", "DeletionProtectionEnabled", protected);
    /* Once the request has left, only its reply can tell whether there is a table to clean up. */
    struct dynamodb_retries retries = {.grace_seconds = protected ? 0 : CREATION_SECONDS};
    struct dynamodb_message message = {"CreateTable", body, .tolerated = {IN_USE}};
    struct dynamodb_reply reply;
    if (!dynamodb_call_with(client, retries, message, &reply, error))
        return false;
    *created = !reply.refusal || reply.repeated;
    json_decref(reply.json);
    return true;
}

/* ---- Protecting ---- */

static const char *until_ready(const struct dynamodb_reply *reply) {
    return refused_as(reply->refusal, IN_USE)           ? "the table is busy"
           : refused_as(reply->refusal, NO_BACKUPS_YET) ? "backups are not available yet"
                                                        : NULL;
}

static bool enable_recovery(struct dynamodb *client, rekey_error *error) {
    json_t *body = json_pack("{ss s{sb}}", "TableName", dynamodb_table(client),
                             "PointInTimeRecoverySpecification", "PointInTimeRecoveryEnabled", 1);
    struct dynamodb_message message = {"UpdateContinuousBackups", body,
                                       .tolerated = {NO_BACKUPS_YET, IN_USE, NOT_EMULATED}};
    if (dynamodb_call_with(client, (struct dynamodb_retries){.pending = until_ready}, message, NULL,
                           error))
        return true;
    error_prefix(error, "the new table has no point-in-time recovery yet: ");
    return false;
}

bool table_protect(struct dynamodb *client, rekey_error *error) {
    json_t *body =
        json_pack("{ss sb}", "TableName", dynamodb_table(client), "DeletionProtectionEnabled", 1);
    struct dynamodb_message message = {"UpdateTable", body, .tolerated = {IN_USE}};
    return dynamodb_call_with(client, (struct dynamodb_retries){.pending = until_ready}, message,
                              NULL, error) &&
           enable_recovery(client, error);
}

static bool note_item(void *unfinished, const json_t *item, rekey_error *error) {
    (void)item, (void)error;
    *(bool *)unfinished = false;
    return true;
}

/* A creation that was cut short leaves a table that is protected from deletion, has no recovery and
 * is empty. Any other is as its owner wants it, and so is one that the caller may not ask about. */
static bool finish_creation(struct dynamodb *client, const json_t *table, rekey_error *error) {
    if (!json_is_true(json_object_get(table, "DeletionProtectionEnabled")))
        return true;
    struct dynamodb_message message = {"DescribeContinuousBackups", just_the_name(client),
                                       .tolerated = {"AccessDeniedException", NOT_EMULATED}};
    struct dynamodb_reply reply;
    if (!dynamodb_call(client, message, &reply, error))
        return false;
    const json_t *recovery =
        json_object_get(json_object_get(reply.json, "ContinuousBackupsDescription"),
                        "PointInTimeRecoveryDescription");
    bool unfinished =
        !reply.refusal && strcmp(text_in(recovery, "PointInTimeRecoveryStatus"), "ENABLED") != 0;
    json_decref(reply.json);
    struct table_scan any_item = {.item = note_item, .context = &unfinished, .only_a_few = true};
    if (unfinished && !table_scan(client, &any_item, error))
        return false;
    return !unfinished || enable_recovery(client, error);
}

/* ---- Opening ---- */

struct opening {
    struct dynamodb *client;
    const struct table_shape *shape;
    enum table_mode mode;
    json_t *table;
    bool created;
};

static bool refuse_existing(const struct opening *opening, rekey_error *error) {
    return FAIL(error, "table %s already exists (name one that does not)",
                dynamodb_table(opening->client));
}

static bool find_or_create(struct opening *opening, rekey_error *error) {
    struct dynamodb *client = opening->client;
    bool scratch = opening->mode == TABLE_CREATE_SCRATCH;
    struct dynamodb_retries retries = {.pending = until_usable_or_absent};
    if (!describe(client, retries, &opening->table, error))
        return false;
    if (opening->table)
        return !scratch || refuse_existing(opening, error);
    if (opening->mode == TABLE_EXISTING)
        return FAIL(error,
                    "there is no table %s in %s (check the name, the region and the account; a new "
                    "table is made by `%s`)",
                    dynamodb_table(client), dynamodb_region(client), opening->shape->creator);

    if (!stop_check(dynamodb_runtime(client)->stop, error))
        return false;
    if (!create(client, opening->shape, !scratch, &opening->created, error)) {
        if (scratch && error->status != REKEY_FAILED)
            error_prefix(error, "delete the scratch table %s by hand if it appears: ",
                         dynamodb_table(client));
        return false;
    }
    if (scratch && !opening->created)
        return refuse_existing(opening, error);
    retries.pending = until_usable;
    if (!describe(client, retries, &opening->table, error))
        return false;
    dynamodb_note_new_table(client);
    return true;
}

static bool protect(const struct opening *opening, rekey_error *error) {
    if (opening->mode != TABLE_CREATE_IF_ABSENT)
        return true;
    return opening->created ? enable_recovery(opening->client, error)
                            : finish_creation(opening->client, opening->table, error);
}

/* A table that is still being created cannot be deleted, and may even seem to be absent. */
static bool delete_new_table(struct opening *opening, rekey_error *error) {
    struct dynamodb_retries retries = {.pending = until_usable, .grace_seconds = CREATION_SECONDS};
    if (!opening->table)
        runtime_say(dynamodb_runtime(opening->client),
                    "waiting for the scratch table %s to be created, so that it can be deleted",
                    dynamodb_table(opening->client));
    return (opening->table || describe(opening->client, retries, &opening->table, error)) &&
           table_delete(opening->client, error);
}

bool table_open(struct dynamodb *client, const struct table_shape *shape, enum table_mode mode,
                struct table_facts *facts, rekey_error *error) {
    struct opening opening = {.client = client, .shape = shape, .mode = mode};
    bool ok = find_or_create(&opening, error) &&
              take_facts(client, opening.table, shape, facts, error) && protect(&opening, error);
    if (!ok && opening.created && mode == TABLE_CREATE_SCRATCH &&
        !delete_new_table(&opening, KEEP_FIRST(ok, error)))
        error_prefix(error, "delete the scratch table %s by hand: ", dynamodb_table(client));
    json_decref(opening.table);
    return ok;
}

/* ---- Deleting ---- */

/* After a lost reply, a table that is busy may be busy being deleted, and then goes away. */
bool table_delete(struct dynamodb *client, rekey_error *error) {
    struct dynamodb_retries retries = {.pending = until_ready, .grace_seconds = DELETION_SECONDS};
    struct dynamodb_message message = {"DeleteTable", just_the_name(client),
                                       .tolerated = {IN_USE, NOT_FOUND}};
    return dynamodb_call_with(client, retries, message, NULL, error);
}
