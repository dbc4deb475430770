#include "aws/dynamodb/table_name.h"

#include "base/text.h"

#define LOWER_CASE "abcdefghijklmnopqrstuvwxyz"
#define DIGITS "0123456789"

/* Returns what follows "table/", or NULL. */
static const char *skip_arn(const char *text, struct region *region) {
    int end = 0;
    int found = sscanf(text,
                       "arn:%*32[" LOWER_CASE "-]:dynamodb:%63[" LOWER_CASE DIGITS "-]:%*12[" DIGITS
                       "]:table/%n",
                       region->name, &end);
    return found == 1 && end ? text + end : NULL;
}

bool table_name_parse(const char *text, struct table_name *name, rekey_error *error) {
    const char *after_arn = skip_arn(text, &name->region), *bare = after_arn ? after_arn : text;
    size_t size = strspn(bare, "ABCDEFGHIJKLMNOPQRSTUVWXYZ" LOWER_CASE DIGITS "_-.");
    if (bare[size] || size < 3 || size >= sizeof name->bare)
        return FAIL_AS(error, REKEY_USAGE,
                       "\"%s\" is no DynamoDB table name (use 3 to 255 letters, digits, _, - or ., "
                       "or the table's ARN)",
                       shown(slice_of(text)).text);
    name->is_arn = after_arn != NULL;
    memcpy(name->bare, bare, size + 1);
    snprintf(name->given, sizeof name->given, "%s", text);
    return true;
}
