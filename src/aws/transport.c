#include "aws/transport.h"

#include "base/clock.h"
#include "base/vector.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#define REPLY_MAX_BYTES (16 * MIB)

/* libcurl stops watching a connection after each reply, and starts again with the next request. To
 * spare those two system calls, an idle connection stays in epoll until something happens on it. */
struct watch {
    uint32_t events;    /* 0 if it is not in epoll */
    bool is_connection; /* so we hear when it is closed */
    bool is_idle;
};

struct transport {
    struct transport_options options;
    CURLM *multi;
    int epoll;
    int wakeup;
    double timer_due;             /* when libcurl wants to be called; INFINITY for never */
    VECTOR(struct watch) watches; /* by descriptor */
    struct buffer url;
    size_t spare_count;
    CURL *spare[]; /* handles between exchanges, one for each connection */
};

void http_add_header(struct http_exchange *exchange, const char *name, const char *value) {
    buffer_append_slice(&exchange->headers, slice_of(name));
    buffer_append_slice(&exchange->headers, SLICE(": "));
    buffer_append(&exchange->headers, value, strlen(value) + 1);
}

void http_exchange_free(struct http_exchange *exchange) {
    buffer_free(&exchange->headers);
    buffer_free(&exchange->target);
    buffer_free(&exchange->reply.headers);
    buffer_free(&exchange->reply.body);
}

/* Names and values take turns, each with its NUL. */
const char *http_reply_header(const struct http_reply *reply, const char *name) {
    for (size_t at = 0; at < reply->headers.size;) {
        const char *found = reply->headers.data + at, *value = found + strlen(found) + 1;
        if (strcasecmp(found, name) == 0)
            return value;
        at += strlen(found) + strlen(value) + 2;
    }
    return NULL;
}

/* ---- What libcurl calls ---- */

/* NULL without memory. */
static struct watch *watch_of(struct transport *transport, int socket) {
    while (vector_count(&transport->watches) <= (size_t)socket) {
        if (!vector_reserve(&transport->watches, 1))
            return NULL;
        vector_push(&transport->watches, (struct watch){0});
    }
    return &transport->watches.items[socket];
}

static void set_events(struct transport *transport, int socket, uint32_t events) {
    struct watch *watch = &transport->watches.items[socket];
    int change = !events ? EPOLL_CTL_DEL : watch->events ? EPOLL_CTL_MOD : EPOLL_CTL_ADD;
    struct epoll_event event = {.events = events, .data.fd = socket};
    if (events != watch->events &&
        (epoll_ctl(transport->epoll, change, socket, &event) == 0 || !events))
        watch->events = events;
}

/* A socket that cannot be watched makes its exchange time out, which is then retried. */
static int watch_socket(CURL *handle, curl_socket_t socket, int wanted, void *context, void *mark) {
    (void)handle, (void)mark;
    struct watch *watch = watch_of(context, socket);
    if (watch && !(watch->is_idle = watch->is_connection && wanted == CURL_POLL_REMOVE))
        set_events(context, socket,
                   (wanted & CURL_POLL_IN ? EPOLLIN : 0) | (wanted & CURL_POLL_OUT ? EPOLLOUT : 0));
    return 0;
}

static int set_timer(CURLM *multi, long milliseconds, void *context) {
    (void)multi;
    struct transport *transport = context;
    transport->timer_due = milliseconds < 0 ? INFINITY : clock_now() + (double)milliseconds / 1e3;
    return 0;
}

static size_t receive(const char *bytes, size_t unit, size_t count, void *context) {
    struct buffer *body = &((struct http_reply *)context)->body;
    if (body->size + unit * count > REPLY_MAX_BYTES)
        return 0;
    buffer_append(body, bytes, unit * count);
    return body->failed ? 0 : unit * count;
}

