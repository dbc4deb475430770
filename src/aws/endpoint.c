#include "aws/endpoint.h"

#include <curl/curl.h>

static bool copy_part(CURLU *url, CURLUPart part, char *room, size_t size) {
    char *text = NULL;
    CURLUcode result = curl_url_get(url, part, &text, 0);
    bool fits = (size_t)snprintf(room, size, "%s", text ? text : "") < size;
    curl_free(text);
    return fits && (result == CURLUE_OK || result == CURLUE_NO_PORT);
}

bool url_parse(const char *text, struct url *url) {
    char scheme[8], port[8];
    CURLU *parsed = curl_url();
    bool ok = parsed && curl_url_set(parsed, CURLUPART_URL, text, 0) == CURLUE_OK &&
              copy_part(parsed, CURLUPART_SCHEME, scheme, sizeof scheme) &&
              copy_part(parsed, CURLUPART_HOST, url->host, sizeof url->host) &&
              copy_part(parsed, CURLUPART_PORT, port, sizeof port) &&
              copy_part(parsed, CURLUPART_PATH, url->path, sizeof url->path);
    curl_url_cleanup(parsed);
    if (!ok)
        return false;
    snprintf(url->authority, sizeof url->authority, "%s%s%s", url->host, *port ? ":" : "", port);
    url->secure = strcmp(scheme, "https") == 0;
    return url->secure || strcmp(scheme, "http") == 0;
}

static const char *either(const char *first, const char *second) {
    return first ? first : second;
}

static bool find_region(const struct profile *profile, struct endpoint *endpoint,
                        rekey_error *error) {
    const char *region =
        either(environment("AWS_REGION"), profile_setting(profile, "AWS_DEFAULT_REGION", "region"));
    if (!region)
        return FAIL(error, "no AWS region is set (set AWS_REGION, or `region` in the profile)");
    /* It becomes part of a host name and of a header. */
    size_t size = strspn(region, "abcdefghijklmnopqrstuvwxyz0123456789-");
    if (region[size] || size >= sizeof endpoint->region)
        return FAIL(error, "\"%s\" is no AWS region (expected a name like eu-west-1)", region);
    memcpy(endpoint->region, region, size + 1);
    return true;
}

static const char *configured_url(const struct profile *profile) {
    if (setting_is_true(profile_setting(profile, "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS",
                                        "ignore_configured_endpoint_urls")))
        return NULL;
    return either(either(environment("AWS_ENDPOINT_URL_DYNAMODB"), environment("AWS_ENDPOINT_URL")),
                  either(section_value(profile->services, "dynamodb.endpoint_url"),
                         profile_value(profile, "endpoint_url")));
}

bool endpoint_find(const struct profile *profile, struct endpoint *endpoint, rekey_error *error) {
    if (!find_region(profile, endpoint, error))
        return false;
    const char *configured = configured_url(profile);
    if (!configured &&
        setting_is_true(profile_setting(profile, "AWS_USE_FIPS_ENDPOINT", "use_fips_endpoint")))
        return FAIL(error, "the AWS settings ask for a FIPS endpoint (give its address in "
                           "AWS_ENDPOINT_URL_DYNAMODB)");
    char usual[128];
    snprintf(usual, sizeof usual, "https://dynamodb.%s.amazonaws.com%s", endpoint->region,
             slice_starts_with(slice_of(endpoint->region), SLICE("cn-")) ? ".cn" : "");
    struct url *parts = &endpoint->parts;
    /* The text is not quoted, since a URL can hold a password. */
    if (!url_parse(either(configured, usual), parts))
        return FAIL(error, "the DynamoDB endpoint is no http:// or https:// address (check "
                           "AWS_ENDPOINT_URL_DYNAMODB, AWS_ENDPOINT_URL and the profile)");
    snprintf(endpoint->url, sizeof endpoint->url, "%s://%s%s", parts->secure ? "https" : "http",
             parts->authority, parts->path);
    const char *bundle = profile_setting(profile, "AWS_CA_BUNDLE", "ca_bundle");
    return path_format(&endpoint->ca_bundle, error, "%s", either(bundle, ""));
}
