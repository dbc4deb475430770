#include "aws/endpoint.h"

#include "base/text.h"

static const char *either(const char *first, const char *second) {
    return first ? first : second;
}

bool region_parse(struct slice name, struct region *region, rekey_error *error) {
    snprintf(region->name, sizeof region->name, "%.*s", SLICE_ARGS(name));
    size_t valid = strspn(region->name, "abcdefghijklmnopqrstuvwxyz0123456789-");
    return (valid && valid == name.size) ||
           FAIL(error, "\"%s\" is no AWS region (expected a name like eu-west-1)",
                shown(name).text);
}

bool region_find(const struct profile *profile, struct region *region, rekey_error *error) {
    const char *name =
        either(environment("AWS_REGION"), profile_setting(profile, "AWS_DEFAULT_REGION", "region"));
    return name ? region_parse(slice_of(name), region, error)
                : FAIL(error, "no AWS region is set (set AWS_REGION, or `region` in the profile)");
}

static const char *domain_of(const struct region *region) {
    static const struct {
        const char *prefix, *domain;
    } partitions[] = {
        {"cn-", "amazonaws.com.cn"},    {"eusc-", "amazonaws.eu"},
        {"us-iso-", "c2s.ic.gov"},      {"us-isob-", "sc2s.sgov.gov"},
        {"eu-isoe-", "cloud.adc-e.uk"}, {"us-isof-", "csp.hci.ic.gov"},
    };
    for (size_t i = 0; i < COUNT_OF(partitions); i++)
        if (slice_starts_with(slice_of(region->name), slice_of(partitions[i].prefix)))
            return partitions[i].domain;
    return "amazonaws.com";
}

static const char *configured_url(const struct profile *profile,
                                  const struct aws_service *service) {
    if (setting_is_true(profile_setting(profile, "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS",
                                        "ignore_configured_endpoint_urls")))
        return NULL;
    char key[64];
    snprintf(key, sizeof key, "%s.endpoint_url", service->name);
    return either(
        either(environment(service->endpoint_variable), environment("AWS_ENDPOINT_URL")),
        either(section_value(profile->services, key), profile_value(profile, "endpoint_url")));
}

bool endpoint_find(const struct profile *profile, const struct aws_service *service,
                   const struct region *region, struct endpoint *endpoint, rekey_error *error) {
    endpoint->region = *region;
    const char *configured = configured_url(profile, service);
    endpoint->is_configured = configured;
    if (!configured &&
        setting_is_true(profile_setting(profile, "AWS_USE_FIPS_ENDPOINT", "use_fips_endpoint")))
        return FAIL(error, "the AWS settings ask for a FIPS endpoint (give its address in %s)",
                    service->endpoint_variable);
    char usual[128];
    snprintf(usual, sizeof usual, "https://%s.%s.%s", service->name, region->name,
             domain_of(region));
    /* The text is not quoted, since a URL can hold a password. */
    return url_parse(either(configured, usual), &endpoint->url) ||
           FAIL(error,
                "the %s endpoint is no http:// or https:// address (check %s, AWS_ENDPOINT_URL and "
                "the profile)",
                service->title, service->endpoint_variable);
}
