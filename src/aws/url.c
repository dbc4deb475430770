#include "aws/url.h"

#include "base/text.h"

#include <ctype.h>
#include <curl/curl.h>
#include <stdlib.h>

static bool copy_part(CURLU *url, CURLUPart part, char *room, size_t size) {
    char *text = NULL;
    CURLUcode result = curl_url_get(url, part, &text, 0);
    bool fits = (size_t)snprintf(room, size, "%s", text ? text : "") < size;
    curl_free(text);
    return fits && (result == CURLUE_OK || result == CURLUE_NO_PORT || result == CURLUE_NO_QUERY);
}

bool url_parse(const char *text, struct url *url) {
    char scheme[8], port[8];
    CURLU *parsed = curl_url();
    bool ok = parsed && curl_url_set(parsed, CURLUPART_URL, text, 0) == CURLUE_OK &&
              copy_part(parsed, CURLUPART_SCHEME, scheme, sizeof scheme) &&
              copy_part(parsed, CURLUPART_HOST, url->host, sizeof url->host) &&
              copy_part(parsed, CURLUPART_PORT, port, sizeof port) &&
              copy_part(parsed, CURLUPART_PATH, url->path, sizeof url->path) &&
              copy_part(parsed, CURLUPART_QUERY, url->query, sizeof url->query);
    curl_url_cleanup(parsed);
    if (!ok)
        return false;
    snprintf(url->authority, sizeof url->authority, "%s%s%s", url->host, *port ? ":" : "", port);
    url->secure = strcmp(scheme, "https") == 0;
    return url->secure || strcmp(scheme, "http") == 0;
}

void url_append_encoded(struct buffer *url, struct slice text, const char *kept) {
    for (const char *c = text.data; c < text.data + text.size; c++) {
        bool is_letter = (*c >= 'a' && *c <= 'z') || (*c >= 'A' && *c <= 'Z');
        if (is_letter || is_digit(*c) || (*c && (strchr("-._~", *c) || strchr(kept, *c))))
            buffer_append(url, c, 1);
        else
            buffer_printf(url, "%%%02X", (uint8_t)*c);
    }
}

void url_append_decoded(struct buffer *text, struct slice encoded) {
    for (const char *c = encoded.data, *end = c + encoded.size; c < end; c++) {
        uint8_t byte = *c == '+' ? ' ' : (uint8_t)*c;
        if (*c == '%' && end - c > 2 && isxdigit((uint8_t)c[1]) && isxdigit((uint8_t)c[2])) {
            byte = (uint8_t)strtoul((char[]){c[1], c[2], '\0'}, NULL, 16);
            c += 2;
        }
        buffer_append(text, &byte, 1);
    }
}

void url_append_field(struct buffer *fields, const char *name, const char *value) {
    if (!value)
        return;
    buffer_printf(fields, "%s%s=", fields->size ? "&" : "", name);
    url_append_encoded(fields, slice_of(value), "");
}
