#include "aws/dynamodb/table_name.h"

#include "base/text.h"

#define LOWER_CASE "abcdefghijklmnopqrstuvwxyz"
#define DIGITS "0123456789"

/* The size of all up to the name; 0 if it is no ARN. */
static size_t measure_arn(const char *text, struct region *region) {
    int end = 0;
    int found = sscanf(text,
                       "arn:%*32[" LOWER_CASE "-]:dynamodb:%63[" LOWER_CASE DIGITS "-]:%*12[" DIGITS
                       "]:table/%n",
                       region->name, &end);
    return found == 1 ? (size_t)end : 0;
}

bool table_name_parse(const char *text, struct table_name *name, rekey_error *error) {
    const char *bare = text + measure_arn(text, &name->region);
    size_t size = strspn(bare, "ABCDEFGHIJKLMNOPQRSTUVWXYZ" LOWER_CASE DIGITS "_-.");
    if (bare[size] || size < 3 || size >= sizeof name->bare)
        return FAIL_AS(error, REKEY_USAGE,
                       "\"%s\" is no DynamoDB table name (use 3 to 255 letters, digits, _, - or ., "
                       "or the table's ARN)",
                       shown(slice_of(text)).text);
    name->is_arn = bare != text;
    memcpy(name->bare, bare, size + 1);
    snprintf(name->given, sizeof name->given, "%s", text);
    return true;
}
