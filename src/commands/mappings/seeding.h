/* `rekey export --format dynamodb`: writes a frozen store for DynamoDB's import from S3. */
#pragma once

#include "commands/stores.h"

/* To one file, or in parts to a folder. */
MUST_USE bool export_seed(struct run *run, const struct store_choice *choice,
                          struct destination destination, rekey_error *error);
