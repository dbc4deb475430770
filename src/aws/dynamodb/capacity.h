/* The rates that a client keeps to: those that the options give, or else half of what the table
 * allows, which leaves the other half to the live services. Thread-safe. */
#pragma once

#include "aws/client.h"

struct capacity {
    struct aws_client *client;
    const char *table;
    _Atomic double next_look; /* INFINITY until the first description */
    atomic_bool explained[LANE_COUNT];
};

void capacity_init(struct capacity *capacity, struct aws_client *client, const char *table);

/* `description` is the Table of a reply to DescribeTable. */
void capacity_follow(struct capacity *capacity, const json_t *description);

/* True for one caller every few minutes, who then describes the table again. */
bool capacity_take_turn(struct capacity *capacity);

/* Says so, once, if a rate that nobody chose has been holding requests back. */
void capacity_explain_delay(struct capacity *capacity);
