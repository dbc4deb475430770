/* Where keys come from. Each source has a file in this folder, and chain.c picks one. */
#pragma once

#include "aws/credentials/keys.h"
#include "aws/settings.h"

#define NO_CREDENTIALS \
    "found no AWS credentials (set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY)"

struct credentials_source;

struct fetch_terms {
    double retry_seconds;
    bool worked_before; /* so that a host that cannot be found is an outage, and no mistake */
};

typedef bool credentials_fetcher(const struct credentials_source *source, struct fetch_terms terms,
                                 struct credentials *credentials, rekey_error *error);

/* Chosen once, so that a refresh cannot arrive at another identity. */
struct credentials_source {
    credentials_fetcher *fetch;
    const struct aws_settings *settings;
    struct profile profile;          /* that asks for it: the settings' own, or a source_profile */
    struct credentials_source *base; /* whose keys assume its role, or NULL */
    bool reads_environment;          /* whether the variables of a web identity apply to it */
};

credentials_fetcher credentials_from_environment, credentials_from_file, credentials_from_process,
    credentials_from_container, credentials_from_instance, credentials_from_role,
    credentials_from_web_identity;

/* Whether a section of either file has keys written in it. */
static inline bool section_has_keys(const json_t *section) {
    return section_value(section, "aws_access_key_id") ||
           section_value(section, "aws_secret_access_key");
}
