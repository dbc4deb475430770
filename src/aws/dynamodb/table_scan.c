/* Each segment of the table is a task that follows its own pages. */
#include "aws/dynamodb/table.h"

#include "base/json.h"

#include <math.h>

#define FULL_PAGE_UNITS 256.0 /* a consistent read of a megabyte */

enum {
    SEGMENTS = 8 /* a page is a megabyte, so this also bounds memory */
};

struct scanning {
    struct dynamodb *client;
    const struct table_scan *scan;
    size_t started;
    double items_per_unit; /* going by the last page that was full */
};

bool table_page_of(const struct dynamodb_reply *reply, struct table_page *page,
                   rekey_error *error) {
    json_t *last = json_object_get(reply->json, "LastEvaluatedKey");
    page->after = json_object_size(last) ? last : NULL;
    page->items = json_object_get(reply->json, "Items");
    return json_is_array(page->items) ||
           FAIL(error, "a reply lacks its list of items (check the endpoint)");
}

/* Under a rate, the pages of all segments together cost about a second of it, rather than coming
 * in bursts of thousands of units. 0 for pages as large as they come. */
static double units_per_page(const struct scanning *scanning) {
    double rate = dynamodb_read_rate(scanning->client);
    return rate > 0 ? fmin(fmax(rate / SEGMENTS, 4), FULL_PAGE_UNITS) : 0;
}

static bool ask_for_page(const struct scanning *scanning, struct dynamodb_task *task, json_t *after,
                         rekey_error *error) {
    const struct table_scan *scan = scanning->scan;
    double units = units_per_page(scanning);
    json_int_t limit = scan->only_a_few ? 1 : (json_int_t)ceil(units * scanning->items_per_unit);
    json_t *body =
        json_pack("{ss sb si si ss sO*}", "TableName", dynamodb_table(scanning->client),
                  "ConsistentRead", 1, "Segment", (int)task->index, "TotalSegments", SEGMENTS,
                  "ReturnConsumedCapacity", "TOTAL", "ExclusiveStartKey", after);
    if (scan->projection)
        body = json_with_member(body, "ProjectionExpression", json_string(scan->projection));
    if (limit)
        body = json_with_member(body, "Limit", json_integer(limit));
    if (scan->escaped_name)
        body = json_with_member(body, "ExpressionAttributeNames",
                                json_pack("{s+s}", "#", scan->escaped_name, scan->escaped_name));
    struct dynamodb_message message = {"Scan", body, .read_units = fmax(units, 1)};
    return dynamodb_send(task, message, error);
}

static bool start_segment(void *context, struct dynamodb_task *task, rekey_error *error) {
    struct scanning *scanning = context;
    if (scanning->started == SEGMENTS)
        return true;
    task->index = scanning->started++;
    return ask_for_page(scanning, task, NULL, error);
}

static bool take_page(void *context, struct dynamodb_task *task, const struct dynamodb_reply *reply,
                      rekey_error *error) {
    struct scanning *scanning = context;
    const struct table_scan *scan = scanning->scan;
    struct table_page page;
    if (!table_page_of(reply, &page, error))
        return false;
    for (size_t i = 0; i < json_array_size(page.items); i++)
        if (!scan->item(scan->context, json_array_get(page.items, i), error))
            return false;
    if (page.after && json_array_size(page.items) && reply->units >= 1)
        scanning->items_per_unit = (double)json_array_size(page.items) / reply->units;
    if (scan->only_a_few && json_array_size(page.items))
        return true;
    return !page.after || ask_for_page(scanning, task, page.after, error);
}

bool table_scan(struct dynamodb *client, const struct table_scan *scan, rekey_error *error) {
    struct scanning scanning = {.client = client, .scan = scan, .items_per_unit = 4};
    struct dynamodb_work work = {.start = start_segment, .reply = take_page, .context = &scanning};
    return dynamodb_run(client, &work, error);
}
