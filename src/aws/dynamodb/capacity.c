#include "aws/dynamodb/capacity.h"

#include "aws/dynamodb/attributes.h"
#include "base/clock.h"

#include <math.h>

#define LOOK_EVERY_SECONDS 180
#define NOTICEABLE_SECONDS 5

static const struct {
    const char *provisioned, *maximum; /* members of a description */
    const char *noun, *option;
} terms[LANE_COUNT] = {
    [LANE_READ] = {"ReadCapacityUnits", "MaxReadRequestUnits", "read", "--read-rate"},
    [LANE_WRITE] = {"WriteCapacityUnits", "MaxWriteRequestUnits", "write", "--rate"},
};

static const struct runtime *runtime_of(const struct capacity *capacity) {
    return &capacity->client->options.settings->runtime;
}

static double given_rate(const struct capacity *capacity, enum lane lane) {
    const struct limits *limits = &runtime_of(capacity)->limits;
    return lane == LANE_READ ? limits->read_rate : limits->write_rate;
}

void capacity_init(struct capacity *capacity, struct aws_client *client, const char *table) {
    *capacity = (struct capacity){.client = client, .table = table, .next_look = INFINITY};
    for (enum lane lane = LANE_READ; lane <= LANE_WRITE; lane++)
        dispatcher_set_rate(client->dispatcher, lane, given_rate(capacity, lane));
}

/* Units a second, or 0 for no limit, which an on-demand table may also give as -1. */
static double limit_of(const json_t *description, enum lane lane) {
    const char *billing =
        text_in(json_object_get(description, "BillingModeSummary"), "BillingMode");
    bool on_demand = strcmp(billing, "PAY_PER_REQUEST") == 0;
    const json_t *limits =
        json_object_get(description, on_demand ? "OnDemandThroughput" : "ProvisionedThroughput");
    const char *member = on_demand ? terms[lane].maximum : terms[lane].provisioned;
    return fmax(0, json_number_value(json_object_get(limits, member)));
}

void capacity_follow(struct capacity *capacity, const json_t *description) {
    for (enum lane lane = LANE_READ; lane <= LANE_WRITE; lane++)
        if (given_rate(capacity, lane) <= 0) {
            dispatcher_set_rate(capacity->client->dispatcher, lane,
                                limit_of(description, lane) / 2);
            capacity->next_look = clock_now() + LOOK_EVERY_SECONDS;
        }
}

bool capacity_take_turn(struct capacity *capacity) {
    double due = capacity->next_look, now = clock_now();
    return now >= due &&
           atomic_compare_exchange_strong(&capacity->next_look, &due, now + LOOK_EVERY_SECONDS);
}

void capacity_explain_delay(struct capacity *capacity) {
    for (enum lane lane = LANE_READ; lane <= LANE_WRITE; lane++) {
        if (given_rate(capacity, lane) > 0 || capacity->explained[lane])
            continue;
        struct rate_meter meter = dispatcher_meter(capacity->client->dispatcher, lane);
        if (meter.rate > 0 && meter.held_seconds >= NOTICEABLE_SECONDS &&
            !atomic_exchange(&capacity->explained[lane], true))
            runtime_remark(runtime_of(capacity),
                           "this run is held to %g %s units a second, half of what table %s "
                           "allows; to go faster, raise its capacity (noticed within %d minutes), "
                           "or give %s if other services can spare more",
                           meter.rate, terms[lane].noun, capacity->table, LOOK_EVERY_SECONDS / 60,
                           terms[lane].option);
    }
}
