#include "aws/credentials/chain.h"

#include <stdlib.h>
#include <strings.h>

enum {
    ROLES_MAX = 16 /* in a chain; any longer is taken for a circle */
};

static bool add_source(const struct aws_settings *settings, struct credentials_source **source,
                       rekey_error *error) {
    *source = malloc(sizeof **source);
    if (!*source)
        return FAIL_MEMORY(error);
    **source = (struct credentials_source){.settings = settings, .profile = settings->profile};
    return true;
}

void credentials_source_free(struct credentials_source *source) {
    for (struct credentials_source *base; source; source = base) {
        base = source->base;
        free(source);
    }
}

/* ---- Within one profile ---- */

static bool refuse_method(const struct profile *profile, const char *method, rekey_error *error) {
    return FAIL(error,
                "the AWS profile \"%s\" uses %s, which rekey leaves to the AWS CLI: set "
                "AWS_PROFILE to a new profile that has the line `credential_process = aws "
                "configure export-credentials --profile %s`",
                profile->name, method, profile->name);
}

static bool has_keys(const struct profile *profile) {
    return section_has_keys(profile->credentials) || section_has_keys(profile->config);
}

static bool assumes_role(const struct profile *profile) {
    return profile_value(profile, "role_arn") && !profile_value(profile, "web_identity_token_file");
}

/* Any way but a role with a source. Leaves `fetch` unset if the profile has none. */
static bool choose_in_profile(struct credentials_source *source, rekey_error *error) {
    static const char *const lacking[] = {"sso_session", "sso_start_url", "login_session"};
    const struct profile *profile = &source->profile;
    if (profile_value(profile, "web_identity_token_file")) {
        source->fetch = credentials_from_web_identity;
        return true;
    }
    for (size_t i = 0; i < COUNT_OF(lacking); i++)
        if (profile_value(profile, lacking[i]))
            return refuse_method(profile, lacking[i], error);
    if (profile_value(profile, "credential_process") && !section_has_keys(profile->credentials))
        source->fetch = credentials_from_process;
    else if (has_keys(profile))
        source->fetch = credentials_from_file;
    return true;
}

/* ---- Roles ---- */

static bool metadata_is_disabled(void) {
    return setting_is_true(environment("AWS_EC2_METADATA_DISABLED"));
}

static bool has_container(void) {
    return environment("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI") ||
           environment("AWS_CONTAINER_CREDENTIALS_FULL_URI");
}

static bool has_environment_keys(void) {
    return environment("AWS_ACCESS_KEY_ID") || environment("AWS_SECRET_ACCESS_KEY");
}

static bool choose_by_name(struct credentials_source *base, const struct profile *role,
                           const char *name, rekey_error *error) {
    const struct {
        const char *name;
        credentials_fetcher *fetch;
        bool available;
    } sources[] = {{"Environment", credentials_from_environment, has_environment_keys()},
                   {"EcsContainer", credentials_from_container, has_container()},
                   {"Ec2InstanceMetadata", credentials_from_instance, !metadata_is_disabled()}};
    for (size_t i = 0; i < COUNT_OF(sources); i++)
        if (strcasecmp(name, sources[i].name) == 0) {
            base->fetch = sources[i].fetch;
            return sources[i].available ||
                   FAIL(error,
                        "the AWS profile \"%s\" has the credential_source %s, which is not set up "
                        "or is turned off here",
                        role->name, name);
        }
    return FAIL(error,
                "the credential_source of the AWS profile \"%s\" must be Environment, EcsContainer "
                "or Ec2InstanceMetadata",
                role->name);
}

/* Follows source_profile until it comes to keys. */
static bool choose_roles(struct credentials_source *source, rekey_error *error) {
    for (size_t count = 0; count < ROLES_MAX; count++, source = source->base) {
        const struct profile *role = &source->profile;
        const char *next = profile_value(role, "source_profile");
        const char *named = profile_value(role, "credential_source");
        source->fetch = credentials_from_role;
        if (profile_value(role, "mfa_serial"))
            return refuse_method(role, "mfa_serial", error);
        if (!next == !named)
            return FAIL(error,
                        "the AWS profile \"%s\" has a role_arn, and so needs either source_profile "
                        "or credential_source",
                        role->name);
        if (!add_source(source->settings, &source->base, error))
            return false;
        struct credentials_source *base = source->base;
        if (named)
            return choose_by_name(base, role, named, error);
        /* A source's own keys come before its role, which lets a profile be its own source. */
        if (!profile_find(role, next, &base->profile) || has_keys(&base->profile) ||
            !assumes_role(&base->profile))
            return choose_in_profile(base, error) &&
                   (base->fetch ||
                    FAIL(error,
                         "the source_profile \"%s\" of the AWS profile \"%s\" is absent or "
                         "has no credentials",
                         next, role->name));
    }
    return FAIL(error, "source_profile leads in a circle from the AWS profile \"%s\"",
                source->settings->profile.name);
}

/* ---- The order ---- */

/* With the AWS CLI, only --profile puts such a role before the keys that it builds on. */
static bool builds_on_environment(const struct profile *profile) {
    const char *named = profile_value(profile, "credential_source");
    return assumes_role(profile) && named && strcasecmp(named, "Environment") == 0;
}

static bool choose(struct credentials_source *source, rekey_error *error) {
    if (has_environment_keys() && !builds_on_environment(&source->profile)) {
        source->fetch = credentials_from_environment;
        return true;
    }
    if (assumes_role(&source->profile))
        return choose_roles(source, error);
    if (!choose_in_profile(source, error))
        return false;
    /* A pod has the variable whoever it is to act as, and its program may well build on it. */
    if (environment("AWS_WEB_IDENTITY_TOKEN_FILE") && source->fetch != credentials_from_process)
        source->fetch = credentials_from_web_identity;
    if (!source->fetch && has_container())
        source->fetch = credentials_from_container;
    if (!source->fetch && !metadata_is_disabled())
        source->fetch = credentials_from_instance;
    return source->fetch || FAIL(error, NO_CREDENTIALS);
}

bool credentials_choose(const struct aws_settings *settings, struct credentials_source **source,
                        rekey_error *error) {
    if (!add_source(settings, source, error))
        return false;
    (*source)->reads_environment = true;
    return choose(*source, error);
}
