/* HTTP exchanges on kept-alive connections: libcurl's multi interface, driven by epoll so that a
 * step costs the same however many are in flight. For one thread, but for transport_wake(). */
#pragma once

#include "base/buffer.h"

#include <curl/curl.h>

struct transport;

struct transport_options {
    size_t connections;
    double connect_seconds;
    double total_seconds;
    bool large_bodies;     /* `total_seconds` then counts only while no bytes move */
    const char *ca_bundle; /* NULL for the system's */
    bool no_proxy;
    bool quick_exit; /* do not wait for a name lookup that was cancelled */
};

enum {
    HTTP_HEADERS_MAX = 16 /* in a request */
};

struct http_reply {
    CURLcode failure; /* CURLE_OK if a whole reply came */
    char problem[CURL_ERROR_SIZE];
    long status;
    long proxy_status;     /* if a proxy answered for itself, else 0 */
    struct buffer headers; /* see http_reply_header() */
    struct buffer body;
    unsigned sends; /* libcurl sends again by itself when a reused connection dies */
};

/* Starts as zero, and may be used many times. */
struct http_exchange {
    const char *method;
    bool secure;
    const char *authority;
    struct buffer target;  /* the path and the query, which are sent as they are */
    struct buffer headers; /* strings such as "name: value", each with its NUL */
    struct slice body;
    struct http_reply reply;

    CURL *handle; /* while in flight */
    struct curl_slist header_list[HTTP_HEADERS_MAX];
};

void http_add_header(struct http_exchange *exchange, const char *name, const char *value);
void http_exchange_free(struct http_exchange *exchange);

/* The header's value, or NULL. */
const char *http_reply_header(const struct http_reply *reply, const char *name);

static inline bool http_is_success(const struct http_reply *reply) {
    return reply->status >= 200 && reply->status < 300;
}

static inline bool http_is_unresolved(const struct http_reply *reply) {
    return reply->failure == CURLE_COULDNT_RESOLVE_HOST ||
           reply->failure == CURLE_COULDNT_RESOLVE_PROXY;
}

MUST_USE bool transport_open(const struct transport_options *options, struct transport **transport,
                             rekey_error *error);

/* Nothing may be in flight. Accepts NULL. */
void transport_close(struct transport *transport);

/* If the exchange cannot start, its reply says why. */
MUST_USE bool transport_start(struct transport *transport, struct http_exchange *exchange);

void transport_cancel(struct transport *transport, struct http_exchange *exchange);

/* Moves the exchanges on, waiting at most `seconds` for something to happen. */
void transport_step(struct transport *transport, double seconds);

/* Ends the wait of the current or next step. */
void transport_wake(struct transport *transport);

/* The next exchange that has ended, or NULL. */
struct http_exchange *transport_take_ended(struct transport *transport);