static int count_send(void *context, const char *peer, const char *self, int peer_port, int port) {
    (void)peer, (void)self, (void)peer_port, (void)port;
    ((struct http_reply *)context)->sends++;
    return CURL_PREREQFUNC_OK;
}

/* SOCK_CLOEXEC keeps connections out of the programs that this process starts. */
static curl_socket_t open_socket(void *context, curlsocktype purpose, struct curl_sockaddr *to) {
    (void)purpose;
    int opened = socket(to->family, to->socktype | SOCK_CLOEXEC, to->protocol);
    struct watch *watch = opened < 0 ? NULL : watch_of(context, opened);
    if (watch)
        *watch = (struct watch){.is_connection = true};
    return opened;
}

static int close_socket(void *context, curl_socket_t socket) {
    struct watch *watch = watch_of(context, socket);
    if (watch) {
        set_events(context, socket, 0);
        *watch = (struct watch){0};
    }
    return close(socket);
}

/* ---- Opening and closing ---- */

static bool set_up(struct transport *transport, rekey_error *error) {
    transport->epoll = epoll_create1(EPOLL_CLOEXEC);
    transport->wakeup = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    struct epoll_event woken = {.events = EPOLLIN, .data.fd = transport->wakeup};
    if (transport->epoll < 0 || transport->wakeup < 0 ||
        epoll_ctl(transport->epoll, EPOLL_CTL_ADD, transport->wakeup, &woken) != 0)
        return FAIL_ERRNO(error, "cannot prepare for network connections");

    CURLM *multi = transport->multi = curl_multi_init();
    if (!multi)
        return FAIL_MEMORY(error);
    curl_multi_setopt(multi, CURLMOPT_MAXCONNECTS, (long)transport->options.connections);
    curl_multi_setopt(multi, CURLMOPT_SOCKETFUNCTION, watch_socket);
    curl_multi_setopt(multi, CURLMOPT_SOCKETDATA, transport);
    curl_multi_setopt(multi, CURLMOPT_TIMERFUNCTION, set_timer);
    curl_multi_setopt(multi, CURLMOPT_TIMERDATA, transport);
    return true;
}

bool transport_open(const struct transport_options *options, struct transport **transport,
                    rekey_error *error) {
    *transport = NULL;
    if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK)
        return FAIL(error, "cannot initialise libcurl");
    struct transport *opened = calloc(1, sizeof *opened + options->connections * sizeof(CURL *));
    if (!opened) {
        curl_global_cleanup();
        return FAIL_MEMORY(error);
    }
    opened->options = *options;
    opened->timer_due = INFINITY;
    if (!set_up(opened, error)) {
        transport_close(opened);
        return false;
    }
    *transport = opened;
    return true;
}

void transport_close(struct transport *transport) {
    if (!transport)
        return;
    while (transport->spare_count)
        curl_easy_cleanup(transport->spare[--transport->spare_count]);
    curl_multi_cleanup(transport->multi);
    if (transport->epoll >= 0)
        close(transport->epoll);
    if (transport->wakeup >= 0)
        close(transport->wakeup);
    vector_free(&transport->watches);
    buffer_free(&transport->url);
    free(transport);
    curl_global_cleanup();
}

/* ---- Exchanges ---- */

