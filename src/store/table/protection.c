/* DynamoDB's import from S3 makes a table with neither of the guards that `init` gives its own. */
#include "store/table/table_store.h"

#define NO_BACKUPS_YET "ContinuousBackupsUnavailableException"

static const char *until_accepted(const struct dynamodb_reply *reply) {
    return reply->refusal ? "the table is not ready for that yet" : NULL;
}

static bool update(struct dynamodb *client, const char *operation, json_t *body,
                   rekey_error *error) {
    struct dynamodb_message message = {operation, body,
                                       .tolerated = {NO_BACKUPS_YET, "ResourceInUseException"}};
    struct dynamodb_reply reply;
    bool ok = dynamodb_call_with(client, (struct dynamodb_patience){.pending = until_accepted},
                                 message, &reply, error);
    json_decref(reply.json);
    return ok;
}

bool table_store_protect(struct backend *backend, rekey_error *error) {
    struct dynamodb *client = backend->dynamodb;
    const char *name = dynamodb_table(client);
    return update(client, "UpdateTable",
                  json_pack("{ss sb}", "TableName", name, "DeletionProtectionEnabled", 1), error) &&
           update(client, "UpdateContinuousBackups",
                  json_pack("{ss s{sb}}", "TableName", name, "PointInTimeRecoverySpecification",
                            "PointInTimeRecoveryEnabled", 1),
                  error);
}
