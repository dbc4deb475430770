/* What the environment and the AWS profile files say. */
#pragma once

#include "base/error.h"

#include <jansson.h>

struct profile {
    json_t *credentials_file, *config_file; /* their sections, from which the rest is lent */
    const char *name;
    const json_t *credentials; /* its section of the credentials file, or NULL */
    const json_t *config;      /* the same of the config file */
    const json_t *services;    /* the [services NAME] section that it refers to, or NULL */
};

/* The variable's value; NULL if it is unset or empty. */
const char *environment(const char *name);

/* Files may be absent, but a profile named by AWS_PROFILE may not. Free it after a failure too. */
MUST_USE bool profile_load(struct profile *profile, rekey_error *error);

void profile_free(struct profile *profile);

/* Another profile of the same files, lent from `loaded`. False if neither file has it. */
bool profile_find(const struct profile *loaded, const char *name, struct profile *found);

/* A setting of a section, or of the profile in either file; NULL if it is unset or empty. */
const char *section_value(const json_t *section, const char *key);
const char *profile_value(const struct profile *profile, const char *key);

/* The variable's value, or else the profile's. */
const char *profile_setting(const struct profile *profile, const char *variable, const char *key);

/* Accepts NULL. */
bool setting_is_true(const char *value);
