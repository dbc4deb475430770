/* Where requests go. */
#pragma once

#include "aws/profile.h"
#include "aws/service.h"
#include "aws/url.h"

struct region {
    char name[64];
};

/* Refuses a name that could not stand in a host name and a header. */
MUST_USE bool region_parse(struct slice name, struct region *region, rekey_error *error);

MUST_USE bool region_find(const struct profile *profile, struct region *region, rekey_error *error);

struct endpoint {
    struct region region;
    struct url url;
    bool is_configured; /* and so not the region's own */
};

/* The address that the settings give for the service, or else the region's own. */
MUST_USE bool endpoint_find(const struct profile *profile, const struct aws_service *service,
                            const struct region *region, struct endpoint *endpoint,
                            rekey_error *error);