static CURL *new_handle(struct transport *transport) {
    const struct transport_options *options = &transport->options;
    CURL *handle = curl_easy_init();
    if (!handle)
        return NULL;
    curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(handle, CURLOPT_QUICK_EXIT, (long)options->quick_exit);
    curl_easy_setopt(handle, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(handle, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(handle, CURLOPT_PATH_AS_IS, 1L);
    curl_easy_setopt(handle, CURLOPT_CONNECTTIMEOUT_MS, (long)(options->connect_seconds * 1e3));
    if (options->large_bodies) {
        curl_easy_setopt(handle, CURLOPT_LOW_SPEED_LIMIT, 1L);
        curl_easy_setopt(handle, CURLOPT_LOW_SPEED_TIME, (long)options->total_seconds);
        curl_easy_setopt(handle, CURLOPT_BUFFERSIZE, (long)(128 * KIB));
    } else {
        curl_easy_setopt(handle, CURLOPT_TIMEOUT_MS, (long)(options->total_seconds * 1e3));
    }
    curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, receive);
    curl_easy_setopt(handle, CURLOPT_PREREQFUNCTION, count_send);
    curl_easy_setopt(handle, CURLOPT_OPENSOCKETFUNCTION, open_socket);
    curl_easy_setopt(handle, CURLOPT_OPENSOCKETDATA, transport);
    curl_easy_setopt(handle, CURLOPT_CLOSESOCKETFUNCTION, close_socket);
    curl_easy_setopt(handle, CURLOPT_CLOSESOCKETDATA, transport);
    /* With a folder of certificates too, the bundle is parsed again for each connection. */
    curl_easy_setopt(handle, CURLOPT_CAPATH, NULL);
    if ((options->ca_bundle && curl_easy_setopt(handle, CURLOPT_CAINFO, options->ca_bundle)) ||
        (options->no_proxy && curl_easy_setopt(handle, CURLOPT_PROXY, ""))) {
        curl_easy_cleanup(handle);
        return NULL;
    }
    return handle;
}

static struct curl_slist *link_headers(struct http_exchange *exchange) {
    /* Without the first, libcurl waits for leave to send a large body. */
    static char no_expect[] = "Expect:", no_accept[] = "Accept:",
                agent[] = "User-Agent: rekey/" REKEY_VERSION;
    static struct curl_slist common[] = {
        {no_expect, common + 1}, {no_accept, common + 2}, {agent, NULL}};
    struct curl_slist *first = common, *link = exchange->header_list;
    for (size_t at = 0; at < exchange->headers.size; first = link++) {
        assert(link < exchange->header_list + COUNT_OF(exchange->header_list));
        *link = (struct curl_slist){exchange->headers.data + at, first};
        at += strlen(link->data) + 1;
    }
    return first;
}

static bool describe(CURL *handle, struct http_exchange *exchange, struct buffer *url) {
    buffer_clear(url);
    buffer_append_slice(url, exchange->secure ? SLICE("https://") : SLICE("http://"));
    buffer_append_slice(url, slice_of(exchange->authority));
    buffer_append_slice(url, buffer_slice(&exchange->target));
    buffer_append(url, "", 1);
    if (url->failed || exchange->headers.failed)
        return false;
    curl_easy_setopt(handle, CURLOPT_PRIVATE, exchange);
    curl_easy_setopt(handle, CURLOPT_WRITEDATA, &exchange->reply);
    curl_easy_setopt(handle, CURLOPT_PREREQDATA, &exchange->reply);
    curl_easy_setopt(handle, CURLOPT_ERRORBUFFER, exchange->reply.problem);
    curl_easy_setopt(handle, CURLOPT_HTTPHEADER, link_headers(exchange));
    if (strcmp(exchange->method, "GET") == 0 || strcmp(exchange->method, "DELETE") == 0) {
        curl_easy_setopt(handle, CURLOPT_HTTPGET, 1L);
    } else {
        curl_easy_setopt(handle, CURLOPT_POSTFIELDSIZE, (long)exchange->body.size);
        curl_easy_setopt(handle, CURLOPT_POSTFIELDS, exchange->body.data);
    }
    return curl_easy_setopt(handle, CURLOPT_CUSTOMREQUEST, exchange->method) == CURLE_OK &&
           curl_easy_setopt(handle, CURLOPT_URL, url->data) == CURLE_OK;
}

bool transport_start(struct transport *transport, struct http_exchange *exchange) {
    struct http_reply *reply = &exchange->reply;
    buffer_clear(&reply->body);
    buffer_clear(&reply->headers);
    *reply = (struct http_reply){.headers = reply->headers, .body = reply->body};

    CURL *handle =
        transport->spare_count ? transport->spare[--transport->spare_count] : new_handle(transport);
    if (!handle || !describe(handle, exchange, &transport->url) ||
        curl_multi_add_handle(transport->multi, handle) != CURLM_OK) {
        curl_easy_cleanup(handle);
        reply->failure = CURLE_OUT_OF_MEMORY;
        return false;
    }
    exchange->handle = handle;
    return true;
}

void transport_cancel(struct transport *transport, struct http_exchange *exchange) {
    curl_multi_remove_handle(transport->multi, exchange->handle);
    curl_easy_setopt(exchange->handle, CURLOPT_ERRORBUFFER, NULL);
    assert(transport->spare_count < transport->options.connections);
    transport->spare[transport->spare_count++] = exchange->handle;
    exchange->handle = NULL;
}

void transport_step(struct transport *transport, double seconds) {
    struct epoll_event events[64];
    double wait = fmax(0, fmin(seconds, transport->timer_due - clock_now()));
    int count = epoll_wait(transport->epoll, events, COUNT_OF(events), (int)ceil(wait * 1e3));
    int running;
    for (int i = 0; i < count; i++) {
        uint32_t happened = events[i].events;
        int socket = events[i].data.fd;
        eventfd_t wakeups;
        if (socket == transport->wakeup)
            eventfd_read(transport->wakeup, &wakeups);
        else if (transport->watches.items[socket].is_idle)
            set_events(transport, socket, 0);
        else
            curl_multi_socket_action(transport->multi, socket,
                                     (happened & ~(uint32_t)EPOLLOUT ? CURL_CSELECT_IN : 0) |
                                         (happened & EPOLLOUT ? CURL_CSELECT_OUT : 0),
                                     &running);
    }
    if (clock_now() >= transport->timer_due) {
        /* libcurl does not repeat a deadline that it thinks has not changed. */
        long milliseconds = -1;
        curl_multi_socket_action(transport->multi, CURL_SOCKET_TIMEOUT, 0, &running);
        curl_multi_timeout(transport->multi, &milliseconds);
        set_timer(transport->multi, milliseconds, transport);
    }
}

void transport_wake(struct transport *transport) {
    eventfd_write(transport->wakeup, 1);
}

static void keep_headers(struct http_reply *reply, CURL *handle) {
    for (struct curl_header *header = NULL;
         (header = curl_easy_nextheader(handle, CURLH_HEADER, -1, header));) {
        buffer_append(&reply->headers, header->name, strlen(header->name) + 1);
        buffer_append(&reply->headers, header->value, strlen(header->value) + 1);
    }
}

static void complete(struct http_reply *reply, CURL *handle, CURLcode result) {
    keep_headers(reply, handle);
    reply->failure = reply->body.failed || reply->headers.failed ? CURLE_OUT_OF_MEMORY : result;
    if (!reply->problem[0] && result != CURLE_OK)
        snprintf(reply->problem, sizeof reply->problem, "%s", curl_easy_strerror(result));
    curl_easy_getinfo(handle, CURLINFO_RESPONSE_CODE, &reply->status);
    /* For https a proxy answers the request for a tunnel, and for http the request itself. */
    if (reply->status == 407)
        reply->proxy_status = reply->status;
    else if (result != CURLE_OK)
        curl_easy_getinfo(handle, CURLINFO_HTTP_CONNECTCODE, &reply->proxy_status);
}

struct http_exchange *transport_take_ended(struct transport *transport) {
    int left;
    const CURLMsg *message = curl_multi_info_read(transport->multi, &left);
    if (!message)
        return NULL;
    char *owner;
    curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &owner);
    struct http_exchange *exchange = (struct http_exchange *)owner;
    complete(&exchange->reply, exchange->handle, message->data.result);
    transport_cancel(transport, exchange);
    return exchange;
}
