#include "aws/request.h"

static void write_target(const struct aws_request *request, struct buffer *target) {
    struct slice base = slice_of(request->endpoint->url.path);
    if (request->path && slice_ends_with(base, SLICE("/")))
        base.size--;
    buffer_clear(target);
    buffer_append_slice(target, base);
    if (request->path)
        buffer_append_slice(target, slice_of(request->path));
    if (request->query && *request->query)
        buffer_printf(target, "?%s", request->query);
}

void request_write(const struct aws_request *request, struct http_exchange *exchange) {
    const struct url *url = &request->endpoint->url;
    exchange->method = request->method;
    exchange->secure = url->secure;
    exchange->authority = url->authority;
    write_target(request, &exchange->target);
    exchange->body = request->body.data ? request->body : SLICE("");
    buffer_clear(&exchange->headers);
    http_add_header(exchange, "host", url->authority);
    for (size_t i = 0; i < COUNT_OF(request->headers); i++)
        if (request->headers[i].value)
            http_add_header(exchange, request->headers[i].name, request->headers[i].value);
}
