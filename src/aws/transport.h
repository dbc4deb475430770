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
    const char *ca_bundle; /* NULL for the system's */
    bool no_proxy;
    bool quick_exit; /* do not wait for a name lookup that was cancelled */
};

struct http_reply {
    CURLcode failure; /* CURLE_OK if a whole reply came */
    char problem[CURL_ERROR_SIZE];
    long status;
    struct buffer body;
    int64_t crc32;  /* from x-amz-crc32, or -1 */
    time_t date;    /* the server's clock in a refusal, or -1 */
    unsigned sends; /* libcurl sends again by itself when a reused connection dies */
};

/* Starts as zero, and may be used many times. */
struct http_exchange {
    const char *method; /* NULL for a POST of `body` */
    const char *url;
    struct buffer headers; /* see http_add_header() */
    struct buffer body;
    struct http_reply reply;

    CURL *handle; /* while in flight */
    struct curl_slist header_list[8];
};

void http_add_header(struct http_exchange *exchange, const char *name, const char *value);
void http_exchange_free(struct http_exchange *exchange);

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
